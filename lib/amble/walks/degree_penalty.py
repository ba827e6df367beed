"""The walk of DP-Walker (Feng, Yang, Hu, Wu, Zhuang 2018), which avoids hubs.

With A undirected and 0/1, C the counts of common neighbours and d the degrees,

    Pr(j | i) ∝ (Cᵢⱼ + Aᵢⱼ) / dⱼ^β,  for j ≠ i

where 1 / dⱼ^β is the penalty of j. C is never formed. Instead a step takes two hops. The first goes
to a neighbour k, in proportion to k's own penalty plus those of k's other neighbours. The step
then ends at k or goes on to one of those neighbours, in proportion to their penalties.
"""

import numpy as np

from amble.config import Settings
from amble.engine import ShardedArray
from amble.graph import Matrix, Shard, ShardedGraph
from amble.graph.views import simple
from amble.kernels.csr import Csr
from amble.kernels.steps import sums_around
from amble.walks.chains import Transitions, WalkKind


def _transitions(sharded: ShardedGraph, settings: Settings) -> ShardedArray[Transitions]:
    edges, beta = sharded.map(simple), settings.embedding.degree_penalty
    matrix = Matrix(sharded, edges)
    penalties = sharded.map(lambda _, rows: np.maximum(rows.lengths, 1.0) ** -beta, edges)
    at_ends = matrix.at_columns(penalties)
    totals_at_ends = matrix.at_columns(sharded.map(_totals, edges, at_ends))
    return sharded.map(_two_hops, edges, penalties, at_ends, totals_at_ends)


def _totals(_: Shard, edges: Csr, at_ends: np.ndarray) -> np.ndarray:
    """Vertices × 3: the sum of the neighbours' penalties, the largest, and the sum of the rest."""
    edges = edges.reweighed(at_ends)
    peaks, rests = edges.peaks, np.zeros(edges.height)
    at_peak = at_ends == peaks[edges.owners]
    others = np.add(*sums_around(edges.offsets, at_ends))
    np.maximum.at(rests, edges.owners[at_peak], others[at_peak])
    return np.column_stack([edges.sums, peaks, rests])


def _two_hops(
    _: Shard, edges: Csr, penalties: np.ndarray, at_ends: np.ndarray, totals_at_ends: np.ndarray
) -> Transitions:
    own, (total, peak, rest) = penalties[edges.owners], totals_at_ends.T
    # Any penalty but the largest is at most half of the total, so subtracting it keeps precision.
    masses = at_ends + np.where(own == peak, rest, total - own)
    first_hop = Transitions.of(edges.reweighed(masses))
    before, after = sums_around(edges.offsets, at_ends)
    return first_hop._replace(direct=at_ends / masses, before=before, after=after)


DEGREE_PENALTY = WalkKind(_transitions, bytes_per_edge=130)
