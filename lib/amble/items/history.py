"""The weighted user–item graph, seen from both sides."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amble import identity
from amble.config.recommend import RecommendSettings
from amble.engine import ShardedArray, concatenate, deal
from amble.errors import InputError
from amble.graph import Reported, Shard
from amble.items.events import Events
from amble.items.interactions import Interactions
from amble.items.splits import places
from amble.kernels.csr import Csr, offsets_of

_USER_POWER = 0.3  # A user who has seen much says less about any two items.
_MAX_HALVINGS = 30  # Products of weights stay within float32.
_EXTRA_POPULAR = 1000  # Kept beyond k, for users who have already seen the most popular items.


@dataclass(frozen=True)
class History:
    """The graph that is learned from.

    Sharded by user: the `events`, each user's weighted items in `profiles`, and the `barred` items,
    which the user has seen or must not be offered.

    Sharded by item: each item's users in `audiences`, with the weights w_ui / d_u^0.3, and `facts`.
    That is a table of the `item`'s number, its `key`, its `popularity` (the total weight), its
    count of `users`, and whether it is `offered` in lists.

    `popular` has the facts of the most popular offered items.
    """

    interactions: Interactions
    events: ShardedArray[Events]
    profiles: ShardedArray[Csr]
    barred: ShardedArray[Csr]
    audiences: ShardedArray[Csr]
    facts: ShardedArray[pa.Table]
    popular: pa.Table
    counts: dict[str, int]


class _Scale(NamedTuple):
    """The typical user–item total (a harmonic mean, which resists outliers) and the newest time."""

    typical: float
    newest: float


def weigh(interactions: Interactions, events: ShardedArray, settings: RecommendSettings) -> History:
    """Give each pair the weight 3t / (2t + typical) · 2^(−age / half-life), for its total t.

    The first factor stays under 1.5, however often a bot repeats itself. Age counts from the newest
    interaction: from any later date, all weights would only shrink alike.
    """
    users, items, cuts = interactions.users, interactions.items, interactions.items.cuts
    scale = _scale(users.collect(_totals, events))

    def send(shard: Shard, events: Events) -> list[tuple]:
        pairs = _pairs(events, scale, settings)
        degrees = np.bincount(pairs.users, pairs.weights, shard.size)
        flows = pairs.weights / degrees[pairs.users] ** _USER_POWER
        edges = pairs.items, pairs.users + shard.start, pairs.weights, flows, pairs.draws
        return deal(edges, pairs.items, cuts)

    def by_user(shard: Shard, events: Events, excluded: Csr) -> Reported:
        pairs, limit = _pairs(events, scale, settings), settings.max_neighbors
        degrees = np.bincount(pairs.users)
        pairs = pairs.where(
            first_in_groups(limit, pairs.users, -pairs.weights, -pairs.times, pairs.draws)
        )
        profiles = pairs._replace(weights=pairs.weights.astype(np.float32)).rows(shard.size)
        seen = events.pairs().rows(shard.size)
        barred = seen.reweighed(np.ones(len(seen.columns))).plus(excluded)
        return Reported((profiles, barred), _degree_counts(degrees, limit))

    of_users = users.map(by_user, events, interactions.excluded)
    of_items = items.receive(
        users.send(send, events), partial(_by_item, settings), interactions.allowed
    )
    item_counts, offered, popular = zip(*of_items.reports, strict=True)
    if not sum(offered):
        raise InputError("input.items allows none of the items that there are interactions with")
    counts = {"offered_items": sum(offered)}
    for side, found in (("users", of_users.reports), ("items", item_counts)):
        counts[side], counts[f"hub_{side}"], counts["pairs"] = np.sum(found, axis=0).tolist()
    (profiles, barred), (audiences, facts) = users.unzip(of_users), items.unzip(of_items)
    most = _most_popular(concatenate(popular), settings)
    return History(interactions, events, profiles, barred, audiences, facts, most, counts)


def first_in_groups(limit: int, groups: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Whether each row is among the first `limit` of its group, in the order of `keys`.

    Only the groups that are over the limit need sorting.
    """
    kept = np.bincount(groups)[groups] <= limit
    over = np.flatnonzero(~kept)
    kept[over] = places(groups[over], *(key[over] for key in keys)) < limit
    return kept


def _totals(_: Shard, events: Events) -> tuple[int, float, float]:
    """The number of pairs, the sum of their totals' reciprocals, and the newest time."""
    pairs = events.liked().pairs()
    return len(pairs.users), (1 / pairs.weights).sum(), pairs.times.max(initial=-np.inf)


def _scale(totals: list[tuple[int, float, float]]) -> _Scale:
    counts, inverses, times = zip(*totals, strict=True)
    if not sum(counts):
        raise InputError(
            "no interaction is left to learn from: each has a rating of 0 or less, is under "
            "recommend.min_rating, or is held out by recommend.split"
        )
    return _Scale(sum(counts) / sum(inverses), max(times))


def _pairs(events: Events, scale: _Scale, settings: RecommendSettings) -> Events:
    """One row for each liked pair, with the weight that `weigh` describes."""
    pairs = events.liked().pairs()
    weights = 3 / (2 + scale.typical / pairs.weights)
    if settings.half_life_days:
        weights *= np.exp2((pairs.times - scale.newest) / (settings.half_life_days * 86_400))
    return pairs._replace(weights=np.maximum(weights, 2.0**-_MAX_HALVINGS))


def _by_item(
    settings: RecommendSettings, shard: Shard, parcels: list[tuple], allowed: np.ndarray
) -> Reported:
    """A shard's audiences and facts. An item with over `max_neighbors` users keeps a sample."""
    items, users, weights, flows, draws = concatenate(parcels)
    items, limit = items - shard.start, settings.max_neighbors
    degrees = np.bincount(items, minlength=shard.size)
    kept = np.flatnonzero(first_in_groups(limit, items, draws))
    kept = kept[np.argsort(items[kept], kind="stable")]
    audiences = Csr(offsets_of(np.minimum(degrees, limit)), users[kept], flows[kept])
    audiences = audiences.scaled(np.maximum(degrees / limit, 1))  # Scale a sample up to all.
    facts = pa.table(
        {
            "item": np.arange(shard.start, shard.stop, dtype=np.int32),
            "key": shard.keys,
            "popularity": np.bincount(items, weights, shard.size).astype(np.float32),
            "users": degrees,
            "offered": allowed & (degrees > 0),
        }
    )
    offered = facts.filter(facts["offered"])
    report = _degree_counts(degrees, limit), len(offered), _most_popular(offered, settings)
    return Reported((audiences.reweighed(audiences.weights.astype(np.float32)), facts), report)


def _degree_counts(degrees: np.ndarray, limit: int) -> np.ndarray:
    """The vertices that have edges, those that have more than `limit`, and the edges."""
    return np.array([np.count_nonzero(degrees), (degrees > limit).sum(), degrees.sum()])


def _most_popular(facts: pa.Table, settings: RecommendSettings) -> pa.Table:
    order = identity.text_order(facts["key"])
    order = order[np.argsort(-facts["popularity"].to_numpy()[order], kind="stable")]
    return facts.take(order[: settings.k + _EXTRA_POPULAR])
