"""What two items have in common: their users, and their labels."""

import numba
import numpy as np

from amble.kernels import kernel
from amble.kernels.best import Best, drain
from amble.kernels.lanes import prefetch
from amble.kernels.sparse import Sparse


@kernel
def best_coviews(
    audiences: Sparse,
    visits: Sparse,
    own: np.ndarray,
    window: float,
    min_count: float,
    factors: np.ndarray,
    kept: int,
) -> Best:
    """For each item, the `kept` others that most of its users saw within `window` of it.

    A row of `audiences` has an item's users, each weighed by how many users it stands for. A row
    of `visits` has a user's items, with their times as weights, in order of time. `own` is each
    item's own column. Counts rank as in `best_products`.
    """
    height, times = len(own), visits.weights
    columns, values = np.full((height, kept), -1, np.int32), np.zeros((height, kept), np.float32)
    sums, touched = np.zeros(len(factors)), np.empty(len(factors) + 1, np.int32)
    counted_by = np.full(len(factors), -1, np.int64)
    for row in range(height):
        count = 0
        for edge in range(audiences.offsets[row], audiences.offsets[row + 1]):
            user, weight = audiences.columns[edge], audiences.weights[edge]
            near, stop = visits.offsets[user], visits.offsets[user + 1]
            for visit in range(visits.offsets[user], stop):
                if visits.columns[visit] != own[row]:
                    continue
                while times[near] < times[visit] - window:
                    near += 1
                while near < stop and times[near] <= times[visit] + window:
                    column = np.uint32(visits.columns[near])
                    touched[count] = column
                    count += sums[column] == 0
                    sums[column] += weight * (counted_by[column] != edge)
                    counted_by[column] = edge
                    near += 1
                if near == stop:
                    break
        for column in touched[:count]:
            sums[column] *= (column != own[row]) & (np.rint(sums[column]) >= min_count)
        drain(sums, touched[:count], factors, columns[row], values[row])
    return columns, values


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def overlaps(own: Sparse, others: np.ndarray, rows: Sparse, width: int) -> np.ndarray:
    """For each entry of `own`, its row's dot product with the one of `rows` that `others` names."""
    result, dense = np.empty(len(others), np.float32), np.zeros(width, np.float32)
    for row in range(len(own.offsets) - 1):
        first, stop = own.offsets[row], own.offsets[row + 1]
        for entry in range(first, stop):
            dense[own.columns[entry]] = own.weights[entry]
        for entry in range(first, stop):
            coming, other = others[min(entry + 2, len(others) - 1)], others[entry]
            for at in range(rows.offsets[coming], rows.offsets[coming + 1], 16):
                prefetch(rows.columns, at)
                prefetch(rows.weights, at)
            total = 0.0
            for at in range(np.uint64(rows.offsets[other]), np.uint64(rows.offsets[other + 1])):
                total += np.float64(dense[np.uint32(rows.columns[at])] * rows.weights[at])
            result[entry] = total
        for entry in range(first, stop):
            dense[own.columns[entry]] = 0
    return result
