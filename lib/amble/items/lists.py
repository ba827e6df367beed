"""The last hop: users absorb the labels of their items, and rank those that they have not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amble import identity
from amble.engine import ShardedArray, Worker
from amble.engine.worker import spans_of
from amble.items.labels import power
from amble.items.row_batches import RowBatch, in_batches, restricted_to
from amble.kernels.csr import Csr, from_entries, offsets_of
from amble.kernels.top_k import best_products, best_sources

REASONS = 3


class Hyperparameters(NamedTuple):
    """The settings that tuning chooses. The defaults hold where there is too little data.

    With p the focus and n an item's number of users, item i of user u gives item j the amount

        g = (w_ui / d_u) · n_i^(½ − rarity) · S_ij · d_j^(½ − penalty)

    and j scores (Σ_i gᵖ)^(1/p). The halves undo the square roots in S.
    """

    popularity_penalty: float = 0.2
    focus: float = 1.5
    rarity: float = 0.7


class Lists(NamedTuple):
    """Items and scores, each users × k and best first. A gap holds item -1.

    An item that is only listed for being popular scores 0.
    """

    items: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Ranker:
    """Ranks the items for a batch of users. The terms of g are already raised to `focus`.

    `own_facts` are those of the users' own items, and `factors` has the last term of g for each
    item that can be listed.
    """

    batch: RowBatch
    own_facts: pa.Table
    barred: Csr
    factors: np.ndarray
    focus: float

    def in_groups(self, size: int) -> Iterator["Ranker"]:
        for span in spans_of(self.barred.height, size):
            yield replace(self, batch=self.batch.part(*span), barred=self.barred.slice(*span))

    def rank(self, k: int) -> Lists:
        batch = self.batch
        columns, sums = batch.each(
            lambda *span: best_products(
                batch.edges.slice(*span), batch.rows, self.barred.slice(*span), self.factors, k
            )
        )
        powers = sums * np.append(self.factors, np.float32(0))[columns]
        return Lists(batch.items(columns), powers.astype(float) ** (1 / self.focus))

    def reasons(self, lists: Lists) -> np.ndarray:
        """Users × k × `REASONS` rows of `own_facts`: the items that gave most, or -1."""
        batch, order = self.batch, identity.text_order(self.own_facts["key"])
        ties = np.argsort(order).astype(np.int32)
        columns = batch.columns(lists.items.ravel()).reshape(lists.items.shape)
        places = batch.each(
            lambda *span: best_sources(
                batch.edges.slice(*span),
                batch.rows,
                columns[slice(*span)],
                ties,
                batch.width,
                REASONS,
            )
        )
        return np.append(order, -1).astype(np.int32)[places]


def rankers(
    worker: Worker,
    profiles: Csr,
    barred: Csr,
    labels: ShardedArray,
    facts: ShardedArray,
    choices: Sequence[Hyperparameters],
) -> Iterator[Ranker]:
    """For each batch of users in turn, yield a ranker for each of the `choices`."""
    for batch in in_batches(worker, profiles.scaled(power(profiles.sums, -1)), labels, facts):
        own = facts.take(worker, batch.sources)
        unwanted = restricted_to(barred.slice(batch.span.start, batch.span.stop), batch.facts)
        for penalty, focus, rarity in choices:
            informativeness = power(own["users"].to_numpy(), 0.5 - rarity)[batch.edges.columns]
            raised = batch.reweighed(
                (batch.edges.weights * informativeness) ** focus, batch.rows.weights**focus
            )
            factors = power(batch.popularity, (0.5 - penalty) * focus)
            yield Ranker(raised, own, unwanted, factors, focus)


def empty_lists(users: int, k: int) -> Lists:
    return Lists(np.full((users, k), -1, np.int32), np.zeros((users, k)))


def filled_with_popular(lists: Lists, barred: Csr, popular: pa.Table) -> Lists:
    """Fill the gaps with the most popular items that are neither barred nor already listed."""
    short, k = np.flatnonzero(lists.items[:, -1] < 0), lists.items.shape[1]
    found = lists.items[short]
    users, places = np.nonzero(found >= 0)
    listed = from_entries(users, found[users, places], np.ones(len(users)), len(short))
    pool = Csr(
        offsets_of([len(popular)]),
        np.arange(len(popular), dtype=np.int32),
        np.ones(len(popular), np.float32),  # All tie, so the first ones win.
    )
    to_pool = Csr(
        np.arange(len(short) + 1), np.zeros(len(short), np.int32), np.ones(len(short), np.float32)
    )
    taken = restricted_to(barred.take(short).plus(listed), popular)
    spares, _ = best_products(to_pool, pool, taken, pool.weights, k)
    both = np.hstack([found, np.append(popular["item"].to_numpy(), np.int32(-1))[spares]])
    items = lists.items.copy()
    items[short] = np.take_along_axis(both, np.argsort(both < 0, kind="stable")[:, :k], axis=1)
    return lists._replace(items=items)
