"""What is known about a vertex u and a candidate v."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amble.friend_suggestions.candidates import Surroundings
from amble.graph import Shard
from amble.kernels.csr import Csr
from amble.kernels.pairs import dense_dots, sparse_dots

_PAIRS_AT_ONCE = 1 << 16


class Evidence(NamedTuple):
    """A value for each pair. d is a vertex's number of friends."""

    mutual: np.ndarray  # Friends in common
    allocation: np.ndarray  # Σ 1/d over those: resource allocation (Zhou, Lü, Zhang 2009)
    outward: np.ndarray  # The chance that three steps from u end at v
    inward: np.ndarray  # The same from v to u
    meeting: np.ndarray  # The chance that two steps from each end at the same vertex
    similarity: np.ndarray  # The cosine of the two vectors
    own_taste: np.ndarray  # The mean cosine of v and u's friends
    their_taste: np.ndarray  # The mean cosine of u and v's friends
    own_degree: np.ndarray
    degree: np.ndarray  # This and the rest are of v alone
    closure: np.ndarray  # The chance that two steps end at a friend
    focus: np.ndarray  # The mean cosine with its friends
    sway: np.ndarray  # Σ 1/d over its friends


PairFunction = Callable[[Evidence], np.ndarray]


class _Side:
    """The surroundings of one shard's vertices."""

    def __init__(self, shard: Shard, known: Surroundings, start: int, stop: int) -> None:
        self.start, span = start, (shard.worker, start, stop)
        self.friends, self.two_hops = known.friends.rows(*span), known.two_hops.rows(*span)
        self.units, self.friend_means = known.units.rows(*span), known.friend_means.rows(*span)
        self.ones = self.friends.reweighed(np.ones(len(self.friends.columns)))
        rows = np.arange(stop - start, dtype=np.int32)
        self.degrees, self.sways = self.friends.lengths, self.friends.sums
        self.closures = sparse_dots(self.two_hops, rows, self.ones, rows)[0]
        self.focuses = dense_dots(self.units, rows, self.friend_means, rows)


def evaluate_pairs(
    shard: Shard, pairs: Csr, known: Surroundings, function: PairFunction
) -> np.ndarray:
    """Apply `function` to the evidence for each entry of `pairs`.

    Only one other shard's surroundings are in memory at a time.
    """
    own, owners = _Side(shard, known, shard.start, shard.stop), pairs.owners

    def work(other: _Side, entries: np.ndarray) -> np.ndarray:
        return function(
            _evidence(own, owners[entries], other, pairs.columns[entries] - other.start)
        )

    results, order = [], []
    for start, stop in pairwise(shard.cuts):
        other = own if start == shard.start else _Side(shard, known, start, stop)
        entries = np.flatnonzero((start <= pairs.columns) & (pairs.columns < stop))
        batches = np.array_split(entries, len(entries) // _PAIRS_AT_ONCE + 1)
        results += shard.worker.parallel(partial(work, other), batches)
        order.append(entries)
    joined = np.concatenate(results)
    joined[np.concatenate(order)] = joined.copy()
    return joined


def _evidence(own: _Side, us: np.ndarray, other: _Side, vs: np.ndarray) -> Evidence:
    allocation, mutual = sparse_dots(own.friends, us, other.ones, vs)
    return Evidence(
        mutual,
        allocation,
        outward=sparse_dots(own.two_hops, us, other.friends, vs)[0],
        inward=sparse_dots(own.friends, us, other.two_hops, vs)[0],
        meeting=sparse_dots(own.two_hops, us, other.two_hops, vs)[0],
        similarity=dense_dots(own.units, us, other.units, vs),
        own_taste=dense_dots(own.friend_means, us, other.units, vs),
        their_taste=dense_dots(own.units, us, other.friend_means, vs),
        own_degree=own.degrees[us],
        degree=other.degrees[vs],
        closure=other.closures[vs],
        focus=other.focuses[vs],
        sway=other.sways[vs],
    )
