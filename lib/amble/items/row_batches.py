"""Fetch the rows that a shard's edges lead to, a batch at a time.

`Matrix.gather` would fetch them all at once. With hundreds of entries in each row, that is most of
the graph.
"""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.engine import ShardedArray, Worker, concatenate
from amble.kernels.csr import Csr, offsets_of, stack

BATCH_ENTRIES = 1 << 22
_SPAN = 1024


class RowBatch:
    """Some consecutive rows of a shard's `edges`, and the fetched `rows` that they lead to.

    `span` says which of the shard's rows these are. The columns of `edges` index `rows`, whose
    numbers in the whole array are in `sources`. The columns of `rows` are items, and index `facts`.
    That table is in the order that breaks ties, so the lower column wins.
    """

    def __init__(
        self, worker: Worker, edges: Csr, span: slice, source: ShardedArray, facts: ShardedArray
    ) -> None:
        self.worker, self.span = worker, span
        edges = edges.slice(span.start, span.stop)
        self.sources, places = distinct(edges.columns)
        self.edges = edges._replace(columns=places)
        rows = stack([part.take(at) for part, at in source.holding(worker, self.sources)])
        labels, places = distinct(
            rows.columns, lambda labels: identity.text_order(facts.take(worker, labels)["key"])
        )
        self.rows, self.facts = rows._replace(columns=places), facts.take(worker, labels)
        self.width = len(labels)

    @cached_property
    def popularity(self) -> np.ndarray:
        return self.facts["popularity"].to_numpy()

    def columns(self, items: np.ndarray) -> np.ndarray:
        return columns_of(items, self.facts)

    def items(self, columns: np.ndarray) -> np.ndarray:
        """The item in each column; -1 stays -1."""
        return np.append(self.facts["item"].to_numpy(), np.int32(-1))[columns]

    def part(self, start: int, stop: int) -> "RowBatch":
        """Only some of the rows of `edges`."""
        part, first = copy.copy(self), self.span.start
        part.edges, part.span = self.edges.slice(start, stop), slice(first + start, first + stop)
        return part

    def reweighed(self, edges: np.ndarray, rows: np.ndarray) -> "RowBatch":
        batch = copy.copy(self)
        batch.edges, batch.rows = self.edges.reweighed(edges), self.rows.reweighed(rows)
        return batch

    def each(self, work: Callable[[int, int], Any]) -> Any:
        """Run `work(start, stop)` over the rows of `edges` on threads, and join the results."""
        return concatenate(self.worker.spans(work, self.edges.height, _SPAN))


def in_batches(
    worker: Worker, edges: Csr, source: ShardedArray, facts: ShardedArray
) -> Iterator[RowBatch]:
    """Yield batches that each fetch about `BATCH_ENTRIES`, or one batch if there is one shard."""
    cuts = [0, edges.height]
    if len(source.parts) > 1:
        sources, places = distinct(edges.columns)
        lengths = np.concatenate([part.lengths[at] for part, at in source.holding(worker, sources)])
        if lengths.sum() > BATCH_ENTRIES:
            before = offsets_of(lengths[places])[edges.offsets[:-1]]
            cuts = [*np.unique(before // BATCH_ENTRIES, return_index=True)[1], edges.height]
    for span in pairwise(cuts):
        yield RowBatch(worker, edges, slice(*span), source, facts)


def columns_of(items: np.ndarray, facts: pa.Table) -> np.ndarray:
    """Each item's row in `facts`, or -1."""
    return np.array(pc.index_in(items, facts["item"].combine_chunks()).fill_null(-1))


def restricted_to(rows: Csr, facts: pa.Table) -> Csr:
    """The entries whose items are in `facts`, with columns that index it."""
    columns = columns_of(rows.columns, facts)
    return rows._replace(columns=columns).where(columns >= 0)


def distinct(
    numbers: np.ndarray, order_of: Callable[[np.ndarray], np.ndarray] = np.argsort
) -> tuple[np.ndarray, np.ndarray]:
    """Like `np.unique` with its inverse, but in `order_of`, and sorting only distinct values."""
    coded = pa.array(numbers).dictionary_encode()
    values = coded.dictionary.to_numpy()
    order = order_of(values)
    return values[order], np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
