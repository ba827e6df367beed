"""Choose the few settings that matter, one at a time, by NDCG on a validation slice."""

from collections.abc import Callable, Sequence

from amble.config.recommend import RecommendSettings
from amble.items.lists import Choice

MIN_USERS = 30  # With fewer, the best trial is mostly luck.

# Each round varies one setting. The last is finer, as the other two shift the best penalty.
_ROUNDS: tuple[tuple[str, Callable[[float], Sequence[float]]], ...] = (
    ("popularity_penalty", lambda _: (-0.4, -0.2, 0.0, 0.1, 0.3, 0.5)),
    ("focus", lambda _: (1.0, 1.25, 1.75, 2.0, 2.5)),
    ("rarity", lambda _: (0.3, 0.5, 0.6, 0.85)),
    ("popularity_penalty", lambda best: [round(best + by, 2) for by in (-0.1, -0.05, 0.05, 0.1)]),
)


def fixed(settings: RecommendSettings) -> dict[str, float]:
    """The values that the user gave, which are not tuned."""
    return settings.model_dump(include=set(Choice._fields), exclude_none=True)


def tune(
    score: Callable[[list[Choice]], Sequence[float]], given: dict[str, float]
) -> dict[Choice, float]:
    """The score of each trial, in order. The first has the defaults, so they win a tie."""
    trials: dict[Choice, float] = {}

    def attempt(choices: list[Choice]) -> None:
        if new := [choice for choice in choices if choice not in trials]:
            # Rounding keeps the order of a sum, which differs between plans, from picking a winner.
            trials.update(zip(new, (round(float(mean), 9) for mean in score(new)), strict=True))

    attempt([Choice(**given)])
    for name, values in _ROUNDS:
        if name not in given:
            best = winner(trials)
            attempt([best._replace(**{name: value}) for value in values(getattr(best, name))])
    return trials


def winner(trials: dict[Choice, float]) -> Choice:
    return max(trials, key=trials.__getitem__)
