"""Keep vectors comparable from date to date, by rotating them onto an earlier table's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amble.graph import Operator, Shard
from amble.graph.attach import attach
from amble.storage import Folder
from amble.tasks import Block
from amble.tasks.parquet import to_matrix

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Stored:
    """Parquet files of ids and a column of vectors, each `width` long."""

    folder: Folder
    files: Sequence[str]
    column: str
    width: int

    def attach(self, operator: Operator) -> Block:
        """A block of (found, vectors). A zero vector counts as missing."""

        def arrange(shard: Shard, places: np.ndarray, table: pa.Table) -> tuple:
            vectors = np.zeros((shard.size, self.width), np.float32)
            vectors[places[places >= 0]] = to_matrix(
                table[self.column].filter(places >= 0), self.width
            )
            return vectors.any(axis=1), vectors

        return attach(operator, self.folder, self.files, arrange, known_only=True)


class Alignment(NamedTuple):
    """The rotation, the vertices that it rests on, and their mean cosine distance after it."""

    rotation: np.ndarray
    shared: int
    drift: float


def align(operator: Operator, vectors: Block, earlier: Block) -> Alignment:
    """Orthogonal Procrustes (Schönemann 1966), with an equal vote for each shared vertex."""

    def correlate(shard: Shard, new: np.ndarray, old: tuple) -> tuple[np.ndarray, int]:
        rows = np.flatnonzero(old[0] & ~shard.isolated & new.any(axis=1))
        total = np.zeros((new.shape[1],) * 2)
        for some in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            total += _directions(new[some]).T @ _directions(old[1][some])
        return total, len(rows)

    correlation, shared = operator.sum(correlate, vectors, earlier)
    # Where the shared vertices leave a direction free, the small term keeps it as it is.
    left, cosines, right = np.linalg.svd(
        np.nan_to_num(correlation) + 1e-9 * np.eye(len(correlation))
    )
    drift = max(0.0, 1 - cosines.sum() / max(shared, 1))
    return Alignment((left @ right).astype(np.float32), shared, float(drift))


def _directions(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float64)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
