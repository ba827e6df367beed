"""Hold some interactions out of training, to score the recommendations against."""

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
from amble.kernels.csr import Csr

_VALIDATION_SHARE = 0.2
_TIME_SAMPLE = 1_000_000


class Holdout(NamedTuple):
    """The `events` to train on, and in `truth` each user's held-out, liked and new items."""

    events: ShardedArray[Events]
    truth: ShardedArray[Csr]
    counts: dict[str, int]


def from_test_table(interactions: Interactions) -> Holdout:
    """Train on all the interactions, and score against `input.test`."""
    return _from_halves(
        interactions, lambda _, *both: both, interactions.events, interactions.tests
    )


def by_split(interactions: Interactions, settings: RecommendSettings) -> Holdout:
    """Hold out everything after one moment, or a random share of the pairs."""
    share = settings.test_share
    if settings.split == "random":
        return _hold_out(
            interactions,
            interactions.events,
            _by_pair(lambda _, p: splits.at_random(p.users, p.draws, share)),
        )
    cut = _end_of(settings.test_after) if settings.test_after else _time_cut(interactions, share)
    return _hold_out(interactions, interactions.events, lambda _, events: events.times > cut)


def validation(
    interactions: Interactions, events: ShardedArray, settings: RecommendSettings, seed: int
) -> Holdout:
    """Hold out a fifth of the items of a sample of users: the latest, if there are times."""

    def eligible(shard: Shard, events: Events) -> int:
        return int((np.bincount(events.pairs().users) > 1).sum())

    chance = settings.validation_users / max(interactions.users.sum(eligible, events), 1)

    def select(shard: Shard, pairs: Events) -> np.ndarray:
        sampled = shard.uniform(seed, "validation", 1)[pairs.users, 0] < chance
        times = pairs.times * (settings.split != "random")
        some = pairs._replace(times=times).where(sampled)
        sampled[sampled] = splits.latest(some.users, some.times, some.draws, _VALIDATION_SHARE)
        return sampled

    return _hold_out(interactions, events, _by_pair(select))


Selector = Callable[[Shard, Events], np.ndarray]
"""A function that says which of a shard's events to hold out."""


def _by_pair(select: Selector) -> Selector:
    """Apply `select` to pairs, so that all the repeats of a pair fall on the same side."""
    return lambda shard, events: np.repeat(
        select(shard, events.pairs()), np.diff(events.firsts(), append=len(events.users))
    )


def _hold_out(interactions: Interactions, events: ShardedArray, select: Selector) -> Holdout:
    def divide(shard: Shard, events: Events) -> tuple[Events, Events]:
        held = select(shard, events)
        return events.where(~held), events.where(held)

    return _from_halves(interactions, divide, events)


def _from_halves(
    interactions: Interactions, divide: Callable[..., tuple[Events, Events]], *arrays: ShardedArray
) -> Holdout:
    """The holdout, from a step that divides a shard's events into training and test rows."""

    def step(shard: Shard, *parts: Events) -> Reported:
        train, test = divide(shard, *parts)
        test = test.liked().pairs()
        repeated = np.isin(test.cells(), train.cells()[np.isin(train.users, test.users)])
        truth = test.where(~repeated).rows(shard.size)
        counts = np.count_nonzero(truth.lengths), len(truth.columns), repeated.sum()
        return Reported((train, truth), np.array(counts))

    both = interactions.users.map(step, *arrays)
    counts = zip(("users", "pairs", "repeats"), np.sum(both.reports, axis=0).tolist(), strict=True)
    events, truth = interactions.users.unzip(both)
    return Holdout(events, truth, dict(counts))


def _time_cut(interactions: Interactions, share: float) -> float:
    """The moment after which about `share` of the events lie, estimated from a sample."""
    chance = _TIME_SAMPLE / interactions.users.sum(
        lambda _, events: len(events.users), interactions.events
    )

    def sample(_: Shard, events: Events) -> np.ndarray:
        return events.times[events.draws < chance]

    return splits.time_cut(
        np.concatenate(interactions.users.collect(sample, interactions.events)), share
    )


def _end_of(day: datetime.date) -> float:
    return datetime.datetime.combine(day, datetime.time.max, datetime.UTC).timestamp()
