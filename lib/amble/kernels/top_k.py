"""The largest entries of a sparse product, found one row at a time and never held whole.

Sums are float64 and then rounded to float32, so that equal sums tie in whatever order they ran.
A result is (columns, sums), each rows × kept, best first, with column -1 where a row runs out.
"""

import numpy as np

from amble.kernels import inlined, kernel
from amble.kernels.csr import Csr

TopK = tuple[np.ndarray, np.ndarray]
_LAST = 2**31 - 1


@kernel
def best_products(edges: Csr, rows: Csr, barred: Csr, factors: np.ndarray, kept: int) -> TopK:
    """The `kept` largest entries in each row of `edges @ rows`, for weights of at least 0.

    Entries rank by their sum times their column's factor, and then by the lower column. Those that
    are `barred`, or that come to 0, are left out.
    """
    height = len(edges.offsets) - 1
    columns, values = np.full((height, kept), -1, np.int32), np.zeros((height, kept), np.float32)
    sums, touched = np.zeros(len(factors)), np.empty(len(factors) + 1, np.int32)
    for row in range(height):
        count = 0
        for edge in range(edges.offsets[row], edges.offsets[row + 1]):
            source, weight = edges.columns[edge], np.float64(edges.weights[edge])
            for entry in range(rows.offsets[source], rows.offsets[source + 1]):
                at = np.uint64(entry)
                column, flow = np.uint32(rows.columns[at]), weight * rows.weights[at]
                touched[np.uint64(count)] = column
                count += (sums[column] == 0) & (flow > 0)
                sums[column] += flow
        for entry in range(barred.offsets[row], barred.offsets[row + 1]):
            sums[barred.columns[entry]] = 0
        drain(sums, touched[:count], factors, columns[row], values[row])
    return columns, values


@kernel
def drain(
    sums: np.ndarray,
    touched: np.ndarray,
    factors: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Move the best of the `touched` sums to `columns` and `values`, and zero them all."""
    kept = len(columns)
    keys, count, floor = np.empty(2 * kept + 32, np.int64), 0, np.int64(_LAST)
    for column in touched:
        key = _key(sums[np.uint32(column)], factors[np.uint32(column)], column)
        keys[count] = key
        count += key > floor
        if count == len(keys):
            floor, count = _select(keys, count, kept), kept
    if count > kept:
        _select(keys, count, kept)
        count = kept
    for place, key in enumerate(np.sort(keys[:count])[::-1]):
        columns[place] = _LAST - (key & _LAST)
        values[place] = sums[columns[place]]
    for column in touched:
        sums[np.uint32(column)] = 0


@kernel
def best_sources(
    edges: Csr, rows: Csr, lists: np.ndarray, ties: np.ndarray, width: int, kept: int
) -> np.ndarray:
    """For each column in `lists`, the `kept` rows that gave it most in `edges @ rows`, or -1.

    A row is named by its entry in `ties`, and the lower one wins a tie.
    """
    keys = np.full((lists.shape[0], lists.shape[1], kept), _LAST, np.int64)
    slots = np.full(width + 1, -1, np.int16)  # The last one takes the gaps' -1.
    for row in range(len(lists)):
        for slot, column in enumerate(lists[row]):
            slots[column] = slot
        for edge in range(edges.offsets[row], edges.offsets[row + 1]):
            source = edges.columns[edge]
            for entry in range(rows.offsets[source], rows.offsets[source + 1]):
                slot = slots[np.uint32(rows.columns[np.uint64(entry)])]
                if slot >= 0:
                    key = _key(rows.weights[entry], edges.weights[edge], ties[source])
                    for place in range(kept):
                        held = keys[row, slot, place]
                        keys[row, slot, place], key = max(held, key), min(held, key)
        for column in lists[row]:
            slots[column] = -1
    return np.where(keys > _LAST, _LAST - (keys & _LAST), -1).astype(np.int32)


@inlined
def _key(value: float, factor: float, column: int) -> np.int64:
    """An integer that sorts by score and then by lower column, as a float's bits rise with it."""
    score = np.float32(np.float32(value) * np.float32(factor))
    return np.int64(score.view(np.int32)) << 32 | (_LAST - column)


@inlined
def _select(keys: np.ndarray, count: int, kept: int) -> np.int64:
    """Bring the `kept` largest of `count` distinct keys to the front, and return their least."""
    start, last = 0, count - 1
    while start < last:
        middle = (start + last) // 2
        pivot, keys[middle] = keys[middle], keys[last]
        larger = start
        for at in range(start, last):  # It swaps every time, as a branch would mispredict.
            key = keys[at]
            keys[at], keys[larger] = keys[larger], key
            larger += key > pivot
        keys[last], keys[larger] = keys[larger], pivot
        if larger >= kept - 1:
            last = larger - 1
        if larger <= kept - 1:
            start = larger + 1
    return keys[kept - 1]
