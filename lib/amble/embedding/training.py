"""Training as the driver runs it: estimate each step's memory, and run the step on its shards.

The walks and skip-gram are imported only where they are used, as the default method needs neither.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from amble.config import Settings
from amble.config.embedding import learns_from_features, learns_from_walks
from amble.embedding.finishing import finished
from amble.embedding.method import Training, method_of
from amble.embedding.pooling import GRAPH_COLUMN, graph_embeddings
from amble.engine import Executor, Parquet, ShardedArray
from amble.engine.plan import (
    MAX_SHARDS,
    Cost,
    MemoryEstimate,
    choose,
    choose_and_log,
    received_rows,
)
from amble.errors import InputError
from amble.graph import Graph, ShardedGraph, Size, on_shards
from amble.graph.strips import strip_memory
from amble.inputs import Snapshot
from amble.kernels.simd import WIDTH

if TYPE_CHECKING:
    from amble.walks import Corpus

log = logging.getLogger(__name__)

_VERTEX_BYTES, _EDGE_BYTES = 100, 8  # Keys, offsets and factors; the stored graph with weights.
_FEATURE_BYTES = 120  # For each entry, while the features are weighed.
_BATCH_BYTES = 200 << 20  # Batches of a table on their way from or to Parquet.


def train_afresh(
    executor: Executor, graph: Graph, settings: Settings, features: Sequence[Snapshot] = ()
) -> ShardedArray:
    """Train with no warm start and no alignment, as a graph with hidden edges requires."""
    features = features if learns_from_features(settings) else ()
    memory = embedding_memory(graph.size, settings, features=features)
    resources, corpus = executor.resources, None
    shards = choose_and_log(memory, settings, resources).shards
    if learns_from_walks(settings):
        walk_shards = choose_and_log(walks_memory(graph.size, settings), settings, resources).shards
        corpus = make_walks(executor, graph, settings, walk_shards)

    def train(sharded: ShardedGraph) -> tuple[ShardedArray, dict[str, Any]]:
        fit = method_of(settings).fit(sharded, Training(settings, corpus, features=features))
        return finished(sharded, fit, keep=True).vectors, fit.history

    vectors, history = on_shards(executor, graph, shards, train)
    warn_if_approximate(history)
    return vectors


def walks_memory(size: Size, settings: Settings) -> MemoryEstimate:
    from amble import walks

    kind = method_of(settings).walk
    whole, on_many = (walks.memory(size, kind, settings, many) for many in (False, True))
    return MemoryEstimate("walks", whole, on_many)


def make_walks(executor: Executor, graph: Graph, settings: Settings, shards: int) -> Corpus:
    from amble.walks import random_walks
    from amble.walks.bias_limit import refuse_extreme_bias

    refuse_extreme_bias(executor, graph, settings.walks, shards)
    executor, kind = executor.for_shards(shards), method_of(settings).walk
    return random_walks(executor, graph, kind, settings, shards, executor.parallelism())


def embedding_memory(
    size: Size, settings: Settings, model_width: int = 0, features: Sequence[Snapshot] = ()
) -> MemoryEstimate:
    """The estimate for any method. `model_width` is the width of a warm start's stored rows."""
    options, has_walks = settings.embedding, learns_from_walks(settings)
    chosen, row = method_of(settings), 4 * options.dimensions
    aligning = (2 * row + _VERTEX_BYTES) * size.vertices + _EDGE_BYTES * size.edges
    whole = max(chosen.memory(size, settings), aligning) + 4 * model_width * size.vertices
    if features:
        whole += row * size.vertices + _FEATURE_BYTES * sum(table.rows for table in features)
    # A small table is written all at once, and skip-gram also writes its model.
    whole += min(_BATCH_BYTES, (6 if has_walks else 4) * row * size.vertices)
    if chosen.one_process(settings):
        name = options.trainer if has_walks else options.method
        return MemoryEstimate(f"embed ({name})", whole, None)
    sent = 4 * chosen.sent_width(settings) * received_rows(size, settings)
    least = 0
    if has_walks:  # A task holds a range of the vectors twice, and its round's pairs.
        from amble.embedding.skipgram.native import task_count
        from amble.embedding.skipgram.training_input import pair_bytes

        tasks = task_count(size.vertices, settings, settings.shards or MAX_SHARDS)
        pairs = pair_bytes(size.vertices, settings)
        least, sent = 4 * row * size.vertices // tasks + pairs // tasks**2, sent + pairs
    if not chosen.uses_strips(settings):
        return MemoryEstimate("embed", whole, whole + sent, least)
    strip = strip_memory(size, bytes_per_edge=_EDGE_BYTES)
    # The default method takes about 12 products, and passes the vectors about 30 times.
    cost = Cost(12 * row * size.edges, options.dimensions // WIDTH, 30 * row * size.vertices, 30)
    return MemoryEstimate("embed", whole, whole + sent, strip=strip, cost=cost)


def warn_if_approximate(history: Mapping[str, Any]) -> None:
    if not history.get("converged", True):
        log.warning("embed: the eigenvectors are approximate, as the solver ran out of rounds")


def has_graphs(graph: Graph) -> bool:
    return graph.identity.type_column == GRAPH_COLUMN


def pool(executor: Executor, graph: Graph, settings: Settings) -> Parquet:
    """The `graph_embeddings` table, with one vector for each whole graph."""
    if not has_graphs(graph):
        raise InputError("whole graphs need a `graph` column in the edges")
    dimensions, (vertices, edges) = settings.embedding.dimensions, graph.size
    whole = 16 * dimensions * vertices + 64 * edges
    memory = MemoryEstimate("pooling", whole, whole + 2 * dimensions * edges)
    shards = choose(memory, settings, executor.resources).shards
    return on_shards(executor, graph, shards, graph_embeddings, dimensions)
