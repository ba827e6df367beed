"""The last pass over a method's vectors, which also measures them for the checks."""

import hashlib
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from amble.embedding.dense import rows_at_once
from amble.embedding.method import Fit
from amble.engine import ShardedArray
from amble.engine.sharded_array import add_up
from amble.graph import Reported, Shard, ShardedGraph


class Health(NamedTuple):
    """Statistics of the vectors of the `linked` vertices. Their `spread` is 0 if all are equal."""

    linked: int
    finite: bool
    mean_length: float
    spread: float


class Finished(NamedTuple):
    """`digest` follows from the vectors alone, and so can name a new space."""

    vectors: ShardedArray[np.ndarray]
    digest: str
    health: Health


def finished(
    sharded: ShardedGraph,
    fit: Fit,
    rotation: np.ndarray | None = None,
    offsets: ShardedArray[np.ndarray] | None = None,
    keep: bool = False,
) -> Finished:
    """Rotate the fit's vectors, add the offsets, and zero the isolated ones. They are used up.

    With `keep`, the result lasts for later stages.
    """
    step = partial(_finish, rotation, fit.places_isolated)
    vectors = sharded.overwrite(step, fit.vectors, *[offsets] if offsets else [], keep=keep)
    checksum, sums = vectors.total
    count, squares, lengths, *total = sums
    finite = bool(np.isfinite(sums).all())
    spread = float(1 - np.dot(total, total) / count / squares) if finite and squares else 0.0
    health = Health(int(count), finite, float(lengths / count) if finite else 0.0, spread)
    digest = hashlib.sha256(str(checksum % 2**64).encode()).hexdigest()[:16]
    return Finished(replace(vectors, reports=()) if keep else vectors, digest, health)


def _finish(
    rotation: np.ndarray | None,
    keeps_isolated: bool,
    shard: Shard,
    vectors: np.ndarray,
    offsets: np.ndarray | None = None,
) -> Reported[np.ndarray]:
    vectors = np.require(vectors, np.float32, ["C", "W"])
    isolated, hashes = shard.isolated, shard.hashes

    def some(start: int, stop: int) -> tuple[int, np.ndarray]:
        rows, linked = vectors[start:stop], ~isolated[start:stop]
        if rotation is not None:
            rows[:] = rows @ rotation
        if offsets is not None:
            rows += offsets[start:stop]
        if not keeps_isolated:
            rows[~linked] = 0
        # Sums that wrap around are the same in any order, and so on any shards.
        checksum = (rows.view(np.uint32).sum(axis=1, dtype=np.uint64) * hashes[start:stop]).sum()
        rows = rows if linked.all() else rows[linked]
        squares = np.einsum("ij,ij->i", rows, rows).astype(float)
        sums = [linked.sum(), squares.sum(), np.sqrt(squares).sum()]
        return int(checksum), np.append(sums, rows.sum(axis=0, dtype=float))

    return Reported(vectors, add_up(shard.worker.spans(some, shard.size, rows_at_once(vectors))))
