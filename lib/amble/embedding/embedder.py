"""From a graph to the `embeddings` table, by any method."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from amble.config import Settings
from amble.embedding.inference import CORRECTION, learn_correction
from amble.embedding.method import Training, method
from amble.embedding.rows import embedding_rows, model_rows
from amble.embedding.space import Stored, align
from amble.engine import Block, Parquet
from amble.graph import Operator, Reported, Shard
from amble.walks import Corpus


@dataclass(frozen=True)
class Earlier:
    """Vectors whose space is to be joined, and perhaps the model that made them."""

    space: str
    vectors: Stored
    model: Stored | None = None


@dataclass(frozen=True)
class Embedding:
    """The vectors as a block and a table, the next date's model, and the manifest's facts."""

    vectors: Block
    table: Parquet
    model: Parquet | None
    files: dict[str, str]
    facts: dict[str, Any]


def embed(
    operator: Operator,
    settings: Settings,
    corpus: Corpus | None = None,
    earlier: Earlier | None = None,
    with_model: bool = False,
) -> Embedding:
    parent = earlier.model.attach(operator) if earlier and earlier.model else None
    if parent and not operator.sum(_is_warm, parent) > 0:
        parent = None
    fit = method(settings.embedding.method).fit(operator, Training(settings, corpus, parent))
    facts: dict[str, Any] = {"history": fit.history}
    rotation = None
    if earlier:
        alignment = align(operator, fit.vectors, earlier.vectors.attach(operator))
        facts |= {"shared": alignment.shared, "drift": alignment.drift}
        linked = operator.graph.size.vertices - operator.graph.counts["isolated"]
        if alignment.shared >= min(settings.embedding.dimensions, linked / 2):
            facts["space"], rotation = earlier.space, alignment.rotation
    vectors = operator.map(partial(_finish, rotation=rotation), fit.vectors, keep=True)
    digest, health = _summarise(*vectors.total)
    facts = {"space": digest} | facts | health
    space = facts["space"]
    table = operator.write(
        lambda shard, rows: embedding_rows(shard, rows, shard.isolated, "trained", space), vectors
    )
    model, files = None, fit.files(rotation)
    if with_model:
        files = files | {CORRECTION: learn_correction(operator, vectors)}
    if with_model and fit.model:
        model = operator.write(model_rows, fit.model)
        facts["model_width"] = operator.collect(lambda _, rows: rows.shape[1], fit.model)[0]
    return Embedding(Block(vectors.cuts, vectors.parts), table, model, files, facts)


def _is_warm(_: Shard, parent: tuple) -> int:
    """Vertices that the parent knows, less the others. A warm start needs a majority."""
    return 2 * int(parent[0].sum()) - len(parent[0])


def _finish(shard: Shard, vectors: np.ndarray, rotation: np.ndarray | None) -> Reported:
    vectors = vectors.astype(np.float32) if rotation is None else vectors @ rotation
    vectors[shard.isolated] = 0
    # Sums that wrap around are the same in any order, and so on any shards.
    checksum = int((vectors.view(np.uint32).sum(axis=1, dtype=np.uint64) * shard.hashes).sum())
    squares = np.einsum("ij,ij->i", vectors, vectors).astype(float)
    sums = [(~shard.isolated).sum(), squares.sum(), np.sqrt(squares).sum()]
    return Reported(vectors, (checksum, np.append(sums, vectors.sum(axis=0, dtype=float))))


def _summarise(checksum: int, sums: np.ndarray) -> tuple[str, dict[str, Any]]:
    """A name for a new space, which only the same vectors get, and what the checks look at."""
    count, squares, lengths, *total = sums
    finite = bool(np.isfinite(sums).all())
    return hashlib.sha256(str(checksum % 2**64).encode()).hexdigest()[:16], {
        "linked": int(count),
        "finite": finite,
        "mean_length": float(lengths / count) if finite else 0.0,
        "spread": float(1 - np.dot(total, total) / count / squares) if finite and squares else 0.0,
    }
