"""The nearest vectors, and clusters of them."""

import logging

from amble.config import Settings
from amble.engine import Block, Executor
from amble.engine.plan import Need, Plan, announce
from amble.graph import Graph, Size, on_shards
from amble.recommenders import clusters, neighbors
from amble.recommenders.clusters import Clusters
from amble.recommenders.neighbors import Neighbors

log = logging.getLogger(__name__)


def neighbors_need(size: Size, settings: Settings) -> Need:
    whole = neighbors.memory(size, settings.embedding.dimensions, settings.neighbors.k)
    return Need("neighbors", whole, 2 * whole)  # A shard holds another's index too.


def clusters_need(size: Size, settings: Settings) -> Need:
    whole = clusters.memory(size, settings.neighbors.k)
    return Need("clusters", whole, whole)


def make_neighbors(
    executor: Executor, graph: Graph, vectors: Block, settings: Settings
) -> tuple[Neighbors, Plan]:
    plan = announce(neighbors_need(graph.size, settings), settings, executor.resources)
    options = settings.neighbors
    found = on_shards(executor, graph, plan.shards, neighbors.neighbors, vectors, options)
    if found.recall < options.recall:
        log.warning(
            "the search finds only %.0f%% of the true neighbours; neighbors.recall=1 finds all",
            100 * found.recall,
        )
    return found, plan


def make_clusters(
    executor: Executor, graph: Graph, lists: Block, settings: Settings
) -> tuple[Clusters, Plan]:
    plan = announce(clusters_need(graph.size, settings), settings, executor.resources)
    found = on_shards(executor, graph, plan.shards, clusters.clusters, lists, settings)
    log.info(
        "clusters: %(clusters)d at eps %(eps).3g, and %(noise)d vertices of noise", found.facts
    )
    return found, plan
