"""Counting the users that two items share."""

import numpy as np

from amble.kernels import kernel
from amble.kernels.csr import Csr
from amble.kernels.top_k import TopK, drain


@kernel
def best_coviews(
    audiences: Csr,
    visits: Csr,
    own: np.ndarray,
    window: float,
    min_count: float,
    factors: np.ndarray,
    kept: int,
) -> TopK:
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
