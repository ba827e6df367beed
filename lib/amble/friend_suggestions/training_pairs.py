"""Train the ranking model to find edges that have been hidden from the graph.

Everything that it sees of a pair, the vectors included, comes from the graph without those edges.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from amble.engine import ShardedArray, Worker, concatenate
from amble.friend_suggestions import logit
from amble.friend_suggestions.candidates import Surroundings, survey
from amble.friend_suggestions.evidence import evaluate_pairs
from amble.graph import Graph, Shard, ShardedGraph
from amble.graph.hiding import hide_edges
from amble.graph.views import simple
from amble.kernels.csr import Csr, offsets_of
from amble.similarity import lists

HIDDEN_SHARE = 0.15
LEAST_EDGES = 200
MOST_PAIRS = 600_000
VALIDATION_SHARE = 0.25
_HIDING = int.from_bytes(b"friends")


class TrainingPairs(NamedTuple):
    """The candidates of a sample of vertices, to learn from.

    `choices` has a row for each vertex. A candidate that is one of its h hidden friends has the
    weight 1 / h, and any other has 0. `features` has a row for each entry of `choices`, and
    `is_validation` a value for each row.
    """

    choices: Csr
    features: np.ndarray
    is_validation: np.ndarray


@dataclass(frozen=True)
class FriendModel:
    """The weight of each feature, and the scores on vertices that were held out of training.

    `learned_from` counts the hidden edges that were among the candidates.
    """

    weights: np.ndarray = field(default_factory=logit.PRIOR.copy)
    learned_from: int = 0
    validation: dict[str, float] = field(default_factory=dict)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(logit.FEATURES, self.weights.tolist(), strict=True))


def without_hidden_edges(sharded: ShardedGraph, seed: int) -> Graph | None:
    """The graph to learn on, unless there are too few edges to learn from."""
    if sharded.graph.counts["edges"] - sharded.graph.counts["loops"] < LEAST_EDGES:
        return None
    return hide_edges(sharded, HIDDEN_SHARE, seed, _HIDING)


def learn(
    sharded: ShardedGraph, visible: Graph, vectors: ShardedArray, k: int, seed: int
) -> FriendModel:
    """Fit the model. `visible` is from `without_hidden_edges`, and `vectors` are trained on it."""
    whole, sharded = sharded.map(simple), ShardedGraph(sharded.worker, visible, sharded.shards)
    known, candidates = survey(sharded, vectors, k)
    hidden = sharded.map(
        lambda shard, whole: whole.where(~lists.is_in(whole, simple(shard))), whole
    )
    pairs = sharded.sum(lambda _, a, b: int(a.lengths[b.lengths > 0].sum()), candidates, hidden)
    prepare = partial(_sample_pairs, known=known, share=MOST_PAIRS / max(pairs, 1), seed=seed)
    sample = sharded.map(prepare, candidates, hidden)
    return sharded.worker.map(partial(_fit_and_validate, k=k), [sample])[0]


def _sample_pairs(
    shard: Shard, candidates: Csr, hidden: Csr, known: Surroundings, share: float, seed: int
) -> TrainingPairs:
    draws = shard.uniform(seed, "friends", 2)
    drawn = (draws[:, 0] < share) & (hidden.lengths > 0)
    pairs = candidates.where(drawn[candidates.owners])
    worth = lists.is_in(pairs, hidden) / hidden.lengths[pairs.owners]
    return TrainingPairs(
        Csr(offsets_of(pairs.lengths[drawn]), pairs.columns, worth),
        evaluate_pairs(shard, pairs, known, logit.features),
        draws[drawn, 1] < VALIDATION_SHARE,
    )


def _fit_and_validate(worker: Worker, sample: ShardedArray[TrainingPairs], k: int) -> FriendModel:
    choices, examples, held = concatenate(worker.get_all(sample.parts))
    if not choices.weights.any():
        return FriendModel()

    def fit(rows: np.ndarray) -> np.ndarray:
        entries = (rows & (choices.sums > 0))[choices.owners]
        return (
            logit.fit(choices.where(entries), examples[entries]) if entries.any() else logit.PRIOR
        )

    def recall(scores: np.ndarray) -> float:
        ranked = choices.reweighed(scores)
        listed = lists.is_in(choices, lists.best(ranked, k, choices.columns))
        return float(choices.weights[listed & held[choices.owners]].sum() / held.sum())

    validation = {}
    if held.any():
        validation = {
            f"recall@{k}": recall(logit.utilities(examples, fit(~held))),
            f"recall@{k}.resource_allocation": recall(examples[:, 0]),
            "vertices": float(held.sum()),
        }
    return FriendModel(fit(np.ones_like(held)), int(np.count_nonzero(choices.weights)), validation)
