"""The labels that reach each item. Every item is itself a label, which spreads for two hops.

This is Adsorption (Baluja et al. 2008) stopped early, with the degrees divided out as in RP3β
(Paudel et al. 2016). With w the weights and d the weighted degrees, item i holds label j with

    S_ij = s_i · s_j · Σ_u w_ui · w_uj / d_u^0.3,    s_i = √(n_i / (n_i + 3) / d_i)

where n counts an item's users, so that an item with few users counts for less. An item keeps only
its strongest labels, so no array is of size items × items or users × items.
"""

import numpy as np
import pyarrow as pa

from amble.config.recommend import RecommendSettings
from amble.engine import ShardedArray, concatenate, deal
from amble.graph import Shard
from amble.items.history import History
from amble.items.row_batches import RowBatch, distinct, in_batches, restricted_to
from amble.kernels.csr import Csr, from_padded, stack
from amble.kernels.top_k import TopK, best_products

# An item keeps the labels j with the largest sum / d_j^0.4. At ½, rare items crowd out the rest.
KEEPING_POWER = 0.4
_FEW_USERS = 3


def two_hop_labels(history: History, settings: RecommendSettings) -> ShardedArray:
    """S, as a row of labels for each item. Only offered items are labels."""
    profiles, facts, kept = history.profiles, history.facts, max(settings.labels, settings.k)

    def step(shard: Shard, audiences: Csr, own: pa.Table) -> Csr:
        audiences = audiences.scaled(_scales(own))
        batches = in_batches(shard.worker, audiences, profiles, facts)
        return stack([_labels(batch, own[batch.span], kept) for batch in batches])

    return history.interactions.items.map(step, history.audiences, facts)


def balanced(history: History, labels: ShardedArray) -> ShardedArray:
    """S_ij / √(Σ_k S_kj² + S_jk²), which gives every label about the same total mass.

    All the items of a dense neighbourhood reach one another strongly, which says little about any
    one of them. Without this division, their labels would fill the list of every user who has
    visited that neighbourhood.
    """
    items, cuts = history.interactions.items, history.interactions.items.cuts

    def send(shard: Shard, rows: Csr) -> list[tuple]:
        squares = rows.reweighed(np.square(rows.weights, dtype=float))
        held, places = distinct(rows.columns)
        owners = np.concatenate([held, np.arange(shard.start, shard.stop)])
        sums = np.concatenate([np.bincount(places, squares.weights), squares.sums])
        return deal((owners, sums), owners, cuts)

    def add(shard: Shard, parcels: list[tuple]) -> np.ndarray:
        owners, sums = concatenate(parcels)
        return power(np.bincount(owners - shard.start, sums), -0.5)

    factors = items.receive(items.send(send, labels), add)
    return items.map(
        lambda shard, rows: rows.reweighed(rows.weights * factors.take(shard.worker, rows.columns)),
        labels,
    )


def power(values: np.ndarray, exponent: float) -> np.ndarray:
    """Float32 powers, with 0 for 0."""
    return np.power(values, exponent, np.zeros(len(values), np.float32), where=values > 0)


def as_labels(batch: RowBatch, best: TopK, factors: np.ndarray) -> Csr:
    """A kernel's result as rows whose columns are items, each sum times its column's factor."""
    offsets, columns, sums = from_padded(*best)
    rows = Csr(offsets, batch.items(columns), sums * factors[columns])
    return rows.where(rows.weights > 0)


def _scales(facts: pa.Table) -> np.ndarray:
    """Each item's s_i."""
    users = facts["users"].to_numpy().astype(np.float32)
    return power(facts["popularity"].to_numpy(), -0.5) * np.sqrt(users / (users + _FEW_USERS))


def _labels(batch: RowBatch, own: pa.Table, kept: int) -> Csr:
    keeping = power(batch.popularity, -KEEPING_POWER) * batch.facts["offered"].to_numpy()
    factors, items = _scales(batch.facts), own["item"].to_numpy()
    itself = restricted_to(Csr(np.arange(len(items) + 1), items, np.ones(len(items))), batch.facts)

    def work(*span: int) -> Csr:
        best = best_products(
            batch.edges.slice(*span), batch.rows, itself.slice(*span), keeping, kept
        )
        return as_labels(batch, best, factors)

    return batch.each(work)
