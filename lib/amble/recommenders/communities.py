"""Groups of vertices, each named by one of its members: finding them, and scoring them."""

from functools import partial

import numpy as np

from amble.engine import Block, concatenate, deal
from amble.graph import Operator, Reported, Shard
from amble.kernels.sparse import Sparse

Parcel = tuple[np.ndarray, np.ndarray]


def components(operator: Operator, links: Block, roots: Block | None = None) -> Block:
    """The lowest vertex that `links` connect each one with, in either direction.

    In a round, each link hooks the higher of its ends' roots to the lower, and each vertex moves
    on to its root's root (Shiloach, Vishkin 1982). `roots` is a result for fewer links.
    """
    roots = roots or operator.map(lambda shard: np.arange(shard.start, shard.stop, dtype=np.int32))
    while True:
        mail = operator.send(partial(_hooks, roots=roots), links)
        roots = operator.receive(mail, partial(_hooked, roots=roots))
        if not any(roots.reports):
            return roots


def modularity(operator: Operator, edges: Block, roots: Block) -> float:
    """Σ e_c − a_c² (Newman, Girvan 2004), where a vertex with root -1 is a group of its own.

    e_c is the share of the edges that lie within group c, and a_c its share of their ends.
    """

    def groups(shard: Shard, roots: np.ndarray) -> np.ndarray:
        return np.where(roots < 0, np.arange(shard.start, shard.stop), roots)

    def degrees(shard: Shard, edges: Sparse, groups: np.ndarray) -> list[Parcel]:
        return _parcels(shard, groups, edges.lengths, np.add)

    def sums(shard: Shard, parcels: list[Parcel], edges: Sparse) -> Reported:
        members, degrees = concatenate(parcels)
        ends = np.bincount(members - shard.start, degrees)
        inside = shard.rows(grouped)[edges.owners] == grouped.take(shard.worker, edges.columns)
        return Reported(None, np.array([len(inside), inside.sum(), ends @ ends]))

    grouped = operator.map(groups, roots)
    mail = operator.send(degrees, edges, grouped)
    ends, inside, squares = np.sum(operator.receive(mail, sums, edges).reports, axis=0)
    return float(inside / ends - squares / ends**2) if ends else 0.0


def _hooks(shard: Shard, links: Sparse, roots: Block) -> list[Parcel]:
    starts, ends = shard.rows(roots)[links.owners], roots.take(shard.worker, links.columns)
    apart = starts != ends
    higher, lower = np.maximum(starts, ends)[apart], np.minimum(starts, ends)[apart]
    return _parcels(shard, higher, lower, np.minimum)


def _hooked(shard: Shard, parcels: list[Parcel], roots: Block) -> Reported:
    higher, lower = concatenate(parcels)
    moved = roots.take(shard.worker, shard.rows(roots))
    np.minimum.at(moved, higher - shard.start, lower)
    return Reported(moved, len(higher))


def _parcels(
    shard: Shard, roots: np.ndarray, values: np.ndarray, combine: np.ufunc
) -> list[Parcel]:
    """One value for each root, so that a giant group does not swamp the shard that holds it."""
    order = np.argsort(roots)
    roots, starts = np.unique(roots[order], return_index=True)
    parcel = roots, combine.reduceat(values[order], starts)
    return deal(parcel, roots, shard.cuts)
