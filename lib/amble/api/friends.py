"""Recommendations of friends."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amble.api.calls import Place, call
from amble.api.embedding import embed_graph
from amble.api.neighbors import make_clusters, make_neighbors
from amble.config import Settings
from amble.engine import Block, Executor, Parquet
from amble.engine.plan import Need, Plan, announce, choose, received_rows
from amble.graph import Graph, Size, on_shards
from amble.recommenders import friends as recommender
from amble.recommenders.friends import Model
from amble.recommenders.friends.candidates import PASSED

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)


def friends(
    edges: Any,
    *,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """For each vertex, those that it is likeliest to be linked with next: the `friends` table.

    `edges` is as for `embed`. `options` are settings by their short names, such as `k=5,
    dimensions=64`, or whole sections, such as `embedding={"method": "prone"}`.
    """
    sections = "friends", "clusters", "embedding", "walks", "graph"
    with call(edges, sections, options, work_dir) as job:
        executor, settings, (graph, _) = job.executor, job.settings, job.graph(edges, None, columns)
        choose(friends_need(graph.size, settings), settings, executor.resources)
        vectors, clusters = embed_graph(executor, graph, settings).vectors, None
        if settings.friends.method == "clusters":
            lists = make_neighbors(executor, graph, vectors, settings)[0].lists
            clusters = make_clusters(executor, graph, lists, settings)[0].clusters
        return job.frame(make_friends(executor, graph, vectors, clusters, settings)[0])


def friends_need(size: Size, settings: Settings) -> Need:
    dimensions = settings.embedding.dimensions
    whole = recommender.memory(size, dimensions, settings.friends.k)
    # For each of its edges, a shard receives up to a vector or the friends that a walk goes on to.
    received = received_rows(size, settings)
    passed = size.edges * min(PASSED, settings.shards or PASSED)
    return Need("friends", whole, 2 * whole + max(4 * dimensions * received, 8 * passed))


def make_friends(
    executor: Executor, graph: Graph, vectors: Block, clusters: Block | None, settings: Settings
) -> tuple[Parquet, Model | None, Plan]:
    """By the rule if `clusters` are given, and otherwise by a model."""
    plan = announce(friends_need(graph.size, settings), settings, executor.resources)
    shards, k = plan.shards, settings.friends.k
    if clusters:
        table = on_shards(executor, graph, shards, recommender.by_cluster, vectors, clusters, k)
        return table, None, plan
    model = _learn(executor, graph, settings, shards)
    return on_shards(executor, graph, shards, recommender.by_model, vectors, model, k), model, plan


def _learn(executor: Executor, graph: Graph, settings: Settings, shards: int) -> Model:
    k, seed = settings.friends.k, settings.seed
    visible = on_shards(executor, graph, shards, recommender.thinned, seed)
    if visible is None:
        log.info("friends: too few edges to learn from, so resource allocation ranks them")
        return Model()
    log.info("friends: embedding the graph again, without the edges that the model learns from")
    vectors = embed_graph(executor, visible, settings).vectors
    return on_shards(executor, graph, shards, recommender.learn, visible, vectors, k, seed)
