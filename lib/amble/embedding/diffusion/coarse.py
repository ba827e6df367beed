"""Rounds on the graph of the smallest communities, where a mean is cheap and goes a long way.

A community starts from the sum of its members' vectors. Means spread that over many communities, so
the result hardly depends on where their borders happen to fall on one date.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amble.communities import Geography
from amble.communities.levels import HeldLevel
from amble.embedding.dense import divided, rewrite, rewritten
from amble.embedding.diffusion.whitening import whitened
from amble.embedding.lengths import stretched
from amble.embedding.means import Means
from amble.engine import Ref, ShardedArray, Worker
from amble.graph import Reported, Shard, ShardedGraph, Size
from amble.graph.matrix import product
from amble.graph.order import cut_at, scattered
from amble.kernels.csr import Csr, offsets_of, unit_weights

ROUNDS = 8  # If the communities are tight.
# A round's means go along about this many edges for each community, as a sparse graph mixes slowly.
EDGES, MEANS = 48, (2, 6)
LOOPS = 0.15  # The share of its inner edges that a community keeps. They only slow the means.
DETAIL = 0.5  # The length of a vertex's own start, beside that of a tight community's vector.


class _Communities(NamedTuple):
    """A shard's communities: the `edges` between them, their `factors` in `Means`, and sizes."""

    edges: Csr
    factors: np.ndarray
    sizes: np.ndarray


def from_communities(
    geography: Geography, vectors: ShardedArray, weights: ShardedArray, width: int, tightness: float
) -> ShardedArray:
    """Overwrite each vector with its community's after the rounds, and a little of its own.

    A community stays on its members' shard, unless one task has room for all of them.
    """
    if not tightness or (starts := geography.starts) is None:
        return vectors
    fine, rounds = geography.order.sharded, math.ceil(ROUNDS * tightness)
    cuts = tuple(np.searchsorted(starts, fine.cuts).tolist())
    groups = scattered(fine, np.repeat(np.arange(cuts[-1], dtype=np.int32), np.diff(starts)))
    parts = fine.map(partial(_contracted, geography.scale, groups), fine.graph.outgoing)
    sums = [fine.map(_summed, array, parts) for array in (vectors, weights)]
    given: list[ShardedArray] = [ShardedArray(cuts, array.parts) for array in (*sums, parts)]
    size = Size(cuts[-1], parts.total)
    graph = replace(fine.graph, size=size)

    def in_one_task(worker: Worker, _: int) -> list[Ref]:
        alone = cut_at(replace(worker, alone=True), graph, (0, size.vertices))
        rows = _rounds(alone, width, rounds, *given).rows(worker, 0, size.vertices)
        return worker.put_all([rows[start:stop] for start, stop in pairwise(cuts)])

    if fine.shards > 1 and 12 * width * size.vertices + 24 * size.edges <= fine.worker.memory:
        found = fine.array_of([(ref, None) for ref in fine.worker.map(in_one_task, [0])[0]])
    else:
        found = _rounds(cut_at(fine.worker, graph, cuts), width, rounds, *given)
    return fine.overwrite(partial(_spread, DETAIL / tightness, found), vectors, parts)


def _contracted(scale: float, groups: ShardedArray, shard: Shard, edges: Csr) -> Reported:
    of_all = groups.rows(shard.worker, 0, shard.cuts[-1])
    own = of_all[shard.start : shard.stop]
    between = HeldLevel(shard.worker, edges).summed(own, of_all, scale, np.float32)
    between = between.slice(own[0], own[-1] + 1)
    loops = LOOPS * (np.bincount(own - own[0], edges.sums * scale) - between.sums).clip(0)
    totals = between.sums + loops
    factors = np.column_stack([divided(1, totals), divided(loops, totals)]).astype(np.float32)
    return Reported(_Communities(between, factors, np.bincount(own - own[0])), len(between.columns))


def _summed(shard: Shard, rows: np.ndarray, part: _Communities) -> np.ndarray:
    members = np.arange(shard.size, dtype=np.int32)
    return product(
        shard.worker, Csr(offsets_of(part.sizes), members, unit_weights(shard.size)), rows
    )


def _rounds(
    sharded: ShardedGraph,
    width: int,
    rounds: int,
    sums: ShardedArray,
    weights: ShardedArray,
    parts: ShardedArray,
) -> ShardedArray:
    weights, edges, factors = (
        sharded.map(lambda _, part: part, weights),  # One task then joins the parts only once.
        sharded.map(lambda _, part: part.edges, parts),
        sharded.map(lambda _, part: part.factors, parts),
    )
    means = Means([edges], sharded.map(lambda _, rows: rows.lengths, edges), factors, halved=True)
    # Means conserve the sum of the vectors times their rows' weights, so each member counts once.
    vectors = rewritten(sharded, lambda rows, factors: rows * factors[:, :1], sums, factors)
    count, entries = sharded.graph.size
    times = int(np.clip(round(EDGES * count / max(entries, 1)), *MEANS))
    for done in range(rounds):
        sharded.worker.progress("Smoothing the communities", done, rounds)
        vectors = whitened(sharded, means.applied(sharded, vectors, width, times), weights)
    return vectors


def _spread(
    length: float, found: ShardedArray, shard: Shard, rows: np.ndarray, part: _Communities
) -> np.ndarray:
    theirs = shard.worker.get(found.parts[shard.index])

    def mixed(own: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return theirs[groups] + stretched(own, length)

    return rewrite(shard.worker, mixed, rows, np.repeat(np.arange(len(theirs)), part.sizes))
