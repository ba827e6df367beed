"""From interactions to lists: hold out, tune, score, and then train on everything."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from amble.config.recommend import RecommendSettings
from amble.engine import Parquet, ShardedArray, Worker
from amble.errors import InputError
from amble.items import holdouts, scoring, tuning
from amble.items.coviews import coview_labels, related
from amble.items.history import History, weigh
from amble.items.holdouts import Holdout
from amble.items.interactions import Interactions, InteractionTables, read_interactions
from amble.items.labels import balanced, two_hop_labels
from amble.items.lists import Hyperparameters
from amble.items.output import fallback_share, recommendations
from amble.kernels.csr import Csr

_STEPS = 4


@dataclass(frozen=True)
class Recommended:
    """The tables by name, the rows of `metrics`, and `notes` for the manifest."""

    tables: dict[str, Parquet]
    metrics: dict[str, float]
    notes: dict[str, Any]


class _Fitted(NamedTuple):
    history: History
    labels: ShardedArray[Csr]


def recommend(
    worker: Worker, inputs: InteractionTables, settings: RecommendSettings, seed: int, shards: int
) -> Recommended:
    """Score on a holdout if one is asked for, and recommend from all the interactions."""
    _check(inputs, settings)
    interactions = read_interactions(worker, inputs, settings.min_rating, seed, shards)
    worker.progress("recommending", 1, _STEPS)
    test = _test(interactions, inputs, settings)
    choice, trials, metrics = _tune(
        interactions, test.events if test else interactions.events, settings, seed
    )
    worker.progress("recommending", 2, _STEPS)
    if test and settings.split:
        metrics = (
            _scores("test", _fit(interactions, test.events, settings), choice, test, settings)
            | metrics
        )
    worker.progress("recommending", 3, _STEPS)
    history, labels = model = _fit(interactions, interactions.events, settings)
    if test and not settings.split:
        metrics = _scores("test", model, choice, test, settings) | metrics
    tables = {"recommendations": recommendations(history, labels, choice, settings.k)}
    if settings.related:
        tables["related"] = related(history, settings)
    notes: dict[str, Any] = {"counts": history.counts, "chosen": choice._asdict(), "trials": trials}
    notes["fallback_share"] = fallback_share(worker, tables["recommendations"])
    return Recommended(tables, metrics, notes)


def _check(inputs: InteractionTables, settings: RecommendSettings) -> None:
    required = {
        "min_rating": ("rating", settings.min_rating is not None),
        "half_life_days": ("timestamp", settings.half_life_days is not None),
        "session_minutes": ("timestamp", settings.session_minutes is not None),
        "split": ("timestamp", settings.split == "time"),
    }
    for name, (column, needed) in required.items():
        if needed and not inputs.has(column):
            raise InputError(f"recommend.{name} needs a {column} column in the interactions")
    if inputs.test and settings.split:
        raise InputError("give either input.test or recommend.split")


def _test(
    interactions: Interactions, inputs: InteractionTables, settings: RecommendSettings
) -> Holdout | None:
    if not (inputs.test or settings.split):
        return None
    test = (
        holdouts.by_split(interactions, settings)
        if settings.split
        else holdouts.from_test_table(interactions)
    )
    if not test.counts["pairs"]:
        origin = "recommend.split" if settings.split else "input.test"
        raise InputError(f"{origin} leaves nothing to score: no liked item is new to its user")
    return test


def _tune(
    interactions: Interactions, events: ShardedArray, settings: RecommendSettings, seed: int
) -> tuple[Hyperparameters, list[dict[str, float]], dict[str, float]]:
    """The best choice, the trials that found it, and its scores on the validation slice."""
    held = (
        holdouts.validation(interactions, events, settings, seed)
        if settings.validation_users
        else None
    )
    if held is None or held.counts["users"] < tuning.MIN_USERS:
        return Hyperparameters(**tuning.fixed(settings)), [], {}
    model = _fit(interactions, held.events, settings)

    def score(choices: list[Hyperparameters]) -> list[float]:
        method = scoring.adsorption(*model, choices, settings.k)
        return list(scoring.ndcg(model.history, held.truth, method) / held.counts["users"])

    trials = tuning.tune(score, tuning.fixed(settings))
    best = tuning.winner(trials)
    records = [choice._asdict() | {"ndcg": score} for choice, score in trials.items()]
    return best, records, _scores("validation", model, best, held, settings)


def _fit(interactions: Interactions, events: ShardedArray, settings: RecommendSettings) -> _Fitted:
    history = weigh(interactions, events, settings)
    labels = coview_labels if settings.graph == "coview" else two_hop_labels
    return _Fitted(history, balanced(history, labels(history, settings)))


def _scores(
    name: str, model: _Fitted, choice: Hyperparameters, held: Holdout, settings: RecommendSettings
) -> dict[str, float]:
    scores = scoring.compare(model.history, held.truth, model.labels, choice, settings)
    return {f"{name}.{key}": float(value) for key, value in (held.counts | scores).items()}
