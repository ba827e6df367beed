"""Place the vertices that have no vector among their neighbours that do."""

import numpy as np

from amble.graph import Matrix, Operator, Reported, Shard
from amble.graph.matrix import product
from amble.graph.views import undirected
from amble.kernels.sparse import Sparse
from amble.tasks import Block

MAX_HOPS = 8


def place(operator: Operator, vectors: Block) -> Block:
    """Extend a block of (known, rows) hop by hop. Rows that are not known hold zeros.

    A new row is the weighted mean of the known neighbours' rows, stretched to their mean length.
    """
    matrix = Matrix(operator, operator.map(undirected))
    for _ in range(MAX_HOPS):
        vectors = matrix.gather(_hop, vectors, vectors)
        if not any(vectors.reports):
            break
    return vectors


def _hop(shard: Shard, edges: Sparse, around: tuple, own: tuple) -> Reported:
    known, rows = own
    edges = edges.where(around[0][edges.columns] & ~known[edges.owners])
    new = np.flatnonzero(edges.lengths)
    if not len(new):
        return Reported(own, 0)
    edges = edges.take(new)
    edges = edges.scaled(1 / edges.sums)
    means = product(shard.worker, edges, around[1])
    lengths = product(shard.worker, edges, np.linalg.norm(around[1], axis=1))
    known, rows = known.copy(), rows.copy()
    known[new] = True
    rows[new] = means * (lengths / np.maximum(np.linalg.norm(means, axis=1), 1e-30))[:, None]
    return Reported((known, rows), len(new))
