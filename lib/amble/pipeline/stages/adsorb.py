"""Spread the seeds' labels."""

from amble.api.labels import make_labels
from amble.engine import Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.pipeline.stages.read import snapshots


def run(run: Run, executor: Executor) -> Outcome:
    graph, inputs = run.product("graph"), snapshots(run)
    labels, plan = make_labels(executor, graph, inputs["seeds"], inputs.get("vertices"), run.config)
    metrics = {"labels.coverage": labels.facts["coverage"]}
    return Outcome(tables={"labels": labels.table}, facts=labels.facts, metrics=metrics, plan=plan)
