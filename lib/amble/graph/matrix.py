"""A sparse matrix over the vertices, which multiplies blocks of vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from amble.engine import Block, Worker, concatenate, take
from amble.graph.operator import Operator, Shard
from amble.kernels.lanes import WIDTH
from amble.kernels.products import multiply_dense
from amble.kernels.sparse import Sparse, offsets_of

_VALUES_AT_ONCE = 1 << 21


class Matrix:
    """A block of `Sparse` rows whose columns are vertices.

    On many shards a product is one MapReduce round: map sends each shard the rows that its
    columns name, and reduce sums them over its edges. They arrive in column order, so the sums
    are bit for bit those of one shard.
    """

    def __init__(self, operator: Operator, rows: Block) -> None:
        self.operator, self._rows, self._requests = operator, rows, None
        if operator.shards > 1:
            self._requests = operator.receive(operator.send(_request, rows), _note_requests)
            self._rows = operator.map(_renumber, rows)

    def __matmul__(self, block: Block) -> Block:
        return self.gather(lambda shard, edges, rows: product(shard.worker, edges, rows), block)

    def at_columns(self, block: Block) -> Block:
        """For each entry of the matrix, in order, the block's row at that entry's column."""
        return self.gather(lambda _, edges, rows: take(rows, edges.columns), block)

    def gather(
        self, step: Callable[..., Any], source: Block, *blocks: Block, keep: bool = False
    ) -> Block:
        """A new block from `step(shard, edges, rows, *parts)`.

        `rows` are those of `source` that the shard needs, and the columns of `edges` index them.
        """
        if self._requests is None:
            return self.operator.map(step, self._rows, source, *blocks, keep=keep)
        return self.operator.receive(
            self.operator.send(_answer, self._requests, source),
            lambda shard, parcels, edges, *parts: step(shard, edges, concatenate(parcels), *parts),
            self._rows,
            *blocks,
            keep=keep,
        )


def product(
    worker: Worker, edges: Sparse, rows: np.ndarray, *terms: tuple[float, np.ndarray]
) -> np.ndarray:
    """`edges @ rows` in the type of `rows`, plus each term's factor times its array.

    It runs on the task's threads, and adds the terms while the rows are in the cache.
    """
    table = np.ascontiguousarray(rows[:, None] if rows.ndim == 1 else rows)
    out = np.zeros((edges.height, *rows.shape[1:]), rows.dtype)

    def some(start: int, stop: int) -> None:
        multiply_dense(edges, table, out.reshape(len(out), table.shape[1]), start, stop)
        for factor, term in terms:
            out[start:stop] += factor * term[start:stop]

    cost = max(1, len(edges.columns)) * max(table.shape[1], WIDTH)
    worker.spans(some, edges.height, max(1, edges.height * _VALUES_AT_ONCE // cost))
    return out


def _request(shard: Shard, edges: Sparse) -> list[np.ndarray]:
    needed = np.unique(edges.columns)
    return np.split(needed, np.searchsorted(needed, shard.cuts[1:-1]))


def _note_requests(shard: Shard, parcels: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return offsets_of(list(map(len, parcels))), np.concatenate(parcels) - shard.start


def _renumber(_: Shard, edges: Sparse) -> Sparse:
    return edges._replace(columns=np.unique(edges.columns, return_inverse=True)[1].astype(np.int32))


def _answer(_: Shard, requests: tuple[np.ndarray, np.ndarray], part: Any) -> list[Any]:
    offsets, rows = requests
    return [take(part, wanted) for wanted in np.split(rows, offsets[1:-1])]
