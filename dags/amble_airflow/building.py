"""From a pipeline file to its DAG."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Asset, BaseOperator, Context, CronDataIntervalTimetable, Param
from airflow.sdk.exceptions import AirflowFailException

from amble.config import Config, load
from amble.config.airflow import AirflowSettings
from amble.config.section import unknown_key
from amble.errors import InputError
from amble.redaction import redact
from amble.stages import planned_stages
from amble_airflow.submitting import SubmitJob
from amble_airflow.waiting import WaitForInput, WaitForTurn


def dag_for(file: Path, jobs: Path) -> DAG:
    """A broken file gets a DAG that fails with the cause: an import error would hide them all."""
    # Airflow allows few characters in an id. Others are spelt out, so that two names stay two.
    dag_id = "amble_" + re.sub(r"[^\w-]", lambda match: f"-{ord(match[0]):x}", file.stem)
    try:
        return _working(dag_id, file, jobs)
    except Exception as error:
        cause = redact(f"{file.name} cannot be used: {error}")
        with _dag(dag_id, AirflowSettings(), tags=["amble", "broken"], doc_md=cause) as dag:
            Broken(task_id="broken", cause=cause)
        return dag


class Broken(BaseOperator):
    """Fails every night, so that a pipeline never stops unnoticed."""

    def __init__(self, *, cause: str, **options: Any) -> None:
        super().__init__(**options)
        self.cause = cause

    def execute(self, context: Context) -> None:
        raise AirflowFailException(self.cause)


def _working(dag_id: str, file: Path, jobs: Path) -> DAG:
    config = load(file)
    settings = config.airflow
    tables = [table for stage in planned_stages(config).values() for table in stage.wanted_tables()]
    assets = [Asset(f"{dag_id}.{table}") for table in tables]
    polling: dict[str, Any] = {"mode": "reschedule", "poke_interval": settings.poll_seconds}
    limit = timedelta(hours=settings.timeout_hours) if settings.timeout_hours else None
    with _dag(dag_id, settings, tags=["amble"], description=f"conf/{file.name}") as dag:
        turn = WaitForTurn(task_id="wait_for_turn", timeout=timedelta(days=365), **polling)
        arrival = WaitForInput(
            task_id="wait_for_input", file=file, timeout=settings.wait_hours * 3600, **polling
        )
        turn >> arrival
        for name, after in _jobs(config).items():
            script = jobs / f"{name}.py"
            SubmitJob(
                task_id=name,
                file=file,
                application=str(script if script.exists() else jobs / "run.py"),
                execution_timeout=limit,
                outlets=assets if name in ("run", "publish") else [],
            ).set_upstream([dag.get_task(earlier) for earlier in after] or [arrival])
    dag.validate()
    return dag


def _jobs(config: Config) -> dict[str, tuple[str, ...]]:
    """Each job, and those that it waits for."""
    jobs = {name: stage.after for name, stage in planned_stages(config).items()}
    if config.airflow.single_task:
        jobs = {"run": ()}
    for name in config.airflow.resources:
        if name not in jobs:
            raise InputError(f"airflow.resources: {unknown_key(name, jobs)}")
    return jobs


def _dag(dag_id: str, settings: AirflowSettings, **options: Any) -> DAG:
    return DAG(
        dag_id,
        schedule=_schedule(settings.schedule),
        catchup=False,
        max_active_runs=1,
        auto_register=False,  # One that fails half built must not be found.
        default_args={
            "retries": settings.retries,
            "retry_delay": timedelta(minutes=settings.retry_minutes),
        },
        params={
            "date": Param(None, "The date to publish.", type=["null", "string"], format="date"),
            "set": Param(None, "Changes of settings, as key=value.", type=["null", "array"]),
            "force": Param(False, "Publish even if a check fails.", type="boolean"),
        },
        **options,
    )


def _schedule(schedule: str | list[str] | None) -> Any:
    if isinstance(schedule, str):
        # Unlike a bare cron string, this makes a backfill's dates those that are published.
        return CronDataIntervalTimetable(schedule, timezone="UTC")
    return schedule and [Asset.ref(name=name) for name in schedule]
