"""Find the nearest vectors."""

from amble.api.neighbors import make_neighbors
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run
from amble.tasks import Block, Cluster

Product = Block


def run(run: Run, cluster: Cluster) -> Outcome:
    found, plan = make_neighbors(cluster, run.product("graph"), run.product("embed"), run.config)
    metrics = {"neighbors.recall": found.recall}
    return Outcome(found.lists, {"neighbors": found.table}, metrics=metrics, plan=plan)
