"""Vertex embeddings."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amble import walks
from amble.api.calls import Place, call
from amble.api.given import earlier_vectors
from amble.api.joining import join_back, own_vertices
from amble.config import Settings
from amble.config.checks import MAX_DRIFT
from amble.config.embedding import WALKING_METHODS
from amble.embedding import embedder
from amble.embedding.embedder import Earlier, Embedding
from amble.embedding.method import method
from amble.embedding.skipgram.native import bucket_count
from amble.embedding.skipgram.warm import SKETCH
from amble.engine import Executor
from amble.engine.plan import Need, Plan, announce, choose, received_rows
from amble.errors import CheckError
from amble.graph import Graph, Size, on_shards
from amble.walks import Corpus

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)


def embed(
    edges: Any,
    *,
    vertices: Any = None,
    previous: Any = None,
    columns: Mapping[str, str] | None = None,
    work_dir: Place | None = None,
    **options: Any,
) -> "DataFrame":
    """A vector for every vertex: the `embeddings` table.

    `edges` is a Spark or pandas DataFrame, an Arrow table, a GraphFrame, a NetworkX graph or a
    SciPy sparse matrix. `previous` is an earlier result, whose space the new vectors join.
    `options` are settings by their short names, such as `method="node2vec", p=0.5, seed=1`.
    """
    with call(edges, ("embedding", "walks", "graph"), options, work_dir) as job:
        own, width = own_vertices(edges, "embeddings"), job.settings.embedding.dimensions
        earlier = None if previous is None else earlier_vectors(job.executor, previous, width)
        graph, _ = job.graph(edges, vertices, columns)
        embedding = embed_graph(job.executor, graph, job.settings, earlier)
        if earlier and embedding.facts["space"] != earlier.space:
            raise CheckError(f"only {embedding.facts['shared']} vertices are in `previous` too")
        if embedding.facts.get("drift", 0) > MAX_DRIFT:
            raise CheckError(f"the drift from `previous` is {embedding.facts['drift']:.2f}")
        return join_back(job.frame(embedding.table), own)


def embed_graph(
    executor: Executor, graph: Graph, settings: Settings, earlier: Earlier | None = None
) -> Embedding:
    """Walks, if the method takes them, and then vectors."""
    choose(embedding_need(graph.size, settings), settings, executor.resources)
    walking = settings.embedding.method in WALKING_METHODS
    corpus = make_walks(executor, graph, settings)[0] if walking else None
    return make_embedding(executor, graph, settings, corpus, earlier)[0]


def walks_need(size: Size, settings: Settings) -> Need:
    return Need("walks", walks.memory(size, settings, False), walks.memory(size, settings, True))


def embedding_need(size: Size, settings: Settings) -> Need:
    options = settings.embedding
    chosen, row = method(options.method), 4 * options.dimensions
    whole = max(chosen.memory(size, settings), 4 * row * size.vertices)
    if chosen.one_process(settings):
        name = "gensim" if options.method in WALKING_METHODS else options.method
        return Need(f"embed ({name})", whole, None)
    # Plain skip-gram multiplies only its sketches by the graph. The others multiply vectors.
    sent = 4 * SKETCH if options.method in ("deepwalk", "node2vec") else row
    sent *= 2 if options.method == "auto" else 1  # Its factors are twice as wide.
    buckets = options.buckets or bucket_count(size.vertices)
    least = 4 * row * size.vertices // buckets if options.method in WALKING_METHODS else 0
    return Need("embed", whole, whole + sent * received_rows(size, settings), least)


def make_walks(executor: Executor, graph: Graph, settings: Settings) -> tuple[Corpus, Plan]:
    plan = announce(walks_need(graph.size, settings), settings, executor.resources)
    executor = executor.for_shards(plan.shards)
    return walks.random_walks(executor, graph, settings, plan.shards, executor.parallelism()), plan


def make_embedding(
    executor: Executor,
    graph: Graph,
    settings: Settings,
    corpus: Corpus | None,
    earlier: Earlier | None = None,
    with_model: bool = False,
) -> tuple[Embedding, Plan]:
    plan = announce(embedding_need(graph.size, settings), settings, executor.resources)
    embedding = on_shards(
        executor, graph, plan.shards, embedder.embed, settings, corpus, earlier, with_model
    )
    if not embedding.facts["history"].get("converged", True):
        log.warning("embed: the eigenvectors are approximate, as the solver ran out of rounds")
    return embedding, plan
