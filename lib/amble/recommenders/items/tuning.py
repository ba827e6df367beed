"""Choose the few settings that matter, one at a time, by NDCG on a validation slice."""

from collections.abc import Callable, Iterable
from itertools import groupby

from amble.config.recommend import RecommendSettings
from amble.recommenders.items import scoring
from amble.recommenders.items.holdouts import Holdout
from amble.recommenders.items.model import Choice, Model

MIN_USERS = 30  # With fewer, the best trial is mostly luck.

# Each round varies one setting, given its best value so far.
_ROUNDS: tuple[tuple[str, Callable[[float], Iterable[float]]], ...] = (
    ("popularity_penalty", lambda _: (-0.3, -0.1, 0.1, 0.2, 0.4, 0.6)),
    ("sharpening", lambda _: (0.0, 1.0, 10.0, 30.0)),
    ("rarity", lambda _: (0.2, 0.4, 0.75, 0.9)),
    (
        "popularity_penalty",
        lambda best: (round(best + step, 2) for step in (-0.1, -0.05, 0.05, 0.1)),
    ),
)


def fixed(settings: RecommendSettings) -> dict[str, float]:
    """The values that the user gave, which are not tuned."""
    return settings.model_dump(include=set(Choice._fields), exclude_none=True)


def tune(model: Model, validation: Holdout) -> dict[Choice, float]:
    """The NDCG of each trial, in order. The first has the defaults, so they win a tie."""
    given = fixed(model.settings)
    best = Choice(**given)
    trials = _attempt(model, validation, [best])
    for name, values in _ROUNDS:
        if name not in given:
            choices = [best._replace(**{name: value}) for value in values(getattr(best, name))]
            trials |= _attempt(model, validation, [c for c in choices if c not in trials])
            best = winner(trials)
    return trials


def winner(trials: dict[Choice, float]) -> Choice:
    return max(trials, key=trials.__getitem__)


def _attempt(model: Model, validation: Holdout, choices: list[Choice]) -> dict[Choice, float]:
    history, scores = model.history, []
    for sharpening, alike in groupby(choices, lambda choice: choice.sharpening):
        weightings = [choice.weighting for choice in alike]
        method = scoring.adsorption(history, model.labels(sharpening), weightings, model.settings.k)
        scores += scoring.ndcg(history, validation.truth, method).tolist()
    # Rounding keeps the order of a sum, which differs between plans, from picking the winner.
    users = validation.counts["users"]
    return {choice: round(score / users, 9) for choice, score in zip(choices, scores, strict=True)}
