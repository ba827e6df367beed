"""Cluster the vectors."""

from amble.api.neighbors import make_clusters
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.tasks import Block, Cluster

Product = Block


def run(run: Run, cluster: Cluster) -> Outcome:
    found, plan = make_clusters(cluster, run.product("graph"), run.product("neighbors"), run.config)
    metrics = {"clusters.modularity": found.facts["modularity"]}
    return Outcome(found.clusters, {"clusters": found.table}, found.facts, metrics, plan=plan)
