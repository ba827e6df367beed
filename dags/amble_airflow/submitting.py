"""The task that submits a job, and believes its status record."""

import contextlib
import math
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowException, AirflowFailException

from amble.errors import CheckError, InputError
from amble.redaction import HIDDEN, is_harmless, redact
from amble.stages import planned_stages
from amble_airflow.launch import Launch
from amble_airflow.request import Request, final_if_mistaken
from amble_airflow.uploading import uploaded_settings

if TYPE_CHECKING:
    from amble.output.layout import Output


class SubmitJob(SparkSubmitOperator):
    """Submits the job that the task is named after. Its XCom holds the counts and metrics.

    The command is put together only now, so no setting is stored as a rendered field.
    """

    def __init__(self, *, file: Path, **options: Any) -> None:
        # A retry submits afresh with a new token; the work area spares it what is already done.
        super().__init__(durable=False, **options)
        self.file = file

    def execute(self, context: Context) -> Any:
        from amble.output.layout import Output

        job, attempt = self.task_id, uuid.uuid4().hex
        with final_if_mistaken(), contextlib.ExitStack() as cleanup:
            request = Request.of(self.file, context)
            if job != "run" and job not in planned_stages(request.config):
                self.log.info("This run's settings call for no stage '%s'", job)
                return None
            output = Output.at(request.config.output, request.spark_properties(job))
            self._compose(request, attempt, cleanup)
            ending = self._submit(context)
        status = output.statuses(request.date).read_json(f"{job}.json")
        if not status or status["attempt"] != attempt:
            raise AirflowException(f"{job} left no status record. {ending}")
        if status["exit_code"] in (InputError.exit_code, CheckError.exit_code):
            raise AirflowFailException(status["message"])
        if status["exit_code"]:
            raise AirflowException(status["message"])
        return self._announce(context, output, str(request.date), status)

    def _compose(self, request: Request, attempt: str, cleanup: contextlib.ExitStack) -> None:
        launch = Launch.of(request, self.task_id)
        if launch.deploy_mode == "cluster":
            arguments = [cleanup.enter_context(uploaded_settings(request, launch, attempt))]
        else:
            arguments = [str(request.file)]
            arguments += [word for override in request.overrides for word in ("--set", override)]
        arguments += ["--date", str(request.date), "--attempt", attempt]
        if Path(self.application).stem != self.task_id:
            arguments += ["--stage", self.task_id]
        self.application_args = arguments + ["--force"] * request.force
        self.name = f"{self.dag_id}-{self.task_id}-{request.date}"
        self._conn_id, self._deploy_mode, self.conf = launch

    def _submit(self, context: Context) -> str:
        """How spark-submit ended, which in cluster mode says little about the job."""
        try:
            super().execute(context)
        except AirflowException as error:
            return str(error)
        return "spark-submit returned 0."

    def _get_hook(self) -> Any:
        """The provider logs its command and the job's output, and `dags test` masks nothing."""
        hook: Any = super()._get_hook()
        hidden = {
            f"{key}={value}": f"{key}={HIDDEN}"
            for key, value in (self.conf or {}).items()
            if not is_harmless(key, value)
        }
        log_lines = hook._process_spark_submit_log
        hook._mask_cmd = lambda words: redact(" ".join(hidden.get(word, word) for word in words))
        hook._process_spark_submit_log = lambda lines: log_lines(map(redact, lines))
        return hook

    def _announce(
        self, context: Context, output: "Output", date: str, status: dict[str, Any]
    ) -> dict[str, Any]:
        rows = status["rows"]
        metrics = {name: value for name, value in status["metrics"].items() if math.isfinite(value)}
        for name, value in {**status["facts"], **metrics}.items():
            self.log.info("%s: %s", name, value)
        for table, count in rows.items():
            self.log.info("%s: %s rows", table, count)
        # Airflow fires every outlet that a task still has when it succeeds.
        assets = {asset.name.rpartition(".")[2]: asset for asset in self.outlets}
        self.outlets = [asset for table, asset in assets.items() if table in rows]
        for table in assets.keys() & rows.keys():
            context["outlet_events"][assets[table]].extra = {
                "date": date,
                "path": str(output.partition(table, date)),
                "rows": rows[table],
                "run": status["facts"]["run"],
                **status.get("copies", {}).get(table, {}),
            }
        return {"date": date, "rows": rows, "metrics": metrics}
