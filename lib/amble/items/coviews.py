"""The co-view graph (Baluja et al. 2008), which joins the items that the same users saw."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from amble.config.recommend import RecommendSettings
from amble.engine import Parquet, ShardedArray
from amble.graph import Shard
from amble.items.events import Events
from amble.items.history import History, first_in_groups
from amble.items.labels import KEEPING_POWER, as_labels, power
from amble.items.row_batches import RowBatch, in_batches
from amble.kernels.coviews import best_coviews
from amble.kernels.csr import Csr, stack


def coview_counts(history: History, settings: RecommendSettings) -> ShardedArray:
    """Each item's most frequent co-views among the offered items, with their counts."""
    return _coviews(history, settings, max(settings.labels, settings.k), popularity_power=0)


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
    counts = _coviews(history, settings, settings.related, popularity_power=0.5)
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
    # This rounds exactly as the kernel does, so that a later rank never gets a higher score.
    scores = counts.weights * power(others["users"].to_numpy(), -0.5)
    return scores * power(own["users"].to_numpy(), -0.5)[counts.owners]


def _coviews(
    history: History, settings: RecommendSettings, kept: int, popularity_power: float
) -> ShardedArray:
    """The co-view counts of each item i, for the `kept` items j that rank highest.

    They rank by count_ij / users_j^popularity_power.
    """
    visits = history.interactions.users.map(
        lambda s, events: _visits(s, events, settings), history.events
    )
    facts, window = history.facts, 60.0 * (settings.session_minutes or 0)

    def count(batch: RowBatch, own: pa.Table) -> Csr:
        factors = (
            power(batch.facts["users"].to_numpy(), -popularity_power)
            * batch.facts["offered"].to_numpy()
        )
        itself, ones = batch.columns(own["item"].to_numpy()), np.ones_like(factors)

        def work(start: int, stop: int) -> Csr:
            rows = batch.edges.slice(start, stop), batch.rows, itself[start:stop]
            return as_labels(
                batch, best_coviews(*rows, window, settings.min_count, factors, kept), ones
            )

        return batch.each(work)

    def step(shard: Shard, audiences: Csr, own: pa.Table) -> Csr:
        stands_for = own["users"].to_numpy() / np.maximum(audiences.lengths, 1)
        audiences = audiences.reweighed(stands_for[audiences.owners])
        batches = in_batches(shard.worker, audiences, visits, facts)
        return stack([count(batch, own[batch.span]) for batch in batches])

    return history.interactions.items.map(step, history.audiences, facts)


def _visits(shard: Shard, events: Events, settings: RecommendSettings) -> Csr:
    """Each user's latest items, with their times as weights and in that order.

    Without `session_minutes` time does not matter: each item then occurs once, at time 0.
    """
    visits, timed = events.liked(), settings.session_minutes is not None
    if not timed:
        visits = visits.pairs()
    visits = visits.where(
        first_in_groups(settings.max_neighbors, visits.users, -visits.times, visits.draws)
    )
    if timed:
        visits = visits.where(np.lexsort((visits.times, visits.users)))
    return visits._replace(weights=visits.times * timed).rows(shard.size)
