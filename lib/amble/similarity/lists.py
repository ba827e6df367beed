"""Ranked lists of vertices, from a sharded array of `Csr` rows whose weights are scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from amble import identity
from amble.engine import Parquet, ShardedArray
from amble.engine.worker import spans_of
from amble.graph import Matrix, Shard, ShardedGraph
from amble.kernels.csr import Csr, offsets_of
from amble.kernels.pairs import floors

_VERTICES_AT_ONCE = 1 << 16


def ranked(sharded: ShardedGraph, scores: ShardedArray, k: int, keep: bool = False) -> ShardedArray:
    """Each row's `k` best entries, best first. Ties break by the id's text."""

    def cut(shard: Shard, named: Csr, vertices: pa.Table, rows: Csr) -> Csr:
        return best(rows, k, text_ranks(shard, vertices)[named.columns])

    return Matrix(sharded, scores).gather(cut, sharded.graph.vertices, scores, keep=keep)


def best(rows: Csr, k: int, ties: np.ndarray) -> Csr:
    """Each row's `k` largest entries, in falling order and then by each entry's `ties`."""
    order = np.lexsort((ties, -rows.weights, rows.owners))[rows.places < k]
    return Csr(offsets_of(rows.lengths.clip(max=k)), rows.columns[order], rows.weights[order])


def contenders(rows: Csr, k: int) -> Csr:
    """The entries that may be among their row's `k` best, however ties break."""
    return rows.where(rows.weights >= np.repeat(floors(rows, k), rows.lengths))


def is_in(rows: Csr, others: Csr) -> np.ndarray:
    """Whether each entry is in the same row of `others` too."""
    cells, known = rows.cells, np.append(np.sort(others.cells), np.iinfo(np.int64).max)
    return known[np.searchsorted(known, cells)] == cells


def text_ranks(shard: Shard, vertices: pa.Table) -> np.ndarray:
    """Each vertex's place in the order that breaks ties."""
    texts = identity.text(shard.graph.identity.ids(vertices["key"]))
    return np.argsort(identity.text_order(texts)).astype(np.int32)


def table(
    sharded: ShardedGraph, lists: ShardedArray, other: str, score: str, **more: ShardedArray
) -> Parquet:
    """The lists as a table of `id`, `<other>_id`, `rank` and a column named by `score`.

    Each array in `more` adds a column, and has a value for each entry.
    """
    keys = Matrix(sharded, lists).at_columns(sharded.graph.vertices)
    rows = partial(_rows, other=other, names=[score, *more])
    return sharded.write(rows, lists, keys, *more.values())


def _rows(
    shard: Shard, lists: Csr, ends: pa.Table, *more: np.ndarray, other: str, names: list[str]
) -> Iterator[pa.Table]:
    naming, keys = shard.graph.identity, shard.keys
    owners, ranks = lists.owners, (lists.places + 1).astype(np.int32)
    values = dict(zip(names, [lists.weights.astype(float), *more], strict=True))
    for start, stop in spans_of(shard.size, _VERTICES_AT_ONCE):
        span = slice(lists.offsets[start], lists.offsets[stop])
        own, others = keys.take(owners[span]), ends["key"][span]
        yield pa.table(
            {"id": naming.ids(own), f"{other}_id": naming.ids(others), "rank": ranks[span]}
            | {name: column[span] for name, column in values.items()}
            | naming.types(own)
            | naming.types(others, f"{other}_")
        )
