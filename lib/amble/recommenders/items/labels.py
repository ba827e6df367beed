"""The labels that reach each item: every item is a label, and sends it two hops.

This is Adsorption (Baluja et al. 2008) stopped early, with the degrees divided out as in RP3β
(Paudel et al. 2016). With w the weights and d the weighted degrees, item i holds label j with

    S_ij = Σ_u w_ui · w_uj / √(d_i · d_u · d_j)

and keeps only its strongest labels, so nothing is items × items or users × items.
"""

from functools import partial

import numpy as np
import pyarrow as pa

from amble.config.recommend import RecommendSettings
from amble.graph import Shard
from amble.kernels.best import Best, best_products
from amble.kernels.coviews import overlaps
from amble.kernels.sparse import Sparse, offsets_of, stack
from amble.recommenders.items.history import History
from amble.recommenders.items.nearby import Nearby, among, in_batches
from amble.tasks import Block

# Labels are kept by S_ij · d_j^0.1. By S alone, those of one-off items would crowd out the rest.
KEEPING_POWER = 0.4


def spread(history: History, settings: RecommendSettings) -> Block:
    """S, as a row of labels for each item. Only offered items are labels."""
    profiles, facts, kept = history.profiles, history.facts, max(settings.labels, settings.k)

    def step(shard: Shard, audiences: Sparse, own: pa.Table) -> Sparse:
        audiences = audiences.scaled(power(own["popularity"].to_numpy(), -0.5))
        batches = in_batches(shard.worker, audiences, profiles, facts)
        return stack([_labels(near, own[near.span], kept) for near in batches])

    return history.log.items.map(step, history.audiences, facts)


def explained(history: History, labels: Block) -> Block:
    """For each entry of S, how much of it the two items' other labels explain.

    That is Q_ij = Σ_k S_ik · S_jk / Σ_k S_ik: two more hops, where S has an entry.
    """
    facts = history.facts

    def step(shard: Shard, own: Sparse) -> np.ndarray:
        batches = in_batches(shard.worker, own, labels, facts)
        shared = np.concatenate([near.each(partial(_overlaps, near)) for near in batches])
        return shared * np.repeat(power(own.sums, -1), own.lengths)

    return history.log.items.map(step, labels)


def sharpened(history: History, labels: Block, shared: Block, amount: float) -> Block:
    """S · S / (S + amount · Q), entry by entry.

    All items of a dense neighbourhood reach one another, which says little about any two of them.
    Like the sharpening of BSPM (Choi et al. 2023), this discounts that, but it stays positive and
    sparse, so a score remains a sum of what each of the user's items gave.
    """

    def step(_: Shard, own: Sparse, shared: np.ndarray) -> Sparse:
        return own.reweighed(own.weights / (1 + np.float32(amount) * shared / own.weights))

    return history.log.items.map(step, labels, shared)


def power(values: np.ndarray, exponent: float) -> np.ndarray:
    """Float32 powers, with 0 for 0."""
    return np.power(values, exponent, np.zeros(len(values), np.float32), where=values > 0)


def as_labels(near: Nearby, best: Best, factors: np.ndarray) -> Sparse:
    """A kernel's result as rows of items, each sum times its column's factor."""
    columns, sums = best
    found = columns >= 0
    columns = columns[found]
    rows = Sparse(
        offsets_of(found.sum(axis=1)), near.items(columns), sums[found] * factors[columns]
    )
    return rows.where(rows.weights > 0)


def _labels(near: Nearby, own: pa.Table, kept: int) -> Sparse:
    keeping = power(near.popularity, -KEEPING_POWER) * near.facts["offered"].to_numpy()
    factors, items = power(near.popularity, -0.5), own["item"].to_numpy()
    itself = among(Sparse(np.arange(len(items) + 1), items, np.ones(len(items))), near.facts)

    def work(*span: int) -> Sparse:
        best = best_products(near.edges.slice(*span), near.rows, itself.slice(*span), keeping, kept)
        return as_labels(near, best, factors)

    return near.each(work)


def _overlaps(near: Nearby, start: int, stop: int) -> np.ndarray:
    edges = near.edges.slice(start, stop)
    # A label that none of the rows holds goes to a spare column.
    own = edges._replace(columns=near.source_columns[edges.columns] % (near.width + 1))
    return overlaps(own, edges.columns, near.rows, near.width + 1)
