"""Interactions that are kept from training, to score against."""

import datetime
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amble.config.recommend import RecommendSettings
from amble.engine import ShardedArray
from amble.graph import Reported, Shard
from amble.items import splits
from amble.items.events import Events
from amble.items.interactions import Interactions

_VALIDATION_SHARE = 0.2
_TIME_SAMPLE = 1_000_000


class Holdout(NamedTuple):
    """By user: the `events` to train on, and `truth`, the liked items that are new to the user."""

    events: ShardedArray
    truth: ShardedArray
    counts: dict[str, int]


def given(interactions: Interactions) -> Holdout:
    """The user's own test table."""
    return _holdout(interactions, lambda _, *both: both, interactions.events, interactions.tests)


def by_split(interactions: Interactions, settings: RecommendSettings) -> Holdout:
    """Everything after one moment, or a random share of the pairs."""
    share = settings.test_share
    if settings.split == "random":
        return _marked(
            interactions,
            interactions.events,
            _by_pair(lambda _, p: splits.at_random(p.users, p.draws, share)),
        )
    cut = _end_of(settings.test_after) if settings.test_after else _time_cut(interactions, share)
    return _marked(interactions, interactions.events, lambda _, events: events.times > cut)


def validation(
    interactions: Interactions, events: ShardedArray, settings: RecommendSettings, seed: int
) -> Holdout:
    """A fifth of the items of a sample of users: their latest, or with no times, any."""

    def able(shard: Shard, events: tuple) -> int:
        return int((np.bincount(Events(*events).pairs().users) > 1).sum())

    chance = settings.validation_users / max(interactions.users.sum(able, events), 1)

    def mark(shard: Shard, pairs: Events) -> np.ndarray:
        sampled = shard.uniform(seed, "validation", 1)[pairs.users, 0] < chance
        times = pairs.times * (settings.split != "random")
        some = pairs._replace(times=times).where(sampled)
        sampled[sampled] = splits.latest(some.users, some.times, some.draws, _VALIDATION_SHARE)
        return sampled

    return _marked(interactions, events, _by_pair(mark))


Selector = Callable[[Shard, Events], np.ndarray]


def _by_pair(mark: Selector) -> Selector:
    """Mark pairs, so that all the repeats of one fall on the same side."""
    return lambda shard, events: np.repeat(
        mark(shard, events.pairs()), np.diff(events.firsts(), append=len(events.users))
    )


def _marked(interactions: Interactions, events: ShardedArray, mark: Selector) -> Holdout:
    def divide(shard: Shard, part: tuple) -> tuple[Events, Events]:
        events = Events(*part)
        held = mark(shard, events)
        return events.where(~held), events.where(held)

    return _holdout(interactions, divide, events)


def _holdout(
    interactions: Interactions, divide: Callable[..., tuple], *blocks: ShardedArray
) -> Holdout:
    def step(shard: Shard, *parts: tuple) -> Reported:
        train, test = (Events(*side) for side in divide(shard, *parts))
        test = test.liked().pairs()
        repeated = np.isin(test.cells(), train.cells()[np.isin(train.users, test.users)])
        truth = test.where(~repeated).rows(shard.size)
        counts = np.count_nonzero(truth.lengths), len(truth.columns), repeated.sum()
        return Reported((train, truth), np.array(counts))

    both = interactions.users.map(step, *blocks)
    counts = zip(("users", "pairs", "repeats"), np.sum(both.reports, axis=0).tolist(), strict=True)
    events, truth = interactions.users.unzip(both)
    return Holdout(events, truth, dict(counts))


def _time_cut(interactions: Interactions, share: float) -> float:
    chance = _TIME_SAMPLE / interactions.users.sum(
        lambda _, events: len(Events(*events).users), interactions.events
    )

    def sample(_: Shard, part: tuple) -> np.ndarray:
        events = Events(*part)
        return events.times[events.draws < chance]

    return splits.time_cut(
        np.concatenate(interactions.users.collect(sample, interactions.events)), share
    )


def _end_of(day: datetime.date) -> float:
    return datetime.datetime.combine(day, datetime.time.max, datetime.UTC).timestamp()
