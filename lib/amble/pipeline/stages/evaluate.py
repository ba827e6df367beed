"""Score the run's vectors."""

from amble.api.scoring import POOLED, Evaluation
from amble.engine import Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.pipeline.stages.read import snapshots


def run(run: Run, executor: Executor) -> Outcome:
    """The run's own figures have plain names. The others end in their method, or `baseline`."""
    own, graph = run.config.embedding.method, run.product("graph")
    methods, vectors = [own, *run.config.evaluate.methods], {own: run.product("embed")}
    done = Evaluation(executor, graph, run.config, methods, vectors).run(
        snapshots(run).get("labels")
    )
    metrics = {
        name if method in (own, POOLED) else f"{name}.{method}": value
        for name, row in done.scores.items()
        for method, value in row.items()
    }
    return Outcome(facts={"degrees": done.degrees[own]} if done.degrees else {}, metrics=metrics)
