"""Compressed sparse rows, with 64-bit offsets beside 32-bit columns."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amble.kernels import kernel


class Csr(NamedTuple):
    """Row i has `columns[offsets[i]:offsets[i + 1]]`, in rising order, and their `weights`.

    Weights that are all equal may take no memory, as `unit_weights` do. A graph's stored rows may
    also list a column more than once, which stands for the sum of those entries.
    """

    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    @property
    def places(self) -> np.ndarray:
        """Each entry's place in its row, from 0."""
        return np.arange(len(self.columns)) - np.repeat(self.offsets[:-1], self.lengths)

    @property
    def cells(self) -> np.ndarray:
        """The `cells_of` the entries: one sortable number for each (row, column)."""
        return cells_of(self.owners, self.columns)

    @property
    def repeated(self) -> np.ndarray:
        """The entries that have the row and the column of the entry before them."""
        is_repeat = np.zeros(len(self.columns) + 1, bool)
        np.equal(self.columns[1:], self.columns[:-1], is_repeat[1:-1])
        is_repeat[self.offsets] = False
        return np.flatnonzero(is_repeat)

    @property
    def distinct_lengths(self) -> np.ndarray:
        """The number of different columns in each row."""
        return np.diff(self.offsets - np.searchsorted(self.repeated, self.offsets))

    @property
    def peaks(self) -> np.ndarray:
        """Each row's largest weight, and at least 0."""
        peaks = np.zeros(self.height)
        np.maximum.at(peaks, self.owners, self.weights)
        return peaks

    @property
    def sums(self) -> np.ndarray:
        """Each row's total weight, as float64."""
        if is_constant(self.weights):
            return self.lengths * float(self.weights[0])
        return _row_sums(self.offsets, self.weights)

    def reduced(self, operation: np.ufunc, of_none: float = 0) -> np.ndarray:
        """Each row's weights reduced by a function such as `np.minimum`, or `of_none` if empty."""
        found, filled = np.full(self.height, of_none, float), np.flatnonzero(self.lengths)
        found[filled] = operation.reduceat(self.weights, self.offsets[filled])
        return found

    def merged(self) -> "Csr":
        """The same matrix with each column once in a row, and a float64 weight for every entry."""
        repeated, weights = self.repeated, np.require(self.weights, float, ["C", "W"])
        if not len(repeated):
            return self.reweighed(weights)
        sums = np.delete(weights, repeated)
        np.add.at(sums, repeated - np.arange(1, len(repeated) + 1), weights[repeated])
        offsets = self.offsets - np.searchsorted(repeated, self.offsets)
        return Csr(offsets, np.delete(self.columns, repeated), sums)

    def reweighed(self, weights: np.ndarray) -> "Csr":
        return self._replace(weights=weights)

    def scaled(self, factors: np.ndarray) -> "Csr":
        """Each row times its factor."""
        return self.reweighed(self.weights * np.repeat(factors, self.lengths))

    def normalised(self) -> "Csr":
        """Each row divided by its sum."""
        return self.reweighed(self.weights / np.repeat(self.sums, self.lengths))

    def where(self, kept: np.ndarray) -> "Csr":
        """Only the entries where `kept` is true."""
        return Csr(offsets_of(kept)[self.offsets], self.columns[kept], chosen(self.weights, kept))

    def slice(self, start: int, stop: int) -> "Csr":
        first, last = self.offsets[start], self.offsets[stop]
        offsets = self.offsets[start : stop + 1] - first
        return Csr(offsets, self.columns[first:last], self.weights[first:last])

    def take(self, rows: np.ndarray) -> "Csr":
        firsts = self.offsets[:-1][rows]
        offsets = offsets_of(self.offsets[1:][rows] - firsts)
        columns = _runs(self.columns, firsts, offsets)
        if is_constant(self.weights):
            return Csr(offsets, columns, np.broadcast_to(self.weights[0], len(columns)))
        shape = self.weights.shape[1:]  # An entry may have a row of weights.
        width = math.prod(shape)
        weights = _runs(self.weights.reshape(-1), firsts * width, offsets * width)
        return Csr(offsets, columns, weights.reshape(len(columns), *shape))

    def plus(self, other: "Csr") -> "Csr":
        cells = np.concatenate([self.cells, other.cells])
        order = np.argsort(cells, kind="stable")  # It merges two sorted runs in one pass.
        weights = np.concatenate([self.weights, other.weights])
        return from_cells(cells[order], weights[order], self.height, "sum")

    def dense(self, width: int) -> np.ndarray:
        values = np.zeros((self.height, width), self.weights.dtype)
        np.add.at(values, (self.owners, self.columns), self.weights)
        return values


