"""The co-view graph (Baluja et al. 2008), which joins the items that the same users saw."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from amble.config.recommend import RecommendSettings
from amble.engine import Parquet, ShardedArray
from amble.graph import Shard
from amble.items.events import Events
from amble.items.history import History, within
from amble.items.labels import KEEPING_POWER, as_labels, power
from amble.items.row_batches import Nearby, in_batches
from amble.kernels.coviews import best_coviews
from amble.kernels.csr import Csr, stack


def coview_counts(history: History, settings: RecommendSettings) -> ShardedArray:
    """Each item's commonest co-views among the offered items, with their counts."""
    return _coviews(history, settings, max(settings.labels, settings.k), keeping=0)


def coview_labels(history: History, settings: RecommendSettings) -> ShardedArray:
    """The labels after one hop over the graph: count_ij / √(users_i · users_j)."""
    counts = _coviews(history, settings, max(settings.labels, settings.k), KEEPING_POWER)
    facts = history.facts

    def step(shard: Shard, counts: Csr, own: pa.Table) -> Csr:
        others = facts.take(shard.worker, counts.columns)
        return counts.reweighed(_cosines(counts, own, others))

    return history.interactions.items.map(step, counts, facts)


def related(history: History, settings: RecommendSettings) -> Parquet:
    """The `related` table."""
    assert settings.related
    counts = _coviews(history, settings, settings.related, keeping=0.5)
    facts, naming = history.facts, history.interactions.items.graph.identity

    def step(shard: Shard, counts: Csr, own: pa.Table) -> Iterator[pa.Table]:
        others = facts.take(shard.worker, counts.columns)
        yield pa.table(
            {
                "item_id": naming.ids(own["key"].take(counts.owners)),
                "related_id": naming.ids(others["key"]),
                "rank": (counts.places + 1).astype(np.int32),
                "score": _cosines(counts, own, others).astype(float),
                "support": np.rint(counts.weights).astype(np.int64),
            }
        )

    return history.interactions.items.write(step, counts, facts)


def _cosines(counts: Csr, own: pa.Table, others: pa.Table) -> np.ndarray:
    # In the kernel's order of operations, so that scores never rise with the rank.
    scores = counts.weights * power(others["users"].to_numpy(), -0.5)
    return scores * power(own["users"].to_numpy(), -0.5)[counts.owners]


def _coviews(
    history: History, settings: RecommendSettings, kept: int, keeping: float
) -> ShardedArray:
    """The counts of each item's `kept` best co-views, by count_ij / users_j^keeping."""
    visits = history.interactions.users.map(
        lambda s, events: _visits(s, events, settings), history.events
    )
    facts, window = history.facts, 60.0 * (settings.session_minutes or 0)

    def count(near: Nearby, own: pa.Table) -> Csr:
        factors = power(near.facts["users"].to_numpy(), -keeping) * near.facts["offered"].to_numpy()
        itself, ones = near.columns(own["item"].to_numpy()), np.ones_like(factors)

        def work(start: int, stop: int) -> Csr:
            rows = near.edges.slice(start, stop), near.rows, itself[start:stop]
            return as_labels(
                near, best_coviews(*rows, window, settings.min_count, factors, kept), ones
            )

        return near.each(work)

    def step(shard: Shard, audiences: Csr, own: pa.Table) -> Csr:
        stands_for = own["users"].to_numpy() / np.maximum(audiences.lengths, 1)
        audiences = audiences.reweighed(stands_for[audiences.owners])
        batches = in_batches(shard.worker, audiences, visits, facts)
        return stack([count(near, own[near.span]) for near in batches])

    return history.interactions.items.map(step, history.audiences, facts)


def _visits(shard: Shard, events: tuple, settings: RecommendSettings) -> Csr:
    """Each user's latest items in order of time, with times that are all 0 if none matters."""
    visits, timed = Events(*events).liked(), settings.session_minutes is not None
    if not timed:
        visits = visits.pairs()
    visits = visits.where(within(settings.max_neighbors, visits.users, -visits.times, visits.draws))
    if timed:
        visits = visits.where(np.lexsort((visits.times, visits.users)))
    return visits._replace(weights=visits.times * timed).rows(shard.size)
