"""How well lists find the held-out items, beside the two baselines of Baluja et al. (2008)."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amble.config.recommend import RecommendSettings
from amble.engine import ShardedArray, Worker, concatenate, deal
from amble.graph import Shard
from amble.items.coviews import coview_counts
from amble.items.history import History
from amble.items.lists import Hyperparameters, Lists, empty_lists, filled_with_popular, rankers
from amble.items.measures import means_and_margins, measures, moments
from amble.kernels.csr import Csr

_PLAIN_SUM = Hyperparameters(popularity_penalty=0.5, focus=1, rarity=0.5)

Lister = Callable[[Worker, Csr, Csr], Iterator[np.ndarray]]
"""Given some users' profiles and barred items, it yields their lists under each of its settings."""


def adsorption(
    history: History, labels: ShardedArray, choices: Sequence[Hyperparameters], k: int
) -> Lister:
    facts, popular = history.facts, history.popular

    def lists(worker: Worker, profiles: Csr, barred: Csr) -> Iterator[np.ndarray]:
        found = [each.rank(k) for each in rankers(worker, profiles, barred, labels, facts, choices)]
        for first in range(len(choices)):
            batches = found[first :: len(choices)]
            yield filled_with_popular(Lists(*concatenate(batches)), barred, popular).items

    return lists


def ndcg(history: History, truth: ShardedArray, method: Lister) -> np.ndarray:
    """The users' total NDCG, for each of the method's choices."""

    def step(shard: Shard, profiles: Csr, barred: Csr, truth: Csr) -> np.ndarray:
        users = np.flatnonzero(truth.lengths)
        each = method(shard.worker, profiles.take(users), barred.take(users))
        return np.array([measures(lists, truth.take(users))[:, -1].sum() for lists in each])

    return history.interactions.users.sum(step, history.profiles, history.barred, truth)


def compare(
    history: History,
    truth: ShardedArray,
    labels: ShardedArray,
    choice: Hyperparameters,
    settings: RecommendSettings,
) -> dict[str, float]:
    """Every measure, of the recommendations and of both baselines."""
    k, popular = settings.k, history.popular

    def popularity(_: Worker, profiles: Csr, barred: Csr) -> Iterator[np.ndarray]:
        yield filled_with_popular(empty_lists(profiles.height, k), barred, popular).items

    methods = {
        "adsorption": adsorption(history, labels, [choice], k),
        "popularity": popularity,
        "coview": adsorption(history, coview_counts(history, settings), [_PLAIN_SUM], k),
    }
    scores = {name: _score(history, truth, method) for name, method in methods.items()}
    found = {"users_with_history": float(scores["adsorption"].users_with_history)}
    for name, score in scores.items():  # These come first, since the first rows are shown.
        found |= {f"{name}.with_history.{key}@{k}": v for key, v in score.with_history.items()}
    for name, score in scores.items():
        found |= {f"{name}.{key}@{k}": value for key, value in score.all_users.items()}
    return found


class _Score(NamedTuple):
    """A method's measures on all users and, if some have no history, on the others alone.

    A user with no history gets the same popular items from every method, and says nothing of it.
    """

    users_with_history: int
    with_history: dict[str, float]
    all_users: dict[str, float]


def _score(history: History, truth: ShardedArray, method: Lister) -> _Score:
    interactions, cuts = history.interactions, history.interactions.items.cuts

    def step(shard: Shard, profiles: Csr, barred: Csr, truth: Csr, served: np.ndarray) -> tuple:
        users = np.flatnonzero(truth.lengths)
        (lists,) = method(shard.worker, profiles.take(users), barred.take(users))
        lists[~served[users]] = -1
        scores = measures(lists, truth.take(users))
        sums = np.stack([moments(scores), moments(scores[profiles.lengths[users] > 0])])
        listed = np.unique(lists[lists >= 0])
        return shard.worker.put_all(deal(listed, listed, cuts)), sums

    arrays = history.profiles, history.barred, truth, interactions.served
    mail, sums = zip(*interactions.users.collect(step, *arrays), strict=True)
    listed = interactions.users.worker.deliver(
        mail, lambda _, __, items: len(np.unique(np.hstack(items)))
    )
    everyone, known = np.sum(sums, axis=0)
    users, known_users = int(everyone[0, 0]), int(known[0, 0])
    coverage = {"coverage": sum(listed) / history.counts["offered_items"]}
    with_history = means_and_margins(known) if 0 < known_users < users else {}
    return _Score(known_users, with_history, means_and_margins(everyone) | coverage)
