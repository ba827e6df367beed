"""Spread the seeds' labels."""

from amble.api.labels import make_labels
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.pipeline.stages.read import snapshots
from amble.tasks import Cluster


def run(run: Run, cluster: Cluster) -> Outcome:
    graph, inputs = run.product("graph"), snapshots(run)
    labels, plan = make_labels(cluster, graph, inputs["seeds"], inputs.get("vertices"), run.config)
    metrics = {"labels.coverage": labels.facts["coverage"]}
    return Outcome(tables={"labels": labels.table}, facts=labels.facts, metrics=metrics, plan=plan)
