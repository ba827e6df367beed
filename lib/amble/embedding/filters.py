"""ProNE's spectral filter (Zhang et al. 2019), which applies to any vectors."""

from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev

from amble.engine import ShardedArray
from amble.graph import Matrix, Shard, ShardedGraph
from amble.graph.matrix import product
from amble.graph.views import undirected
from amble.kernels.csr import Csr, offsets_of

CENTRE, SHARPNESS = 0.2, 0.5  # ProNE's μ and θ.
DEGREE = 7  # Within 0.001 of ProNE's ten terms, which take 19 products.


def band_pass(value: np.ndarray) -> np.ndarray:
    """The response at an eigenvalue p of P: p·(e^(θ − θ(1−p−μ)²/2) − 1)."""
    return value * np.expm1(SHARPNESS * (1 - (1 - value - CENTRE) ** 2 / 2))


def filtered(sharded: ShardedGraph, vectors: ShardedArray) -> ShardedArray:
    """band_pass(P) @ vectors, where P = D⁻¹(A + I), as a Chebyshev series in Clenshaw's form."""
    transitions = Matrix(sharded, sharded.map(_transitions))
    *terms, last = map(float, Chebyshev.interpolate(band_pass, DEGREE).coef)
    current = sharded.map(lambda _, rows: rows * last, vectors)
    previous: list[ShardedArray] = []
    for order in reversed(range(DEGREE)):
        sharded.worker.progress("Filtering", DEGREE - order, DEGREE)
        step = partial(_clenshaw, term=terms[order], factor=2 if order else 1)
        current, previous = transitions.gather(step, current, vectors, *previous), [current]
    return current


def _clenshaw(
    shard: Shard,
    edges: Csr,
    current: np.ndarray,
    rows: np.ndarray,
    *previous: np.ndarray,
    term: float,
    factor: int,
) -> np.ndarray:
    terms = [(term, rows), *((-1, part) for part in previous)]
    return product(shard.worker, edges.reweighed(edges.weights * factor), current, *terms)


def _transitions(shard: Shard) -> Csr:
    """Rows of P. The added loop has its vertex's mean edge weight, so units do not matter."""
    edges = undirected(shard)
    means = np.where(edges.lengths > 0, edges.sums / np.maximum(edges.lengths, 1), 1)
    own = np.arange(shard.start, shard.stop, dtype=np.int32)
    edges = edges.plus(Csr(offsets_of(np.ones(shard.size, int)), own, means))
    return edges.reweighed(edges.normalised().weights.astype(np.float32))
