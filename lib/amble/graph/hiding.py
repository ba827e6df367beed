"""A graph with some of its edges hidden, for learning or testing what predicts them."""

from dataclasses import replace

import numpy as np

from amble.graph.building import summary, tally
from amble.graph.graph import Graph
from amble.graph.matrix import Matrix
from amble.graph.sharded_graph import Shard, ShardedGraph
from amble.kernels.csr import Csr
from amble.kernels.draws import uniform


def pair_draws(shard: Shard, edges: Csr, ends: np.ndarray, seed: int, purpose: int) -> np.ndarray:
    """A draw for each edge, the same from both its ends. `ends` has the columns' hashes."""
    return uniform(shard.hashes[edges.owners] + ends, seed, purpose, 1)[:, 0]


def hide_edges(sharded: ShardedGraph, share: float, seed: int, purpose: int) -> Graph:
    """Every vertex stays, with its number. Both directions of a pair go together."""

    def visible(shard: Shard, edges: Csr, ends: np.ndarray) -> Csr:
        return edges.where(pair_draws(shard, edges, ends, seed, purpose) >= share)

    graph, hashes = sharded.graph, sharded.map(lambda shard: shard.hashes)
    sides = [
        sharded.map(visible, block, Matrix(sharded, block).at_columns(hashes), keep=True)
        for block in graph.sides
    ]
    tallies = sharded.collect(lambda shard, *sides: tally(sides, shard.start), *sides)
    size, counts = summary(tallies, graph.size.vertices, graph.directed)
    return replace(
        graph, size=size, outgoing=sides[0], incoming=sides[-1], counts=graph.counts | counts
    )
