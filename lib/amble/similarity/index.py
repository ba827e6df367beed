"""An index of one shard's vectors, by Faiss: exact, or HNSW (Malkov, Yashunin 2018).

Equal vectors are indexed once. Many copies would trap the search, and ties would break by chance.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from amble.graph import Reported, Shard
from amble.kernels.csr import Csr, offsets_of
from amble.similarity.lists import text_ranks

if TYPE_CHECKING:  # It is slow to load, so only the functions that use it import it.
    import faiss

LINKS = 24
BUILD_EFFORT = 64
MAX_EFFORT = 1024
_PROBES = 1000
ROUNDING = 1e-5


class ShardIndex(NamedTuple):
    """A serialised Faiss index, and for each of its vectors the shard's first rows that have it."""

    serialised: np.ndarray
    members: Csr


def build(shard: Shard, vectors: np.ndarray, k: int, recall: float) -> Reported:
    """Build a `ShardIndex` that finds about `recall` of the `k` nearest, and report its recall."""
    import faiss

    faiss.omp_set_num_threads(shard.worker.threads)
    members = _members(shard, vectors, k + 1)
    distinct = vectors[members.columns[members.offsets[:-1]]]
    if recall == 1 or len(distinct) <= 2 * _PROBES + k:
        index, found = _exact(distinct), 1.0
    else:
        index, found = _approximate(distinct, k, recall, alone=len(shard.cuts) == 2)
    return Reported(ShardIndex(faiss.serialize_index(index), members), found)


def load(shard: Shard, serialised: np.ndarray) -> "faiss.Index":
    import faiss

    faiss.omp_set_num_threads(shard.worker.threads)
    return faiss.deserialize_index(serialised)


def _members(shard: Shard, vectors: np.ndarray, kept: int) -> Csr:
    """For each distinct non-zero vector, the first `kept` rows that have it, in tie-break order."""
    rows = np.flatnonzero(vectors.any(axis=1))
    contents = vectors[rows].view(f"V{vectors.shape[1] * vectors.itemsize}").ravel()
    _, firsts, groups = np.unique(contents, return_index=True, return_inverse=True)
    groups = np.argsort(np.argsort(firsts))[groups]  # HNSW needs them in no spatial order.
    order = np.lexsort((text_ranks(shard, shard.vertices)[rows], groups))
    members = Csr(offsets_of(np.bincount(groups)), rows[order].astype(np.int32), groups[order])
    return members.where(members.places < kept)


def _exact(vectors: np.ndarray) -> "faiss.Index":
    import faiss

    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    return index


def _approximate(
    vectors: np.ndarray, k: int, recall: float, alone: bool
) -> tuple["faiss.Index", float]:
    """An HNSW index and its recall, which is measured with some of the vectors as probes.

    HNSW finds the neighbours of its own vectors more easily than those of other shards' vectors. So
    unless this shard is the only one, the probes are added only after they have been used.
    """
    import faiss

    index = faiss.IndexHNSWFlat(vectors.shape[1], LINKS, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = BUILD_EFFORT
    inside, outside = np.split(vectors, [len(vectors) - (0 if alone else _PROBES)])
    index.add(inside)
    found = _calibrate(index, vectors[-_PROBES:], k, recall, skipped=int(alone))
    index.add(outside)
    return index, found


def _calibrate(
    index: "faiss.IndexHNSW", probes: np.ndarray, k: int, recall: float, skipped: int
) -> float:
    """Raise the search's effort until the probes reach `recall`, and return what they do reach.

    The first `skipped` hits, where a probe finds itself, do not count.
    """
    floors = index.storage.search(probes, skipped + k)[0][:, -1:] - ROUNDING
    index.hnsw.efSearch = max(16, skipped + k)
    while True:
        found = float((index.search(probes, skipped + k)[0][:, skipped:] >= floors).mean())
        if found >= recall or index.hnsw.efSearch >= MAX_EFFORT:
            return found
        index.hnsw.efSearch += index.hnsw.efSearch // 4
