"""Each vertex's nearest neighbours by cosine similarity.

Each shard indexes its own vectors. It then searches every shard's index in turn, and so holds
only one at a time. A vector of zeros has no neighbours, and is in no list.
"""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from amble.config.friends import NeighborSettings
from amble.embedding.lengths import unit
from amble.engine import Parquet, ShardedArray
from amble.engine.worker import spans_of
from amble.graph import Shard, ShardedGraph, Size
from amble.kernels.csr import Csr, from_padded, offsets_of, stack
from amble.kernels.pairs import dense_dots
from amble.similarity import index, lists

if TYPE_CHECKING:
    import faiss

EXACT_UP_TO = 30_000
_SPARE = 3  # Extra hits, since Faiss may order near ties differently from the published scores.
_PAIRS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class NeighborLists:
    """The lists as a sharded array and as a table, and their recall on a sample."""

    lists: ShardedArray[Csr]
    table: Parquet
    recall: float


def neighbors(
    sharded: ShardedGraph, vectors: ShardedArray, settings: NeighborSettings
) -> NeighborLists:
    found, recall = nearest(sharded, units(sharded, vectors), settings.k, settings.recall)
    ranked = lists.ranked(sharded, found, settings.k, keep=True)
    table = lists.table(sharded, ranked, "neighbor", "similarity")
    return NeighborLists(ShardedArray(ranked.cuts, ranked.parts), table, recall)


def nearest(
    sharded: ShardedGraph, units: ShardedArray, k: int, recall: float
) -> tuple[ShardedArray, float]:
    """Rows of each vertex's `k` nearest others and those that tie, and the measured recall."""
    recall = 1 if sharded.graph.size.vertices <= EXACT_UP_TO else recall
    indexes = sharded.map(partial(index.build, k=k, recall=recall), units)
    found = sharded.map(partial(_search_all, units=units, indexes=indexes, k=k))
    return found, float(np.mean(indexes.reports))


def units(sharded: ShardedGraph, vectors: ShardedArray) -> ShardedArray:
    """Vectors of length 1, or zeros for those that have no direction."""
    return sharded.map(lambda _, rows: np.nan_to_num(unit(rows), copy=False), vectors)


def memory(size: Size, dimensions: int, k: int) -> int:
    """The bytes of five copies of the vectors, two of HNSW's links, and the lists being sorted."""
    return (20 * dimensions + 16 * index.LINKS + 80 * k + 100) * size.vertices


def _search_all(
    shard: Shard, units: ShardedArray[np.ndarray], indexes: ShardedArray[index.ShardIndex], k: int
) -> Csr:
    own, step = shard.rows(units), max(1, _PAIRS_AT_ONCE // (k + _SPARE))
    held: dict[int, Csr] = {}
    for turn, (first, last) in enumerate(pairwise(shard.cuts)):
        serialised, members = indexes.rows(shard.worker, first, last)
        searched, others = index.load(shard, serialised), units.rows(shard.worker, first, last)
        for start, stop in spans_of(shard.size, step):
            found = _search(searched, members, own[start:stop], others, k)
            found = found._replace(columns=found.columns + np.int32(first))
            found = found.where(found.columns != found.owners + shard.start + start)
            held[start] = lists.contenders(found.plus(held[start]) if turn else found, k)
            shard.worker.progress("searching", turn + stop / shard.size, len(shard.cuts) - 1)
    return stack(list(held.values()))


def _search(
    searched: "faiss.Index", members: Csr, queries: np.ndarray, others: np.ndarray, k: int
) -> Csr:
    """The rows of `others` that may be nearest to each query, with their similarities."""
    scores, groups = searched.search(queries, k + 1 + _SPARE)
    groups[~queries.any(axis=1)] = -1
    hits = from_padded(groups, scores)
    # A group is not needed once clearly better ones have supplied the whole list.
    supplied = np.cumsum(np.append(members.lengths, 0)[groups], axis=1)
    last = np.take_along_axis(scores, (supplied <= k).sum(axis=1, keepdims=True).clip(max=k), 1)
    hits = hits.where(hits.weights >= last[hits.owners, 0] - index.ROUNDING)
    rows = members.take(hits.columns)
    owners = hits.owners[rows.owners]
    similarities = dense_dots(queries, owners, others, rows.columns).clip(-1, 1)
    return Csr(offsets_of(np.bincount(owners, minlength=len(queries))), rows.columns, similarities)
