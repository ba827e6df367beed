"""ProNE (Zhang, Dong, Wang, Tang, Ding 2019): a sparse factorisation, then a band-pass filter.

The factorised matrix has ln Pᵢⱼ − ln nⱼ on the edges, where P = D⁻¹A, and n is P's column sums
to the power 0.75, normalised.
"""

import numpy as np

from amble.config import Settings
from amble.embedding.factors import OVERSAMPLING, principal, truncated_svd, with_gram
from amble.embedding.filters import filtered
from amble.embedding.lengths import unit
from amble.embedding.method import Fit, Training
from amble.engine import ShardedArray
from amble.graph import Matrix, Reported, Shard, ShardedGraph, Size
from amble.graph.views import undirected
from amble.kernels.csr import Csr

ROUNDS = 5
_TINY = np.finfo(float).tiny


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    dimensions = training.settings.embedding.dimensions
    factors = factorise(sharded, dimensions, training.settings.seed, ROUNDS)
    return Fit(propagate(sharded, factors, dimensions))


def memory(size: Size, settings: Settings) -> int:
    return 20 * size.vertices * (settings.embedding.dimensions + OVERSAMPLING) + 96 * size.edges


def one_process(settings: Settings) -> bool:
    return False


def factorise(sharded: ShardedGraph, dimensions: int, seed: int, rounds: int) -> ShardedArray:
    """The first half of ProNE: unit vectors, before the filter."""
    vectors = truncated_svd(*_log_matrices(sharded), dimensions, seed, rounds)
    return sharded.map(lambda _, rows: unit(rows), vectors)


def propagate(
    sharded: ShardedGraph, vectors: ShardedArray, dimensions: int, length: float = 1
) -> ShardedArray:
    """The second half, for any vectors: the filter, then U√Σ of its result at a fixed length."""
    vectors = principal(sharded, sharded.map(_by_degree, filtered(sharded, vectors)), dimensions)
    return sharded.map(lambda _, rows: length * unit(rows), vectors)


def _log_matrices(sharded: ShardedGraph) -> tuple[Matrix, Matrix]:
    """The matrix and its transpose, which have entries in the same places."""
    adjacency = Matrix(sharded, sharded.map(undirected))
    logs = adjacency.gather(_log_margins, sharded.map(lambda shard: undirected(shard).sums))
    at_columns, shift = adjacency.at_columns(logs), np.log(sum(logs.reports))

    def entries(row: int, column: int) -> Matrix:
        def step(shard: Shard, own: np.ndarray, theirs: np.ndarray) -> Csr:
            edges = undirected(shard)
            values = np.log(edges.weights) - own[edges.owners, row] - theirs[:, column] + shift
            return edges.reweighed(values.astype(np.float32))

        return Matrix(sharded, sharded.map(step, logs, at_columns))

    return entries(0, 1), entries(1, 0)


def _log_margins(shard: Shard, edges: Csr, degrees: np.ndarray) -> Reported:
    """Each vertex's ln d, and its ln n before normalising; and the sum of those n."""
    noise = edges.reweighed(edges.weights / degrees[edges.columns]).sums ** 0.75
    return Reported(np.log(np.stack([edges.sums, noise], axis=1).clip(_TINY)), noise.sum())


def _by_degree(shard: Shard, rows: np.ndarray) -> Reported:
    """The paper's last product is with A + I, where the filter's is with P."""
    return with_gram(shard, rows * (undirected(shard).lengths + 1).astype(np.float32)[:, None])
