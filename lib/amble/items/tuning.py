"""Choose the few settings that matter, one at a time, by NDCG on a validation slice."""

from collections.abc import Callable, Sequence

from amble.config.recommend import RecommendSettings
from amble.items.lists import Hyperparameters

MIN_USERS = 30  # With fewer, the best trial is mostly luck.

# Each round varies one setting. The last refines the penalty, whose best value the others shift.
_ROUNDS: tuple[tuple[str, Callable[[float], Sequence[float]]], ...] = (
    ("popularity_penalty", lambda _: (-0.4, -0.2, 0.0, 0.1, 0.3, 0.5)),
    ("focus", lambda _: (1.0, 1.25, 1.75, 2.0, 2.5)),
    ("rarity", lambda _: (0.3, 0.5, 0.6, 0.85)),
    ("popularity_penalty", lambda best: [round(best + by, 2) for by in (-0.1, -0.05, 0.05, 0.1)]),
)


def fixed(settings: RecommendSettings) -> dict[str, float]:
    """The values that the user gave, which are not tuned."""
    return settings.model_dump(include=set(Hyperparameters._fields), exclude_none=True)


def tune(
    score: Callable[[list[Hyperparameters]], Sequence[float]], given: dict[str, float]
) -> dict[Hyperparameters, float]:
    """The score of each trial, in the order tried. The defaults come first, so they win a tie."""
    trials: dict[Hyperparameters, float] = {}

    def attempt(choices: list[Hyperparameters]) -> None:
        if new := [choice for choice in choices if choice not in trials]:
            # Rounding keeps the order of a sum, which differs between plans, from picking a winner.
            trials.update(zip(new, (round(float(mean), 9) for mean in score(new)), strict=True))

    attempt([Hyperparameters(**given)])
    for name, values in _ROUNDS:
        if name not in given:
            best = winner(trials)
            attempt([best._replace(**{name: value}) for value in values(getattr(best, name))])
    return trials


def winner(trials: dict[Hyperparameters, float]) -> Hyperparameters:
    return max(trials, key=trials.__getitem__)
