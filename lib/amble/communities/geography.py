"""Quick, rough communities within communities, which give products their order and shards borders.

This is one pass of Louvain (Blondel et al. 2008), with few sweeps on each level. It costs about as
much as three products with 128 columns. On the first level, a vertex's turns follow from its id, so
a change to the graph changes only the communities near it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from amble.communities.levels import VERTEX_BYTES, Costs, Level, level_of
from amble.communities.moves import alone, grouping_of, numbered, take_turns, whole_degrees
from amble.graph import Shard, ShardedGraph
from amble.graph.graph import VERTEX_COST
from amble.graph.order import Order
from amble.graph.views import symmetric
from amble.kernels.csr import offsets_of
from amble.kernels.grouping.leiden import BATCHES, members_of
from amble.kernels.simd import WIDTH

_SWEEPS = 2
# A community holds at most about 1 / resolution of the edges, so there are enough to fill the
# dimensions of a vector.
_RESOLUTION = 128
LOOSE = 0.15
"""Communities that hold less of the weight are not worth using. Chance gives about 1.5 / degree."""
_CACHED = 1 << 15  # The rows of so few vertices stay in the cache, in any order.
ORDER_BYTES = 24
"""The most that a stored edge takes while the order is found and the graph is copied into it."""


class Geography(NamedTuple):
    """A graph's vertices in the `order` of their communities, on all levels.

    Each community of the first level is a run of vertices within one shard. `starts` has where they
    begin, and then the end. `coverage` is about the share of the weight that they hold. If it is
    under `LOOSE`, the order is the old one, and there are no `starts`. `scale` is that of
    `whole_degrees`.
    """

    order: Order
    starts: np.ndarray | None
    coverage: float
    scale: float


def ordered(sharded: ShardedGraph, columns: int, room: int) -> Order:
    """The order for a long chain of products with so many `columns`.

    One process keeps the graph's own order unless another would pay, and fit in `room` bytes. A
    whole chain on rows of one cache line costs about as much as the search.
    """
    vertices, edges = sharded.graph.size
    fits = ORDER_BYTES * edges + VERTEX_BYTES * vertices <= room
    if sharded.shards == 1 and not (vertices > _CACHED and columns > WIDTH and fits):
        return Order(sharded, sharded)
    return geography(sharded).order


def geography(sharded: ShardedGraph) -> Geography:
    """Edges count in both directions. The communities are the same on any number of shards."""
    turns, costs = map(np.concatenate, zip(*sharded.collect(_turns_and_costs), strict=True))
    level = level_of(sharded, symmetric(sharded).graph.outgoing, sharded.worker.memory)
    search = partial(_first_level, turns=turns)
    groups, coverage, scale = level.in_one_task(search) if level.is_small else search(level)
    if coverage < LOOSE:
        return Geography(Order(sharded, sharded), None, coverage, scale)
    starts, vertices = members_of(groups, int(groups.max()) + 1)
    before = offsets_of(costs[vertices])[starts]
    goals = np.linspace(0, before[-1], sharded.shards + 1)
    cuts = np.unique(starts[np.searchsorted(before, goals)]).tolist()
    return Geography(Order.of(sharded, vertices, cuts), starts, coverage, scale)


def _turns_and_costs(shard: Shard) -> tuple[np.ndarray, np.ndarray]:
    lengths = sum(shard.rows(side).lengths for side in shard.graph.sides)
    return shard.hashes.astype(np.uint8), np.asarray(VERTEX_COST + lengths, np.int32)


def _first_level(level: Level, turns: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Each vertex's community, numbered in their order; their coverage; and the scale."""
    degrees, scale = whole_degrees(level)
    groups, coverage = _communities(level, degrees, turns, scale, _RESOLUTION)
    if coverage < LOOSE:
        return groups[:0], coverage, scale
    return _places_of(level, groups, degrees, scale)[groups], coverage, scale


def _places_of(level: Level, groups: np.ndarray, degrees: np.ndarray, scale: float) -> np.ndarray:
    """A place for each of a level's `groups`, beside the others of its community one level up."""
    coarse = level.contracted(groups, scale)
    search = partial(_places, degrees=np.bincount(groups, degrees))
    return coarse.in_one_task(search) if coarse.is_small else search(coarse)


def _places(level: Level, degrees: np.ndarray) -> np.ndarray:
    turns = np.random.default_rng(0).integers(256, size=len(degrees), dtype=np.uint8)
    groups, coverage = _communities(level, degrees, turns, 1.0, 1)
    if coverage >= LOOSE / 3:  # These levels are smaller, so less repays them.
        groups = _places_of(level, groups, degrees, 1.0)[groups]
    places = np.empty_like(groups)
    places[members_of(groups, len(groups))[1]] = alone(degrees)
    return places


def _communities(
    level: Level, degrees: np.ndarray, turns: np.ndarray, scale: float, resolution: float
) -> tuple[np.ndarray, float]:
    """The groups after `_SWEEPS` from single vertices, and the share of the weight within them.

    `turns` has a random byte for each vertex, whose digits give its batch in each sweep.
    """
    total, is_waiting = float(degrees.sum()) or 1.0, degrees > 0
    grouping = grouping_of(alone(degrees), degrees)
    batches = (
        np.flatnonzero(is_waiting & (turns // BATCHES**sweep % BATCHES == batch)).astype(np.int32)
        for sweep in range(_SWEEPS)
        for batch in range(BATCHES)
    )
    worth = take_turns(level, batches, grouping, Costs(scale, resolution / total, 0.0), is_waiting)
    expected = np.square(grouping.totals / total).sum() - np.square(degrees / total).sum()
    return numbered(grouping.groups), float(2 * worth / total + resolution * expected)