def unit_weights(size: int) -> np.ndarray:
    """A read-only array of ones that holds a single number, here and in the work area."""
    return np.broadcast_to(np.ones(1), size)


def is_constant(values: np.ndarray) -> bool:
    """Whether this array repeats one number in memory, as `unit_weights` does."""
    return values.strides == (0,) and len(values) > 1


def held_values(values: np.ndarray) -> np.ndarray:
    """The values that an array holds in memory, which for a constant one is a single one."""
    return values[:1] if is_constant(values) else values


def compact(values: np.ndarray) -> np.ndarray:
    """The same values, as an array that `is_constant` if they are all equal."""
    if is_constant(values) or len(values) < 2 or values.min() < values.max():
        return values
    return np.broadcast_to(values[0], len(values))


def chosen(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The values where `kept` is true. A constant array stays one."""
    return values[: np.count_nonzero(kept)] if is_constant(values) else values[kept]


def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays end to end. Constant arrays of one value stay one."""
    if any(map(is_constant, parts)) and all(is_constant(p) or len(p) < 2 for p in parts):
        firsts = np.concatenate([part[:1] for part in parts])
        if firsts.min() == firsts.max():
            return np.broadcast_to(firsts[0], sum(map(len, parts)))
    return np.concatenate(parts)


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def cells_of(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One number for each entry, which sorts by row and then by column."""
    return rows.astype(np.int64) << 32 | columns


def stack(parts: Sequence[Csr]) -> Csr:
    return Csr(
        offsets_of(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.columns for part in parts]),
        joined([part.weights for part in parts]),
    )


def from_dense(values: np.ndarray) -> Csr:
    present = values != 0
    columns = np.nonzero(present)[1].astype(np.int32)
    return Csr(offsets_of(present.sum(axis=1)), columns, values[present])


def from_padded(columns: np.ndarray, values: np.ndarray) -> Csr:
    """Rows from two matrices, in which column -1 is a gap."""
    present = columns >= 0
    offsets = offsets_of(present.sum(axis=1))
    return Csr(offsets, columns[present].astype(np.int32), values[present])


def from_entries(
    rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, height: int, repeats: str = "sum"
) -> Csr:
    """Sort entries into rows, and combine those of one cell as `repeats` says."""
    cells, weights = sorted_cells(cells_of(rows, columns), weights)
    edges = from_cells(cells, weights, height, repeats)
    return edges.reweighed(np.require(edges.weights, requirements=["C", "W"]))


def sorted_cells(cells: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Entries in order of cell and then of weight, so that no order of input changes a sum.

    `cells` is used up.
    """
    if is_constant(compact(weights)):
        cells.sort()
        return cells, weights
    order = np.argsort(cells)
    cells, weights = cells[order], weights[order]
    is_tied = np.zeros(len(cells) + 1, bool)
    is_tied[1:-1] = cells[1:] == cells[:-1]
    tied = np.flatnonzero(is_tied[1:] | is_tied[:-1])
    weights[tied] = weights[tied[np.lexsort((weights[tied], cells[tied]))]]
    return cells, weights


def combined(cells: np.ndarray, weights: np.ndarray, repeats: str) -> tuple[np.ndarray, np.ndarray]:
    """Sorted entries with each cell once. `repeats` is `sum`, `mean`, `max` or `min`."""
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    if len(starts) == len(cells) or (repeats in ("max", "min") and is_constant(weights)):
        return cells if len(starts) == len(cells) else cells[starts], weights[: len(starts)]
    weights = {"max": np.maximum, "min": np.minimum}.get(repeats, np.add).reduceat(weights, starts)
    if repeats == "mean":
        weights /= np.diff(starts, append=len(cells))
    return cells[starts], weights


def from_cells(cells: np.ndarray, weights: np.ndarray, height: int, repeats: str | None) -> Csr:
    """Rows from sorted entries. With no rule for `repeats`, they all stay."""
    if repeats:
        cells, weights = combined(cells, weights, repeats)
    offsets = np.searchsorted(cells, np.arange(height + 1, dtype=np.int64) << 32)
    return Csr(offsets, cells.astype(np.int32), weights)


@kernel
def _row_sums(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(offsets) - 1)
    for row in range(len(sums)):
        for entry in range(offsets[row], offsets[row + 1]):
            sums[row] += weights[entry]
    return sums


@kernel
def _runs(values: np.ndarray, firsts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Stretches of `values` end to end, without an index for every entry."""
    joined = np.empty(offsets[-1], values.dtype)
    for run, first in enumerate(firsts):
        shift = np.uint64(first - offsets[run])
        for at in range(np.uint64(offsets[run]), np.uint64(offsets[run + 1])):
            joined[at] = values[at + shift]
    return joined
