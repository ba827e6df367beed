"""How Airflow runs a pipeline."""

from typing import Annotated

from pydantic import Field

from amble.config.section import Section


class AirflowSettings(Section):
    """The pipeline's DAG."""

    schedule: str | Annotated[list[str], Field(min_length=1)] | None = Field(
        "@daily",
        description="A cron expression in UTC; or a list of Assets, all of which have to be "
        "updated; or null, for manual runs only.",
    )
    single_task: bool = Field(
        False, description="Submit the whole run as one job, and not a job for each stage."
    )
    connection: str | None = Field(
        None, description="Airflow's Spark connection. Without one, `spark.master` is used."
    )
    profile: str | None = Field(
        None, description="A file of Spark properties for every job, such as `spark/yarn.conf`."
    )
    resources: dict[str, dict[str, str | bool]] = Field(
        {}, description="Spark properties for single jobs, by the stage's name or `run`."
    )
    marker: str | None = Field(
        None, description="A file to wait for besides the input, such as `dt={date}/_SUCCESS`."
    )
    wait_hours: float = Field(6, ge=0, description="How long to wait for the input.")
    poll_seconds: float = Field(60, ge=1, description="The time between two looks for it.")
    retries: int = Field(2, ge=0, description="Further tries of a task that may yet succeed.")
    retry_minutes: float = Field(5, ge=0, description="The pause before each of them.")
    timeout_hours: float | None = Field(None, gt=0, description="The longest that a job may run.")
