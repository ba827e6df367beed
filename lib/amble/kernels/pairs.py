"""Dot products of chosen pairs of rows, `left[starts[i]] · right[ends[i]]`, and top-k cut-offs."""

import numpy as np

from amble.kernels import inlined, kernel
from amble.kernels.csr import Csr

_LOPSIDED = 8


@kernel
def dense_dots(
    left: np.ndarray, starts: np.ndarray, right: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Each pair's dot product as float32. Unlike with BLAS, its position cannot change it."""
    dots = np.empty(len(starts), np.float32)
    for pair in range(len(starts)):
        dots[pair] = _dot(left[starts[pair]], right[ends[pair]])
    return dots


@inlined
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    """A dot product in four running sums, which the CPU can add to in parallel."""
    a = b = c = d = 0.0
    whole = len(left) // 4 * 4
    for step in range(whole // 4):
        a += left[4 * step] * right[4 * step]
        b += left[4 * step + 1] * right[4 * step + 1]
        c += left[4 * step + 2] * right[4 * step + 2]
        d += left[4 * step + 3] * right[4 * step + 3]
    for at in range(whole, len(left)):
        a += left[at] * right[at]
    return (a + b) + (c + d)


@kernel
def sparse_dots(
    left: Csr, starts: np.ndarray, right: Csr, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's dot product, and how many columns it shares.

    A pair costs about the length of its shorter row, so a hub is cheap to compare with a leaf.
    """
    dots, counts = np.empty(len(starts), np.float32), np.empty(len(starts), np.int32)
    for pair in range(len(starts)):
        start, end = starts[pair], ends[pair]
        one = left.offsets[start], left.offsets[start + 1]
        other = right.offsets[end], right.offsets[end + 1]
        if (one[1] - one[0]) * _LOPSIDED < other[1] - other[0]:
            dots[pair], counts[pair] = _look_up(left, one, right, other)
        elif (other[1] - other[0]) * _LOPSIDED < one[1] - one[0]:
            dots[pair], counts[pair] = _look_up(right, other, left, one)
        else:
            dots[pair], counts[pair] = _merge(left, one, right, other)
    return dots, counts


@inlined
def _merge(
    left: Csr, one: tuple[int, int], right: Csr, other: tuple[int, int]
) -> tuple[float, int]:
    """The dot product and shared columns of two rows of similar length, by walking both."""
    here, there, dot, count = one[0], other[0], 0.0, 0
    while here < one[1] and there < other[1]:
        ours, theirs = left.columns[np.uint64(here)], right.columns[np.uint64(there)]
        dot += (ours == theirs) * left.weights[np.uint64(here)] * right.weights[np.uint64(there)]
        count += ours == theirs
        here += ours <= theirs
        there += ours >= theirs
    return dot, count


@inlined
def _look_up(
    short: Csr, one: tuple[int, int], long: Csr, other: tuple[int, int]
) -> tuple[float, int]:
    """The same for a short row and a long one, by binary search in the long one."""
    dot, count = 0.0, 0
    for here in range(one[0], one[1]):
        column, there, size = short.columns[here], other[0], other[1] - other[0]
        while size > 1:
            half = size >> 1
            there += half * (long.columns[np.uint64(there + half)] <= column)
            size -= half
        found = long.columns[there] == column
        dot += found * short.weights[here] * long.weights[there]
        count += found
    return dot, count


@kernel
def floors(rows: Csr, k: int) -> np.ndarray:
    """Each row's `k`th largest weight, or -∞ if it has fewer."""
    found = np.full(len(rows.offsets) - 1, -np.inf)
    for row in range(len(found)):
        weights = rows.weights[rows.offsets[row] : rows.offsets[row + 1]]
        if len(weights) >= k:
            found[row] = np.sort(weights)[len(weights) - k]
    return found
