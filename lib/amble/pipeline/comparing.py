"""Score methods on a pipeline's input, and publish nothing."""

from amble.api.evaluation import compare
from amble.config import Config
from amble.errors import InputError
from amble.output.layout import Output
from amble.pipeline import running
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
            graph, labels = run.product("graph"), snapshots(run).get("labels")
            return compare(run.executor, graph, run.config, labels, vectors).scores
    finally:
        folder.remove()
