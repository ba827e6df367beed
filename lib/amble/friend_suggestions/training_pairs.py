"""The model learns from edges that it hides from itself.

Everything that it sees of a pair, the vectors included, comes from the graph without them.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from amble.engine import ShardedArray, Worker, concatenate
from amble.friend_suggestions import logit
from amble.friend_suggestions.candidates import Surroundings, survey
from amble.friend_suggestions.evidence import judged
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

TrainingInput = tuple[Csr, np.ndarray, np.ndarray]
"""Rows of candidates, each weighing its share of the vertex's hidden edges if it is one of them;
their features; and for each row, whether it is for validation."""


@dataclass(frozen=True)
class Model:
    """A weight for each feature, and how well vertices that it did not learn from were served."""

    weights: np.ndarray = field(default_factory=logit.PRIOR.copy)
    learned_from: int = 0
    validation: dict[str, float] = field(default_factory=dict)

    @property
    def named_weights(self) -> dict[str, float]:
        return dict(zip(logit.FEATURES, self.weights.tolist(), strict=True))


def thinned(sharded: ShardedGraph, seed: int) -> Graph | None:
    """The graph to learn on, unless there are too few edges to learn from."""
    if sharded.graph.counts["edges"] - sharded.graph.counts["loops"] < LEAST_EDGES:
        return None
    return hide_edges(sharded, HIDDEN_SHARE, seed, _HIDING)


def learn(sharded: ShardedGraph, visible: Graph, vectors: ShardedArray, k: int, seed: int) -> Model:
    """`visible` is the `thinned` graph, and `vectors` are made from that."""
    whole, sharded = sharded.map(simple), ShardedGraph(sharded.worker, visible, sharded.shards)
    known, candidates = survey(sharded, vectors, k)
    hidden = sharded.map(
        lambda shard, whole: whole.where(~lists.among(whole, simple(shard))), whole
    )
    pairs = sharded.sum(lambda _, a, b: int(a.lengths[b.lengths > 0].sum()), candidates, hidden)
    prepare = partial(_lesson, known=known, share=MOST_PAIRS / max(pairs, 1), seed=seed)
    lessons = sharded.map(prepare, candidates, hidden)
    return sharded.worker.map(partial(_study, k=k), [lessons])[0]


def _lesson(
    shard: Shard, candidates: Csr, hidden: Csr, known: Surroundings, share: float, seed: int
) -> TrainingInput:
    draws = shard.uniform(seed, "friends", 2)
    drawn = (draws[:, 0] < share) & (hidden.lengths > 0)
    pairs = candidates.where(drawn[candidates.owners])
    worth = lists.among(pairs, hidden) / hidden.lengths[pairs.owners]
    return (
        Csr(offsets_of(pairs.lengths[drawn]), pairs.columns, worth),
        judged(shard, pairs, known, logit.features),
        draws[drawn, 1] < VALIDATION_SHARE,
    )


def _study(worker: Worker, lessons: ShardedArray, k: int) -> Model:
    choices, examples, held = concatenate(worker.get_all(lessons.parts))
    if not choices.weights.any():
        return Model()

    def fit(rows: np.ndarray) -> np.ndarray:
        entries = (rows & (choices.sums > 0))[choices.owners]
        return (
            logit.fit(choices.where(entries), examples[entries]) if entries.any() else logit.PRIOR
        )

    def recall(scores: np.ndarray) -> float:
        ranked = choices.reweighed(scores)
        listed = lists.among(choices, lists.best(ranked, k, choices.columns))
        return float(choices.weights[listed & held[choices.owners]].sum() / held.sum())

    validation = {}
    if held.any():
        validation = {
            f"recall@{k}": recall(logit.utilities(examples, fit(~held))),
            f"recall@{k}.resource_allocation": recall(examples[:, 0]),
            "vertices": float(held.sum()),
        }
    return Model(fit(np.ones_like(held)), int(np.count_nonzero(choices.weights)), validation)
