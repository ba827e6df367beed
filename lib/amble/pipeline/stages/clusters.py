"""Cluster the vectors."""

from amble.api.neighbors import make_clusters
from amble.engine import Block, Executor
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run

Product = Block


def run(run: Run, executor: Executor) -> Outcome:
    found, plan = make_clusters(
        executor, run.product("graph"), run.product("neighbors"), run.config
    )
    metrics = {"clusters.modularity": found.facts["modularity"]}
    return Outcome(found.clusters, {"clusters": found.table}, found.facts, metrics, plan=plan)
