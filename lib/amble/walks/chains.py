"""The Markov chain that a method walks, shard by shard."""

import numpy as np

from amble.config import Settings
from amble.engine import ShardedArray
from amble.graph import Matrix, Shard, ShardedGraph
from amble.graph.views import simple
from amble.kernels.csr import Csr
from amble.kernels.steps import Chain, running_sums, sums_around

_UNUSED = np.empty(0)


def tables(sharded: ShardedGraph, settings: Settings) -> ShardedArray:
    """The arrays of each shard's `Chain`."""
    if settings.embedding.method == "dp-walker":
        return _penalised(sharded, settings.embedding.degree_penalty)
    return sharded.map(lambda shard: (*_transitions(shard.outgoing), *[_UNUSED] * 3))


def chain(first: int, arrays: tuple[np.ndarray, ...], settings: Settings) -> Chain:
    offsets, columns, weights, running, direct, before, after = arrays
    back, outward = 1 / settings.walks.p, 1 / settings.walks.q
    return Chain(first, offsets, columns, weights, running, back, outward, direct, before, after)


def _transitions(edges: Csr) -> tuple[np.ndarray, ...]:
    """Equal weights become exactly 1, so that leaving them out changes no draw."""
    if not len(edges.weights) or edges.weights.min() == edges.weights.max():
        return edges.offsets, edges.columns, _UNUSED, _UNUSED
    weights = edges.weights / np.repeat(edges.peaks, edges.lengths)
    return edges.offsets, edges.columns, weights, running_sums(edges.offsets, weights)


def _penalised(sharded: ShardedGraph, beta: float) -> ShardedArray:
    """Pr(j | i) ∝ (common neighbours + Aᵢⱼ) / dⱼ^β (Feng et al. 2018), in two hops.

    The first hop goes to a neighbour k, by k's own penalty plus those of its other neighbours.
    The walk then stays at k or goes on to one of those. No common-neighbour matrix is formed.
    """
    edges = sharded.map(simple)
    matrix = Matrix(sharded, edges)
    penalties = sharded.map(lambda _, rows: np.maximum(rows.lengths, 1.0) ** -beta, edges)
    at_ends = matrix.at_columns(penalties)

    def totals(_: Shard, rows: Csr, ends: np.ndarray) -> np.ndarray:
        """Each row's total and largest penalty, and its total without that one."""
        rows = rows.reweighed(ends)
        peaks, rests = rows.peaks, np.zeros(rows.height)
        at_peak = ends == peaks[rows.owners]
        np.maximum.at(
            rests, rows.owners[at_peak], np.add(*sums_around(rows.offsets, ends))[at_peak]
        )
        return np.column_stack([rows.sums, peaks, rests])

    def arrays(
        _: Shard, rows: Csr, own: np.ndarray, ends: np.ndarray, middles: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        own, (total, peak, rest) = own[rows.owners], middles.T
        # Any share but the largest is at most half of the total, so subtracting it is safe.
        masses = ends + np.where(own == peak, rest, total - own)
        return (
            *_transitions(rows.reweighed(masses)),
            ends / masses,
            *sums_around(rows.offsets, ends),
        )

    middles = matrix.at_columns(sharded.map(totals, edges, at_ends))
    return sharded.map(arrays, edges, penalties, at_ends, middles)
