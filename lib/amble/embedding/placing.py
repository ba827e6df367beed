"""Place the vertices that have no vector among their neighbours that do."""

import numpy as np

from amble.embedding.lengths import stretched
from amble.engine import ShardedArray, Worker
from amble.graph import Matrix, Reported, Shard, ShardedGraph
from amble.graph.matrix import product
from amble.graph.views import undirected
from amble.kernels.csr import Csr

MAX_HOPS = 8


def place(sharded: ShardedGraph, vectors: ShardedArray) -> ShardedArray:
    """Extend a block of (known, rows) hop by hop. Rows that are not known hold zeros."""
    matrix = Matrix(sharded, sharded.map(_edges_of_unknown, vectors))
    for _ in range(MAX_HOPS):
        vectors = matrix.gather(_hop, vectors, vectors)
        if not any(vectors.reports):
            break
    return vectors


def _edges_of_unknown(shard: Shard, own: tuple) -> Csr:
    edges = undirected(shard)
    return edges.where(~own[0][edges.owners])


def _hop(shard: Shard, edges: Csr, around: tuple, own: tuple) -> Reported:
    known, rows = own
    edges = edges.where(around[0][edges.columns] & ~known[edges.owners])
    new = np.flatnonzero(edges.lengths)
    if not len(new):
        return Reported(own, 0)
    known, rows = known.copy(), rows.copy()
    known[new], rows[new] = True, neighbour_means(shard.worker, edges.take(new), around[1])
    return Reported((known, rows), len(new))


def neighbour_means(worker: Worker, edges: Csr, rows: np.ndarray) -> np.ndarray:
    """The weighted mean of the neighbours' rows, stretched to their mean length."""
    edges = edges.normalised()
    lengths = product(worker, edges, np.linalg.norm(rows, axis=1))
    return stretched(product(worker, edges, rows), lengths)
