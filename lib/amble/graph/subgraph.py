"""The part of a graph that some of its vertices span."""

from dataclasses import replace

import numpy as np

from amble.engine import ShardedArray
from amble.graph.building import summary, tally
from amble.graph.graph import Graph, join_marks, marks_within
from amble.graph.matrix import Matrix
from amble.graph.sharded_graph import Shard, ShardedGraph
from amble.kernels.csr import Csr, offsets_of


def subgraph(sharded: ShardedGraph, kept: ShardedArray, reason: str) -> Graph:
    """Keep the vertices that are marked, and count the others as `dropped_by_<reason>`."""
    graph, shards = sharded.graph, sharded.shards
    cuts = tuple(offsets_of(sharded.collect(lambda _, kept: int(kept.sum()), kept)).tolist())
    numbers = sharded.map(
        lambda shard, kept: np.where(kept, np.cumsum(kept) - 1 + cuts[shard.index], -1), kept
    )
    sides = [Matrix(sharded, block).gather(_renumber, numbers, kept) for block in graph.sides]

    def store(shard: Shard, kept: np.ndarray, *sides: Csr) -> tuple:
        vertices = shard.vertices.filter(kept)
        degrees = np.sum([side.lengths for side in sides], axis=0)
        return (
            [shard.worker.put(part, keep=True) for part in (vertices, *sides)],
            marks_within(vertices["hash"].to_numpy(), degrees, shards),
            tally(sides, cuts[shard.index]),
        )

    parts, marks, tallies = zip(*sharded.collect(store, kept, *sides), strict=True)
    size, counts = summary(tallies, cuts[-1], graph.directed)
    vertices, outgoing, incoming = (
        ShardedArray(cuts, tuple(p[at] for p in parts)) for at in (0, 1, -1)
    )
    return replace(
        graph,
        size=size,
        vertices=vertices,
        outgoing=outgoing,
        incoming=incoming,
        marks=join_marks(list(marks), cuts),
        counts=graph.counts | counts | {f"dropped_by_{reason}": graph.size.vertices - cuts[-1]},
    )


def _renumber(_: Shard, edges: Csr, numbers: np.ndarray, kept: np.ndarray) -> Csr:
    edges = edges._replace(columns=numbers[edges.columns].astype(np.int32))
    return edges.where(edges.columns >= 0).take(np.flatnonzero(kept))
