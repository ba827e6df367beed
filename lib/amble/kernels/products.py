"""A sparse matrix times dense or sparse rows. Sums run in column order on any number of threads."""

import numpy as np

from amble.kernels import kernel
from amble.kernels.csr import Csr
from amble.kernels.simd import prefetch

_AHEAD = 12


@kernel
def multiply_dense(matrix: Csr, rows: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    """Add `matrix @ rows` to `out`, on the rows from `start` to `stop`."""
    offsets, columns, weights = matrix
    width, last = rows.shape[1], len(columns) - 1
    for row in range(start, stop):
        for entry in range(offsets[row], offsets[row + 1]):
            coming = np.int64(columns[min(entry + _AHEAD, last)]) * width
            for line in range(0, min(width, 64), 16):
                prefetch(rows, coming + line)
            prefetch(rows, coming + min(width, 64) - 1)  # A row may begin in the middle of a line.
            weight, column = out.dtype.type(weights[entry]), np.uint32(columns[entry])
            for at in range(width):
                out[row, at] += weight * rows[column, at]


@kernel
def multiply_sparse(
    matrix: Csr, rows: Csr, base: Csr, width: int, kept: int, threshold: float
) -> Csr:
    """`base + matrix @ rows`, for entries of at least 0 in `width` columns, as float32.

    A row keeps its `kept` largest entries, the lower column first among equals, and of those
    only the ones that reach `threshold` times its largest.
    """
    height = len(matrix.offsets) - 1
    offsets = np.zeros(height + 1, np.int64)
    columns = np.empty(height * min(kept, width), np.int32)
    weights = np.empty(len(columns), np.float32)
    sums, touched = np.zeros(width, np.float32), np.empty(width + 1, np.int32)
    last_row = np.full(width, -1, np.int32)
    size = 0
    for row in range(height):
        count = 0
        for entry in range(base.offsets[row], base.offsets[row + 1]):
            column = base.columns[entry]
            sums[column], last_row[column], touched[count] = base.weights[entry], row, column
            count += 1
        for edge in range(matrix.offsets[row], matrix.offsets[row + 1]):
            source, weight = matrix.columns[edge], np.float32(matrix.weights[edge])
            for entry in range(rows.offsets[source], rows.offsets[source + 1]):
                column = np.uint32(rows.columns[entry])
                touched[count] = column
                count += last_row[column] != row
                last_row[column] = row
                sums[column] += weight * rows.weights[entry]
        for column in _largest(sums, touched[:count], kept, threshold):
            columns[size], weights[size] = column, sums[column]
            size += 1
        for column in touched[:count]:
            sums[column] = 0
        offsets[row + 1] = size
    return Csr(offsets, columns[:size].copy(), weights[:size].copy())


@kernel
def _largest(sums: np.ndarray, columns: np.ndarray, kept: int, threshold: float) -> np.ndarray:
    """The columns that `multiply_sparse` keeps, in rising order."""
    peak = 0.0
    for column in columns:
        peak = max(peak, sums[column])
    # The bits of a positive float rise with it, so one integer orders by value and then column.
    bits, ranks, count = sums.view(np.int32), np.empty(len(columns), np.int64), 0
    for column in columns:
        ranks[count] = column - (np.int64(bits[column]) << 32)
        count += (sums[column] >= peak * threshold) & (sums[column] > 0)
    ranks = ranks[:count]
    if count > kept:
        ranks = np.partition(ranks, kept)[:kept]
    return np.sort(ranks.astype(np.int32))
