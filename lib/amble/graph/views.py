"""A shard's edges as the methods for undirected graphs see them."""

import numpy as np

from amble.graph.sharded_graph import Shard
from amble.kernels.csr import Csr


def undirected(shard: Shard) -> Csr:
    """A + Aᵀ for a directed graph, and otherwise the rows as they are."""
    return shard.outgoing.plus(shard.incoming) if shard.graph.directed else shard.outgoing


def simple(shard: Shard) -> Csr:
    """The edges of the simple graph: undirected, with no loops, and with every weight 1."""
    edges = undirected(shard)
    edges = edges.where(edges.columns != edges.owners + shard.start)
    return edges.reweighed(np.ones(len(edges.columns)))
