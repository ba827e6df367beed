"""The model learns from edges that it hides from itself.

Everything that it sees of a pair, the vectors included, comes from the graph without them.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from amble.engine import Block, Worker, concatenate
from amble.graph import Graph, Operator, Shard
from amble.graph.hiding import hide_edges
from amble.graph.views import simple
from amble.kernels.sparse import Sparse, offsets_of
from amble.recommenders import lists
from amble.recommenders.friends import logit
from amble.recommenders.friends.candidates import Surroundings, survey
from amble.recommenders.friends.evidence import judged

HIDDEN_SHARE = 0.15
LEAST_EDGES = 200
MOST_PAIRS = 600_000
VALIDATION_SHARE = 0.25
_HIDING = int.from_bytes(b"friends")

Lesson = tuple[Sparse, np.ndarray, np.ndarray]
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


def thinned(operator: Operator, seed: int) -> Graph | None:
    """The graph to learn on, unless there are too few edges to learn from."""
    if operator.graph.counts["edges"] - operator.graph.counts["loops"] < LEAST_EDGES:
        return None
    return hide_edges(operator, HIDDEN_SHARE, seed, _HIDING)


def learn(operator: Operator, visible: Graph, vectors: Block, k: int, seed: int) -> Model:
    """`visible` is the `thinned` graph, and `vectors` are made from that."""
    whole, operator = operator.map(simple), Operator(operator.worker, visible, operator.shards)
    known, candidates = survey(operator, vectors, k)
    hidden = operator.map(
        lambda shard, whole: whole.where(~lists.among(whole, simple(shard))), whole
    )
    pairs = operator.sum(lambda _, a, b: int(a.lengths[b.lengths > 0].sum()), candidates, hidden)
    prepare = partial(_lesson, known=known, share=MOST_PAIRS / max(pairs, 1), seed=seed)
    lessons = operator.map(prepare, candidates, hidden)
    return operator.worker.map(partial(_study, k=k), [lessons])[0]


def _lesson(
    shard: Shard, candidates: Sparse, hidden: Sparse, known: Surroundings, share: float, seed: int
) -> Lesson:
    draws = shard.uniform(seed, "friends", 2)
    drawn = (draws[:, 0] < share) & (hidden.lengths > 0)
    pairs = candidates.where(drawn[candidates.owners])
    worth = lists.among(pairs, hidden) / hidden.lengths[pairs.owners]
    return (
        Sparse(offsets_of(pairs.lengths[drawn]), pairs.columns, worth),
        judged(shard, pairs, known, logit.features),
        draws[drawn, 1] < VALIDATION_SHARE,
    )


def _study(worker: Worker, lessons: Block, k: int) -> Model:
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
