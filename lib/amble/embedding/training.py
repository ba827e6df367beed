"""Training as the driver sees it: the memory of each step, and the steps on their shards."""

import logging

from amble import walks
from amble.config import Settings
from amble.config.embedding import WALKING_METHODS
from amble.embedding.embedder import Earlier, Embedding, Keep, embed
from amble.embedding.method import method
from amble.embedding.pooling import GRAPH_COLUMN, graph_embeddings
from amble.embedding.skipgram.native import bucket_count
from amble.embedding.skipgram.warm import SKETCH
from amble.engine import Executor, Parquet, ShardedArray
from amble.engine.plan import MemoryEstimate, announce, choose, received_rows
from amble.errors import InputError
from amble.graph import Graph, Size, on_shards
from amble.walks import Corpus
from amble.walks.bias_limit import refuse_extreme_bias

log = logging.getLogger(__name__)


def train_afresh(executor: Executor, graph: Graph, settings: Settings) -> ShardedArray:
    """Vectors that owe nothing to an earlier date, as for a graph with hidden edges."""
    memory, resources, corpus = embedding_memory(graph.size, settings), executor.resources, None
    shards = announce(memory, settings, resources).shards
    if settings.embedding.method in WALKING_METHODS:
        walk_shards = announce(walks_memory(graph.size, settings), settings, resources).shards
        corpus = make_walks(executor, graph, settings, walk_shards)
    return make_embedding(executor, graph, settings, shards, corpus).vectors


def walks_memory(size: Size, settings: Settings) -> MemoryEstimate:
    whole, on_many = walks.memory(size, settings, False), walks.memory(size, settings, True)
    return MemoryEstimate("walks", whole, on_many)


def make_walks(executor: Executor, graph: Graph, settings: Settings, shards: int) -> Corpus:
    refuse_extreme_bias(executor, graph, settings.walks, shards)
    executor = executor.for_shards(shards)
    return walks.random_walks(executor, graph, settings, shards, executor.parallelism())


def embedding_memory(size: Size, settings: Settings) -> MemoryEstimate:
    options = settings.embedding
    chosen, row = method(options.method), 4 * options.dimensions
    whole = max(chosen.memory(size, settings), 4 * row * size.vertices)
    if chosen.one_process(settings):
        name = "gensim" if options.method in WALKING_METHODS else options.method
        return MemoryEstimate(f"embed ({name})", whole, None)
    # Plain skip-gram multiplies only its sketches by the graph. The others multiply vectors.
    sent = 4 * SKETCH if options.method in ("deepwalk", "node2vec") else row
    sent *= 2 if options.method == "auto" else 1  # Its factors are twice as wide.
    buckets = options.buckets or bucket_count(size.vertices)
    least = 4 * row * size.vertices // buckets if options.method in WALKING_METHODS else 0
    return MemoryEstimate("embed", whole, whole + sent * received_rows(size, settings), least)


def make_embedding(
    executor: Executor,
    graph: Graph,
    settings: Settings,
    shards: int,
    corpus: Corpus | None,
    earlier: Earlier | None = None,
    keep: Keep = Keep(),
) -> Embedding:
    embedding = on_shards(executor, graph, shards, embed, settings, corpus, earlier, keep)
    if not embedding.facts["history"].get("converged", True):
        log.warning("embed: the eigenvectors are approximate, as the solver ran out of rounds")
    return embedding


def has_graphs(graph: Graph) -> bool:
    return graph.identity.type_column == GRAPH_COLUMN


def pool(executor: Executor, graph: Graph, settings: Settings) -> Parquet:
    if not has_graphs(graph):
        raise InputError("whole graphs need a `graph` column in the edges")
    dimensions, (vertices, edges) = settings.embedding.dimensions, graph.size
    whole = 16 * dimensions * vertices + 64 * edges
    memory = MemoryEstimate("pooling", whole, whole + 2 * dimensions * edges)
    shards = choose(memory, settings, executor.resources).shards
    return on_shards(executor, graph, shards, graph_embeddings, dimensions)
