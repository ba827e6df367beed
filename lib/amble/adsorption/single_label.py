"""The default scores for a single label, such as known fraud, whose share is 1 everywhere.

Mass is the share of a vertex's own walks that reach a seed, which favours quiet vertices. Mass
times degree is close to personalised PageRank, which favours busy ones and puts hubs first. So the
score is mass times a power of the degree, and the degree counts only up to that of a busy seed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amble.adsorption.held_out import Folds, solve_folds
from amble.adsorption.seeds import Seeds
from amble.adsorption.system import System
from amble.config.adsorption import AdsorptionSettings
from amble.engine import concatenate
from amble.graph import Shard, ShardedGraph
from amble.kernels.csr import Csr

_POWERS = (1.0, 0.5, 0.0)  # The first is the default.
_BUSY_QUANTILE = 0.9
_SAMPLED_SEEDS = 4000
_TOP_RANKS = 10  # Moves among about this many first ranks count for little.
_STANDARD_ERRORS = 1.5


@dataclass(frozen=True)
class EvidenceScorer:
    """Scores each vertex by its mass and its degree, which counts up to `degree_cap`."""

    degree_cap: float
    power: float

    def context(self, shard: Shard) -> np.ndarray:
        return shard.incoming.sums

    def __call__(self, labels: Csr, mass: np.ndarray, degrees: np.ndarray, /) -> Csr:
        return labels.reweighed(self.evidence(mass, degrees)[labels.owners])

    def evidence(self, mass: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return mass * np.minimum(degrees / self.degree_cap, 1) ** self.power

    @property
    def facts(self) -> dict[str, Any]:
        return {"degree_power": self.power}


def fit_scorer(
    system: System, seeds: Seeds, folds: Folds | None, settings: AdsorptionSettings, seed: int
) -> EvidenceScorer:
    """The default power, unless another ranks the held-out seeds clearly higher."""
    cap = _busy_seed_degree(system.flow.sharded, seeds, seed)
    scorers = [EvidenceScorer(cap, power) for power in _POWERS]
    if folds is None:
        return scorers[0]
    losses = np.log(_TOP_RANKS + _held_out_ranks(system, seeds, folds, scorers, settings))
    if len(losses) < 2:
        return scorers[0]
    gains = losses[:, :1] - losses
    mean, error = gains.mean(axis=0), gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
    return scorers[int(np.argmax(np.where(mean > _STANDARD_ERRORS * error, mean, 0)))]


def _busy_seed_degree(sharded: ShardedGraph, seeds: Seeds, seed: int) -> float:
    """A high quantile of the seeds' degrees. Where it is 0, the mean degree stands in."""
    share = _SAMPLED_SEEDS / seeds.count

    def seed_degrees(shard: Shard, given: Csr) -> np.ndarray:
        drawn = shard.uniform(seed, "seed degrees", 1)[:, 0] < share
        return shard.incoming.sums[drawn & (given.lengths > 0)]

    busy = np.quantile(np.concatenate(sharded.collect(seed_degrees, seeds.rows)), _BUSY_QUANTILE)
    total = sharded.sum(lambda shard: shard.incoming.weights.sum())
    return float(busy or total / sharded.graph.size.vertices)


def _held_out_ranks(
    system: System,
    seeds: Seeds,
    folds: Folds,
    scorers: list[EvidenceScorer],
    settings: AdsorptionSettings,
) -> np.ndarray:
    """For each held-out seed and each scorer, how many unlabelled vertices score higher."""
    sharded, solved = system.flow.sharded, solve_folds(system, folds, settings)

    def held_out_scores(shard: Shard, solved: tuple, given: Csr, injected: Csr) -> tuple:
        hidden = folds.held_out(shard, given)
        fold, degrees = folds.of(shard)[hidden], shard.incoming.sums[hidden]
        # An unlabelled vertex would also continue the walks that a seed ends by injecting.
        mass = solved[1][hidden, fold] / np.maximum(1 - injected.sums[hidden], 1e-9)
        return fold, np.column_stack([scorer.evidence(mass, degrees) for scorer in scorers])

    fold_of, scores = concatenate(
        sharded.collect(held_out_scores, solved, seeds.rows, system.injected)
    )

    def count_higher(shard: Shard, solved: tuple, given: Csr) -> np.ndarray:
        unlabelled, higher = given.lengths == 0, np.zeros(scores.shape)
        degrees = shard.incoming.sums[unlabelled]
        for fold in range(folds.solved):
            mass, own = solved[1][unlabelled, fold], fold_of == fold
            for at, scorer in enumerate(scorers):
                rivals = np.sort(scorer.evidence(mass, degrees))
                higher[own, at] = len(rivals) - np.searchsorted(rivals, scores[own, at], "right")
        return higher

    return sharded.sum(count_higher, solved, seeds.rows)
