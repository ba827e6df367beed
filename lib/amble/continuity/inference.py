"""Vectors for vertices that came after the training, from their neighbours' vectors.

A mean of neighbours leans toward the hubs and looks unlike a trained vector. So each run also
fits the linear map from that mean to a vertex's own vector, and inference applies it.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from amble.continuity.placing import PartialVectors, neighbour_means, place
from amble.continuity.stored import StoredVectors
from amble.embedding.dense import sum_of
from amble.embedding.lengths import lengths_of, stretched
from amble.embedding.rows import embedding_rows
from amble.engine import Parquet, ShardedArray
from amble.engine.parquet import to_lists, to_matrix
from amble.graph import Matrix, Reported, Shard, ShardedGraph
from amble.graph.views import sampled_edges
from amble.inputs import Snapshot
from amble.kernels.csr import Csr

CORRECTION = "inference.parquet"
_SAMPLE = 200  # Vertices per dimension, which is plenty for a linear map.
_PRIOR = 0.1  # The ridge's pull toward the plain mean, worth this many vertices in each direction.


def learn_correction(sharded: ShardedGraph, vectors: ShardedArray, width: int) -> str:
    """Fit the map by ridge regression, and return the name of its file.

    With M the neighbours' means and V the vectors of a sample, it is (MᵀM + λI)⁻¹(MᵀV + λI), of
    `width` × `width`.
    """

    def moments(shard: Shard, edges: Csr, around: np.ndarray, own: np.ndarray) -> Reported:
        rows = np.flatnonzero(edges.lengths)
        means = neighbour_means(shard.worker, edges.take(rows), around)
        return Reported(sum_of(shard.worker, _products, means, own[rows]), len(rows))

    sample = sharded.map(lambda shard: sampled_edges(shard, _SAMPLE * width, "inference"))
    found = Matrix(sharded, sample).gather(moments, vectors, vectors)
    squares, products = np.nan_to_num(sharded.fetched_sum(found.parts))
    prior = np.eye(len(squares)) * (_PRIOR * np.trace(squares) / max(found.total, 1) or 1)
    correction = np.linalg.solve(squares + prior, products + prior).astype(np.float32)
    return Parquet.write(sharded.worker, [pa.table({"row": to_lists(correction)})]).files[0]


def _products(means: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    means = means.astype(float)
    return np.array([means.T @ means, means.T @ vectors])


def infer(
    sharded: ShardedGraph,
    published: StoredVectors,
    files: Mapping[str, str],
    space: str,
    features: Sequence[Snapshot] = (),
    length: float = 1,
) -> Parquet | None:
    """The `embeddings` rows of the vertices that have no vector in `published`.

    `files` are the published date's. If it learned from features, a vertex that no edge places
    gets a vector of `length` from its own `features`. There is no table if nothing places any.
    """
    from amble.embedding.diffusion.feature_map import FEATURE_MAP, FeatureMap

    old = published.attach(sharded)
    if features and FEATURE_MAP in files:
        table = pq.read_table(published.folder.open(files[FEATURE_MAP]))
        described = [FeatureMap.of(table, published.width).vectors(sharded, features, length)]
    elif sharded.sum(lambda _, old: int(old.known.sum()), old):
        described = []
    else:
        return None
    rows = pq.read_table(published.folder.open(files[CORRECTION]))["row"]
    correction = to_matrix(rows, published.width)

    def new_rows(
        shard: Shard, old: PartialVectors, placed: PartialVectors, *from_features: np.ndarray
    ) -> Iterator[pa.Table]:
        reached, means = placed
        vectors = shard.worker.by_rows(lambda m: stretched(m @ correction, lengths_of(m)), means)
        for rows in from_features:
            np.copyto(vectors, rows, where=~reached[:, None])
        first = 0
        for batch in embedding_rows(shard, vectors, ~reached, "inferred", space):
            yield batch.filter(~old.known[first : first + len(batch)])
            first += len(batch)

    return sharded.write(new_rows, old, place(sharded, old), *described)
