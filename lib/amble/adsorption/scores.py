"""From a solution to the rows of the `labels` table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from amble.adsorption.evidence import lift
from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray
from amble.graph import Shard, ShardedGraph
from amble.kernels.csr import Csr, from_dense

_ROWS_AT_ONCE = 1 << 12  # On each thread.


@dataclass(frozen=True)
class Scoring:
    """`background` is given under `auto`; `power` is `evidence.lift`'s, for a single label."""

    labels: pa.Array
    settings: AdsorptionSettings
    background: np.ndarray | None = None
    power: float = 0.0

    def table(self, shard: Shard, solved: tuple, seeds: Csr) -> Iterator[pa.Table]:
        mass, keys = np.clip(solved[0], 0, 1), shard.keys
        evidence = mass * lift(shard, self.power)

        def some(start: int, stop: int) -> pa.Table:
            span, own = slice(start, stop), seeds.slice(start, stop)
            rows = _sparse(solved[1], start, stop)
            reached = mass[span] >= self.settings.mass_floor
            rows = rows.where(reached[rows.owners] & (rows.weights > 0))
            if len(self.labels) == 1:
                rows = rows.reweighed(evidence[span][rows.owners])
            else:
                rows = self._shares(rows)
            if self.settings.probabilities == "auto":  # A seed is what the user said that it is.
                rows = rows.where(own.lengths[rows.owners] == 0).plus(own)
            return self._ranked(shard, rows, keys[span], mass[span], own.lengths > 0)

        return shard.worker.stream(some, shard.size, _ROWS_AT_ONCE)

    def _shares(self, rows: Csr) -> Csr:
        """Each row as a distribution, less what the background favours beyond an even share.

        Long walks forget where they began, and bring every vertex the same mix, in which the
        largest class leads. A vertex with less than the mean mass got that much less of it.
        """
        if self.background is not None:
            received = np.minimum(rows.sums / self.background.sum(), 1)
            tilt = self.background - self.background.mean()
            rows = rows.reweighed(rows.weights - received[rows.owners] * tilt[rows.columns])
            rows = rows.where(rows.weights > 0)
        return rows.normalised()

    def _ranked(
        self, shard: Shard, rows: Csr, keys: pa.Array, mass: np.ndarray, is_seed: np.ndarray
    ) -> pa.Table:
        # Scores that differ only by rounding are ties, which the labels' order breaks.
        falling = rows.weights.astype(np.float32).view(np.int32)  # Its bits rise with a float.
        order = np.argsort((rows.owners.astype(np.int64) << 32) - falling, kind="stable")
        ranks = rows.places + 1
        top, blank = order[ranks <= self.settings.top_k], np.flatnonzero(rows.lengths == 0)
        vertices = np.concatenate([rows.owners[top], blank])
        naming = shard.graph.identity
        table = {
            "id": naming.ids(keys).take(vertices),
            "label": pa.concat_arrays(
                [self.labels.take(rows.columns[top]), pa.nulls(len(blank), self.labels.type)]
            ),
            "score": np.concatenate([rows.weights[top], np.zeros(len(blank))]),
            "rank": np.append(ranks[ranks <= self.settings.top_k], blank * 0 + 1).astype(np.int32),
            "mass": mass[vertices],
            "is_seed": is_seed[vertices],
        }
        return pa.table(
            table | {name: of.take(vertices) for name, of in naming.types(keys).items()}
        )


def background(sharded: ShardedGraph, solved: ShardedArray, width: int) -> np.ndarray:
    """The mean label vector of the vertices that were reached, weighted by degree."""

    def sums(shard: Shard, solved: tuple) -> np.ndarray:
        degrees = shard.incoming.sums * (solved[0] > 0)

        def some(start: int, stop: int) -> np.ndarray:
            rows = _sparse(solved[1], start, stop).scaled(degrees[start:stop])
            return np.bincount(rows.columns, rows.weights, width)

        return np.append(sum(shard.worker.stream(some, shard.size, _ROWS_AT_ONCE)), degrees.sum())

    totals = sharded.sum(sums, solved)
    return totals[:-1] / totals[-1] if totals[:-1].any() else np.ones(width)


def _sparse(labels: np.ndarray | Csr, start: int, stop: int) -> Csr:
    if isinstance(labels, Csr):
        return labels.slice(start, stop)
    return from_dense(labels[start:stop])
