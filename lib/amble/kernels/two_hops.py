"""The product with the common-neighbour matrix, in time linear in the edges."""

import numpy as np

from amble.kernels import kernel
from amble.kernels.csr import Csr


@kernel
def two_hops(edges: Csr, rows: np.ndarray) -> np.ndarray:
    """(A² − diag(A²) + A) @ rows, for a symmetric 0/1 matrix.

    Each middle vertex gives a neighbour its own row, the rows of the neighbours before that one,
    and those after it. Subtracting the neighbour's own row from a total would lose all precision
    where one row is far larger than the others.
    """
    offsets, columns, _ = edges
    height, width = rows.shape
    sums, running = np.zeros((height, width)), np.empty(width)
    for middle in range(height):
        first, last = offsets[middle], offsets[middle + 1] - 1
        for backward in range(2):
            for at in range(width):
                running[at] = 0 if backward else rows[middle, at]
            for place in range(last + 1 - first):
                neighbor = np.uint32(columns[last - place if backward else first + place])
                for at in range(width):
                    sums[neighbor, at] += running[at]
                    running[at] += rows[neighbor, at]
    return sums
