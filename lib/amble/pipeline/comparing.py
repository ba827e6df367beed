"""Score methods on a pipeline's input, and publish nothing."""

from py4j.protocol import Py4JJavaError
from pyspark.errors import AnalysisException

from amble.api.evaluation import compare
from amble.config import Config
from amble.errors import InputError
from amble.output.layout import Output
from amble.pipeline import running
from amble.pipeline.run import Run
from amble.pipeline.stages.read import snapshots


def comparison(
    config: Config, date: str | None, vectors: str | None
) -> dict[str, dict[str, float]]:
    """`scores[figure][method]`. The work has a folder of its own, so a real run can go on too."""
    if not config.input.edges:
        raise InputError("input.edges is missing")
    folder = Output.at(config.work or config.output, config.spark.properties).own.fresh("compare")
    apart = config.model_copy(update={"output": str(folder), "work": None})
    try:
        with running.opened(apart, date) as run:
            return _scores(run, vectors)
    finally:
        folder.remove()


def _scores(run: Run, vectors: str | None) -> dict[str, dict[str, float]]:
    try:
        given = None if vectors is None else run.engine.spark.read.parquet(vectors)
    except (AnalysisException, Py4JJavaError) as error:
        cause = "\n".join(str(error).splitlines()[:2])
        raise InputError(f"cannot read {vectors} as a Parquet table: {cause}") from None
    if (
        given is not None
        and "dt" in given.columns
        and len(given.select("dt").distinct().take(2)) > 1
    ):
        raise InputError(f"{vectors} holds several dates; name one of its dt= folders")
    labels = snapshots(run).get("labels")
    return compare(run.executor, run.product("graph"), run.config, labels, given).scores
