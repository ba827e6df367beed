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
from amble.items.interactions import Log

_VALIDATION_SHARE = 0.2
_TIME_SAMPLE = 1_000_000


class Holdout(NamedTuple):
    """By user: the `events` to train on, and `truth`, the liked items that are new to the user."""

    events: ShardedArray
    truth: ShardedArray
    counts: dict[str, int]


def given(log: Log) -> Holdout:
    """The user's own test table."""
    return _holdout(log, lambda _, *both: both, log.events, log.tests)


def by_split(log: Log, settings: RecommendSettings) -> Holdout:
    """Everything after one moment, or a random share of the pairs."""
    share = settings.test_share
    if settings.split == "random":
        return _marked(
            log, log.events, _by_pair(lambda _, p: splits.at_random(p.users, p.draws, share))
        )
    cut = _end_of(settings.test_after) if settings.test_after else _time_cut(log, share)
    return _marked(log, log.events, lambda _, events: events.times > cut)


def validation(log: Log, events: ShardedArray, settings: RecommendSettings, seed: int) -> Holdout:
    """A fifth of the items of a sample of users: their latest, or with no times, any."""

    def able(shard: Shard, events: tuple) -> int:
        return int((np.bincount(Events(*events).pairs().users) > 1).sum())

    chance = settings.validation_users / max(log.users.sum(able, events), 1)

    def mark(shard: Shard, pairs: Events) -> np.ndarray:
        sampled = shard.uniform(seed, "validation", 1)[pairs.users, 0] < chance
        times = pairs.times * (settings.split != "random")
        some = pairs._replace(times=times).where(sampled)
        sampled[sampled] = splits.latest(some.users, some.times, some.draws, _VALIDATION_SHARE)
        return sampled

    return _marked(log, events, _by_pair(mark))


Selector = Callable[[Shard, Events], np.ndarray]


def _by_pair(mark: Selector) -> Selector:
    """Mark pairs, so that all the repeats of one fall on the same side."""
    return lambda shard, events: np.repeat(
        mark(shard, events.pairs()), np.diff(events.firsts(), append=len(events.users))
    )


def _marked(log: Log, events: ShardedArray, mark: Selector) -> Holdout:
    def divide(shard: Shard, part: tuple) -> tuple[Events, Events]:
        events = Events(*part)
        held = mark(shard, events)
        return events.where(~held), events.where(held)

    return _holdout(log, divide, events)


def _holdout(log: Log, divide: Callable[..., tuple], *blocks: ShardedArray) -> Holdout:
    def step(shard: Shard, *parts: tuple) -> Reported:
        train, test = (Events(*side) for side in divide(shard, *parts))
        test = test.liked().pairs()
        repeated = np.isin(test.cells(), train.cells()[np.isin(train.users, test.users)])
        truth = test.where(~repeated).rows(shard.size)
        counts = np.count_nonzero(truth.lengths), len(truth.columns), repeated.sum()
        return Reported((train, truth), np.array(counts))

    both = log.users.map(step, *blocks)
    counts = zip(("users", "pairs", "repeats"), np.sum(both.reports, axis=0).tolist(), strict=True)
    events, truth = log.users.unzip(both)
    return Holdout(events, truth, dict(counts))


def _time_cut(log: Log, share: float) -> float:
    chance = _TIME_SAMPLE / log.users.sum(lambda _, events: len(Events(*events).users), log.events)

    def sample(_: Shard, part: tuple) -> np.ndarray:
        events = Events(*part)
        return events.times[events.draws < chance]

    return splits.time_cut(np.concatenate(log.users.collect(sample, log.events)), share)


def _end_of(day: datetime.date) -> float:
    return datetime.datetime.combine(day, datetime.time.max, datetime.UTC).timestamp()
