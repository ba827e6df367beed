"""A built graph, as the driver knows it: where its rows are, and how many."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amble.engine import ShardedArray
from amble.identity import Identity

VERTEX_COST = 8  # A vertex's state weighs on a shard about as much as this many edges.


class Size(NamedTuple):
    """Vertices, and stored edges: an undirected edge is stored at both ends."""

    vertices: int
    edges: int


class CutPoint(NamedTuple):
    """A place where a shard may begin: a vertex's number and hash, and the cost before it."""

    vertex: int
    hash: int
    cost: int


@dataclass(frozen=True)
class Graph:
    """Vertices numbered from 0, and their edges in `Csr` rows with float64 weights.

    `vertices` has the columns `key` and `hash`. The two blocks of edges are one and the same
    unless the graph is directed. `counts` says what cleaning found.
    """

    identity: Identity
    directed: bool
    size: Size
    vertices: ShardedArray
    outgoing: ShardedArray
    incoming: ShardedArray
    marks: tuple[CutPoint, ...]
    counts: dict[str, int]
    dropped_hubs: dict[str, int] = field(default_factory=dict)

    @property
    def sides(self) -> list[ShardedArray]:
        """The outgoing edges and, where they are not the same, the incoming ones."""
        return [self.outgoing, self.incoming][: 1 + self.directed]


def marks_within(
    hashes: np.ndarray, degrees: np.ndarray, shards: int
) -> tuple[list[CutPoint], int]:
    """Marks at even steps of cost through one part of the vertices, and the part's whole cost."""
    costs = np.concatenate([[0], np.cumsum(degrees + VERTEX_COST)])
    steps = np.linspace(0, costs[-1], max(64, 8192 // shards), endpoint=False)
    places = np.searchsorted(costs, steps)
    # Vertices that share a hash stay together, so that a hash alone tells the shard.
    places = np.unique(np.searchsorted(hashes, hashes[places[places < len(hashes)]]))
    return [CutPoint(int(at), int(hashes[at]), int(costs[at])) for at in places], int(costs[-1])


def join_marks(
    parts: list[tuple[list[CutPoint], int]], cuts: tuple[int, ...]
) -> tuple[CutPoint, ...]:
    """The marks of consecutive parts, and a last one that ends them."""
    joined, cost = [], 0
    for (marks, total), first in zip(parts, cuts, strict=False):
        joined += [CutPoint(first + mark.vertex, mark.hash, cost + mark.cost) for mark in marks]
        cost += total
    return (*joined, CutPoint(cuts[-1], 2**64 - 1, cost))


def balance(marks: tuple[CutPoint, ...], shards: int) -> list[CutPoint]:
    """The bounds of at most `shards` shards of about equal cost, none of them empty."""
    costs = np.array([mark.cost for mark in marks])
    goals = np.linspace(0, costs[-1], shards + 1)
    nearest = np.rint(np.interp(goals, costs, np.arange(len(marks)))).astype(int)
    return [marks[at] for at in np.unique(nearest)]
