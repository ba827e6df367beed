"""From a solution to the rows of the `labels` table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from amble.adsorption.system import positive_rows
from amble.config.adsorption import AdsorptionSettings
from amble.engine import take
from amble.graph import Shard
from amble.kernels.csr import Csr

_ROWS_AT_ONCE = 1 << 12  # On each thread.


class Scorer(Protocol):
    """A rule that gives a score to each label that reached a vertex."""

    def context(self, shard: Shard) -> Any:
        """What else the rule needs to know, with a row for each of the shard's vertices."""

    def __call__(self, labels: Csr, mass: np.ndarray, context: Any, /) -> Csr:
        """The scores of some rows of L, given those vertices' masses and rows of the context."""

    @property
    def facts(self) -> dict[str, Any]:
        """What the rule learnt from the seeds, for the manifest."""


@dataclass(frozen=True)
class ShareScorer:
    """Scores a label by its share of the vertex's mass, or a single label by the mass itself."""

    width: int

    def context(self, shard: Shard) -> tuple:
        return ()

    def __call__(self, labels: Csr, mass: np.ndarray, _: tuple, /) -> Csr:
        return labels.reweighed(mass[labels.owners]) if self.width == 1 else labels.normalised()

    @property
    def facts(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True)
class LabelTable:
    """Writes each vertex's best labels, in order of score."""

    labels: pa.Array
    settings: AdsorptionSettings
    scorer: Scorer

    def batches(self, shard: Shard, solved: tuple, seeds: Csr) -> Iterator[pa.Table]:
        mass, keys, context = np.clip(solved[0], 0, 1), shard.keys, self.scorer.context(shard)

        def batch(start: int, stop: int) -> pa.Table:
            span, given = slice(start, stop), seeds.slice(start, stop)
            vertices = np.arange(start, stop)
            rows = positive_rows(solved[1], vertices)
            rows = rows.where((mass[span] >= self.settings.mass_floor)[rows.owners])
            rows = self.scorer(rows, mass[span], take(context, vertices))
            if self.settings.probabilities == "auto":  # A seed keeps the labels that it was given.
                rows = rows.where(given.lengths[rows.owners] == 0).plus(given)
            return self._ranked(shard, rows, keys[span], mass[span], given.lengths > 0)

        return shard.worker.stream(batch, shard.size, _ROWS_AT_ONCE)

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
