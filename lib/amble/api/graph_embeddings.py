"""Vectors for whole graphs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amble.api.calls import Place, call
from amble.config import Settings
from amble.embedding.pooling import GRAPH_COLUMN, graph_embeddings
from amble.engine import Executor, Parquet
from amble.engine.plan import Need, choose
from amble.errors import InputError
from amble.graph import Graph, on_shards

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def embed_graphs(
    edges: Any,
    *,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """A vector for every graph that the edges' `graph` column names: `graph_embeddings`."""
    with call(edges, ("embedding", "graph"), options, work_dir) as job:
        graph, _ = job.graph(edges, None, columns)
        return job.frame(pool(job.executor, graph, job.settings))


def has_graphs(graph: Graph) -> bool:
    return graph.identity.type_column == GRAPH_COLUMN


def pool(executor: Executor, graph: Graph, settings: Settings) -> Parquet:
    if not has_graphs(graph):
        raise InputError("whole graphs need a `graph` column in the edges")
    dimensions, (vertices, edges) = settings.embedding.dimensions, graph.size
    whole = 16 * dimensions * vertices + 64 * edges
    need = Need("pooling", whole, whole + 2 * dimensions * edges)
    shards = choose(need, settings, executor.resources).shards
    return on_shards(executor, graph, shards, graph_embeddings, dimensions)
