"""The default scores for two labels or more: probabilities that are calibrated on the seeds.

This module gathers the few thousand rows from which the driver fits `calibration`'s model.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amble.adsorption.calibration import (
    Calibration,
    Evidence,
    default_calibration,
    evidence_of,
    fit_calibration,
    values_at,
)
from amble.adsorption.held_out import Folds, copy_for_each_fold, solve_folds
from amble.adsorption.seeds import Seeds
from amble.adsorption.system import System, positive_rows
from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray, concatenate
from amble.graph import Shard, ShardedGraph
from amble.kernels.csr import Csr, from_dense, stack
from amble.kernels.products import multiply_sparse

_SAMPLED_VERTICES = 4000
_FEWEST_USEFUL_SEEDS = 5
_ROWS_AT_ONCE = 4096


class HeldOutSeeds(NamedTuple):
    """What reached the hidden seeds, and each seed's own share of the label at each entry."""

    evidence: Evidence
    truth: np.ndarray


@dataclass(frozen=True)
class ProbabilityScorer:
    """Scores each vertex by its calibrated contrast with the background."""

    background: np.ndarray
    votes: ShardedArray
    calibration: Calibration

    def context(self, shard: Shard) -> Csr:
        return shard.rows(self.votes)

    def __call__(self, labels: Csr, _: np.ndarray, votes: Csr, /) -> Csr:
        return self.calibration.probabilities(evidence_of(labels, votes, self.background))

    @property
    def facts(self) -> dict[str, Any]:
        return {"calibration_weights": self.calibration.weights.tolist()}


def hold_out_seeds(
    system: System, seeds: Seeds, folds: Folds, settings: AdsorptionSettings
) -> HeldOutSeeds:
    """Each held-out seed's contrast with the background of the fold that hid it."""
    sharded, width = system.flow.sharded, system.width
    solved = solve_folds(system, folds, settings)
    backgrounds = _backgrounds(sharded, solved, folds.solved, width)
    votes = _votes(system, copy_for_each_fold(system, seeds.rows, folds), folds.solved, settings)

    def held_out_rows(shard: Shard, solved: tuple, votes: Csr, given: Csr) -> tuple[Csr, Csr, Csr]:
        hidden = folds.held_out(shard, given)
        rows = positive_rows(solved[1], hidden)
        in_own_fold = rows.columns // width == folds.of(shard)[hidden][rows.owners]
        return rows.where(in_own_fold), votes.take(hidden), given.take(hidden)

    rows, own_votes, given = concatenate(sharded.collect(held_out_rows, solved, votes, seeds.rows))
    evidence = evidence_of(rows, own_votes, backgrounds)
    contrasts = evidence.contrasts._replace(columns=rows.columns % width)
    return HeldOutSeeds(evidence._replace(contrasts=contrasts), values_at(contrasts, given))


def fit_scorer(
    system: System,
    solved: ShardedArray,
    seeds: Seeds,
    held_out: HeldOutSeeds | None,
    reached: int,
    settings: AdsorptionSettings,
    seed: int,
) -> ProbabilityScorer:
    """The scorer for a solution in which the seeds reach `reached` vertices."""
    sharded, width, share = system.flow.sharded, system.width, _SAMPLED_VERTICES / max(reached, 1)
    background = _backgrounds(sharded, solved, 1, width)
    votes = _votes(system, seeds.rows, 1, settings)

    def sample_rows(shard: Shard, solved: tuple, votes: Csr, given: Csr) -> tuple:
        drawn = shard.uniform(seed, "calibration sample", 1)[:, 0] < share
        vertices = np.flatnonzero(drawn & (solved[0] > 0))
        return positive_rows(solved[1], vertices), votes.take(vertices), given.lengths[vertices] > 0

    rows, own_votes, is_seed = concatenate(sharded.collect(sample_rows, solved, votes, seeds.rows))
    sample = evidence_of(rows, own_votes, background)
    counts = sharded.sum(lambda _, own: np.bincount(own.columns, own.weights, width), seeds.rows)
    # A label's only seed teaches nothing when it is hidden, since its label then reaches no vertex.
    if held_out is None or held_out.truth.sum() < _FEWEST_USEFUL_SEEDS:
        model = default_calibration(counts, sample)
    else:
        model = fit_calibration(counts, sample, is_seed, held_out.evidence, held_out.truth)
    return ProbabilityScorer(background, votes, model)


def _votes(
    system: System, seeds: ShardedArray, folds: int, settings: AdsorptionSettings
) -> ShardedArray:
    """For each vertex, the share of its incoming weight that comes from seeds of each label."""
    width = folds * system.width

    def count(shard: Shard, edges: Csr, neighbours: Csr) -> Csr:
        def of_span(start: int, stop: int) -> Csr:
            own = edges.slice(start, stop)
            own = own.where(own.weights > 0).normalised()
            nothing = from_dense(np.zeros((own.height, 0), np.float32))
            return multiply_sparse(own, neighbours, nothing, width, settings.kept_labels, 0.0)

        return stack(shard.worker.spans(of_span, shard.size, _ROWS_AT_ONCE))

    return system.flow.gather(count, seeds)


def _backgrounds(sharded: ShardedGraph, solved: ShardedArray, folds: int, width: int) -> np.ndarray:
    """Each fold's mix of labels over the whole graph, with vertices weighted by their degree."""

    def label_totals(shard: Shard, solved: tuple) -> np.ndarray:
        degrees, labels = shard.incoming.sums, solved[1]

        def of_span(start: int, stop: int) -> np.ndarray:
            if not isinstance(labels, Csr):
                return np.einsum("v,vl->l", degrees[start:stop], np.maximum(labels[start:stop], 0))
            rows = labels.slice(start, stop).scaled(degrees[start:stop])
            return np.bincount(rows.columns, rows.weights, folds * width)

        spans = shard.worker.stream(of_span, shard.size, _ROWS_AT_ONCE)
        return sum(spans, np.zeros(folds * width))

    totals = sharded.sum(label_totals, solved).reshape(folds, width) + np.finfo(float).tiny
    return (totals / totals.sum(axis=1, keepdims=True)).ravel()
