"""A graph with some of its edges hidden, for learning or testing what predicts them."""

from dataclasses import replace

import numpy as np

from amble.graph.building import summary, tally
from amble.graph.graph import Graph
from amble.graph.matrix import Matrix
from amble.graph.operator import Operator, Shard
from amble.kernels.draws import uniform
from amble.kernels.sparse import Sparse


def pair_draws(
    shard: Shard, edges: Sparse, ends: np.ndarray, seed: int, purpose: int
) -> np.ndarray:
    """A draw for each edge, the same from both its ends. `ends` has the columns' hashes."""
    return uniform(shard.hashes[edges.owners] + ends, seed, purpose, 1)[:, 0]


def hide_edges(operator: Operator, share: float, seed: int, purpose: int) -> Graph:
    """Every vertex stays, with its number. Both directions of a pair go together."""

    def visible(shard: Shard, edges: Sparse, ends: np.ndarray) -> Sparse:
        return edges.where(pair_draws(shard, edges, ends, seed, purpose) >= share)

    graph, hashes = operator.graph, operator.map(lambda shard: shard.hashes)
    sides = [
        operator.map(visible, block, Matrix(operator, block).at_columns(hashes), keep=True)
        for block in graph.sides
    ]
    tallies = operator.collect(lambda shard, *sides: tally(sides, shard.start), *sides)
    size, counts = summary(tallies, graph.size.vertices, graph.directed)
    return replace(
        graph, size=size, outgoing=sides[0], incoming=sides[-1], counts=graph.counts | counts
    )
