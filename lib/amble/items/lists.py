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
from amble.items.row_batches import Nearby, among, in_batches
from amble.kernels.csr import Csr, from_entries, offsets_of
from amble.kernels.top_k import best_products, best_sources

REASONS = 3


class Choice(NamedTuple):
    """The settings that tuning chooses, and their values where it has too little to go by.

    With p the focus and n an item's users, a user's item i gives j the amount
    g = (w_ui / d_u) · n_i^(½ − rarity) · S_ij · d_j^(½ − penalty), and j scores (Σ_i gᵖ)^(1/p).
    The halves undo the square roots in S.
    """

    popularity_penalty: float = 0.2
    focus: float = 1.5
    rarity: float = 0.7


class Lists(NamedTuple):
    """Users × k items and scores, best first. A gap holds item -1; a popular item scores 0."""

    items: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Ranker:
    """A batch of users, with the terms of a score raised to the power `focus` already."""

    near: Nearby
    own_facts: pa.Table
    barred: Csr
    factors: np.ndarray
    focus: float

    def in_groups(self, size: int) -> Iterator["Ranker"]:
        for span in spans_of(self.barred.height, size):
            yield replace(self, near=self.near.part(*span), barred=self.barred.slice(*span))

    def rank(self, k: int) -> Lists:
        near = self.near
        columns, sums = near.each(
            lambda *span: best_products(
                near.edges.slice(*span), near.rows, self.barred.slice(*span), self.factors, k
            )
        )
        powers = sums * np.append(self.factors, np.float32(0))[columns]
        return Lists(near.items(columns), powers.astype(float) ** (1 / self.focus))

    def reasons(self, lists: Lists) -> np.ndarray:
        """Users × k × `REASONS` rows of `own_facts`: the items that gave most, or -1."""
        near, order = self.near, identity.text_order(self.own_facts["key"])
        ties = np.argsort(order).astype(np.int32)
        columns = near.columns(lists.items.ravel()).reshape(lists.items.shape)
        places = near.each(
            lambda *span: best_sources(
                near.edges.slice(*span), near.rows, columns[slice(*span)], ties, near.width, REASONS
            )
        )
        return np.append(order, -1).astype(np.int32)[places]


def rankers(
    worker: Worker,
    profiles: Csr,
    barred: Csr,
    labels: ShardedArray,
    facts: ShardedArray,
    choices: Sequence[Choice],
) -> Iterator[Ranker]:
    """For each batch of the users in turn, a ranker for each choice."""
    for near in in_batches(worker, profiles.scaled(power(profiles.sums, -1)), labels, facts):
        own = facts.take(worker, near.sources)
        unwanted = among(barred.slice(near.span.start, near.span.stop), near.facts)
        for penalty, focus, rarity in choices:
            telling = power(own["users"].to_numpy(), 0.5 - rarity)[near.edges.columns]
            raised = near.reweighed(
                (near.edges.weights * telling) ** focus, near.rows.weights**focus
            )
            factors = power(near.popularity, (0.5 - penalty) * focus)
            yield Ranker(raised, own, unwanted, factors, focus)


def empty_lists(users: int, k: int) -> Lists:
    return Lists(np.full((users, k), -1, np.int32), np.zeros((users, k)))


def topped_up(lists: Lists, barred: Csr, popular: pa.Table) -> Lists:
    """Fill the gaps with the most popular items that are neither barred nor there already."""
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
    taken = among(barred.take(short).plus(listed), popular)
    spares, _ = best_products(to_pool, pool, taken, pool.weights, k)
    both = np.hstack([found, np.append(popular["item"].to_numpy(), np.int32(-1))[spares]])
    items = lists.items.copy()
    items[short] = np.take_along_axis(both, np.argsort(both < 0, kind="stable")[:, :k], axis=1)
    return lists._replace(items=items)
