"""The weak components of a graph that fits in one shard."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from amble.kernels.sparse import Sparse


def components_of(edges: Sparse) -> np.ndarray:
    """Each vertex's component, numbered from 0."""
    matrix = csr_array((edges.weights, edges.columns, edges.offsets), (edges.height,) * 2)
    return connected_components(matrix, directed=False)[1]
