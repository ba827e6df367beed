"""A count of the weak components of a graph that fits in one shard."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from amble.graph.operator import Shard


def component_sizes(shard: Shard) -> tuple[int, int]:
    """How many components there are, and the vertices of the largest."""
    offsets, columns, weights = shard.outgoing
    matrix = csr_array((weights, columns, offsets), shape=(shard.size, shard.size))
    count, members = connected_components(matrix, connection="weak")
    return int(count), int(np.bincount(members).max())
