"""The rows that a shard's edges lead to, fetched a batch at a time.

`Matrix.gather` would bring them all at once, and for sparse rows of hundreds of entries that is
most of the graph.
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


class Nearby:
    """Some consecutive `edges`, and the `rows` of items that their columns index.

    `span` is the batch's place among the shard's rows, and `sources` the rows' own numbers. The
    columns of `rows` index `facts`, which is in order of text, so a lower column wins a tie.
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

    def part(self, start: int, stop: int) -> "Nearby":
        """Only some of the rows of `edges`."""
        part, first = copy.copy(self), self.span.start
        part.edges, part.span = self.edges.slice(start, stop), slice(first + start, first + stop)
        return part

    def reweighed(self, edges: np.ndarray, rows: np.ndarray) -> "Nearby":
        near = copy.copy(self)
        near.edges, near.rows = self.edges.reweighed(edges), self.rows.reweighed(rows)
        return near

    def each(self, work: Callable[[int, int], Any]) -> Any:
        """`work(start, stop)` over the rows of `edges`, on threads, joined up."""
        return concatenate(self.worker.spans(work, self.edges.height, _SPAN))


def in_batches(
    worker: Worker, edges: Csr, source: ShardedArray, facts: ShardedArray
) -> Iterator[Nearby]:
    """Batches that each fetch about `BATCH_ENTRIES`, or a single one if all is on one shard."""
    cuts = [0, edges.height]
    if len(source.parts) > 1:
        sources, places = distinct(edges.columns)
        lengths = np.concatenate([part.lengths[at] for part, at in source.holding(worker, sources)])
        if lengths.sum() > BATCH_ENTRIES:
            before = offsets_of(lengths[places])[edges.offsets[:-1]]
            cuts = [*np.unique(before // BATCH_ENTRIES, return_index=True)[1], edges.height]
    for span in pairwise(cuts):
        yield Nearby(worker, edges, slice(*span), source, facts)


def columns_of(items: np.ndarray, facts: pa.Table) -> np.ndarray:
    """Each item's row in `facts`, or -1."""
    return np.array(pc.index_in(items, facts["item"].combine_chunks()).fill_null(-1))


def among(rows: Csr, facts: pa.Table) -> Csr:
    """The entries whose items are in `facts`, with columns that index it."""
    columns = columns_of(rows.columns, facts)
    return rows._replace(columns=columns).where(columns >= 0)


def distinct(
    numbers: np.ndarray, order_of: Callable[[np.ndarray], np.ndarray] = np.argsort
) -> tuple[np.ndarray, np.ndarray]:
    """Like `np.unique` with its inverse, but in the given order and with no sort of the whole."""
    coded = pa.array(numbers).dictionary_encode()
    values = coded.dictionary.to_numpy()
    order = order_of(values)
    return values[order], np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
