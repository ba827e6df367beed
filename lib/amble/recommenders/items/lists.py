"""The last hop: users absorb the labels of their items, and rank those that they have not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from amble.graph import identity
from amble.kernels.best import best_products, best_sources
from amble.kernels.sparse import Sparse, from_entries, offsets_of
from amble.recommenders.items.labels import power
from amble.recommenders.items.nearby import Nearby, among, in_batches
from amble.tasks import Block, Worker

REASONS = 3


class Weighting(NamedTuple):
    """User u scores item j with Σ_i (w_ui / d_u) · n_i^(½ − rarity) · S_ij · d_j^(½ − penalty).

    n counts an item's users. The halves undo the square roots in S.
    """

    popularity_penalty: float
    rarity: float


class Lists(NamedTuple):
    """Users × k items and scores, best first. A gap holds item -1; a popular item scores 0."""

    items: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Ranker:
    """A batch of users, beside the labels of their items."""

    near: Nearby
    own_facts: pa.Table
    barred: Sparse

    @classmethod
    def each(
        cls, worker: Worker, profiles: Sparse, barred: Sparse, labels: Block, facts: Block
    ) -> Iterator[Self]:
        shares = profiles.scaled(power(profiles.sums, -1))
        for near in in_batches(worker, shares, labels, facts):
            own = facts.take(worker, near.sources)
            yield cls(near, own, among(barred.slice(near.span.start, near.span.stop), near.facts))

    def in_groups(self, size: int) -> Iterator["Ranker"]:
        for span in pairwise([*range(0, self.barred.height, size), self.barred.height]):
            yield Ranker(self.near.part(*span), self.own_facts, self.barred.slice(*span))

    def rank(self, weighting: Weighting, k: int) -> Lists:
        near, edges = self.near, self._edges(weighting)
        factors = power(near.popularity, 0.5 - weighting.popularity_penalty)
        columns, sums = near.each(
            lambda *span: best_products(
                edges.slice(*span), near.rows, self.barred.slice(*span), factors, k
            )
        )
        return Lists(near.items(columns), sums * np.append(factors, np.float32(0))[columns])

    def reasons(self, weighting: Weighting, lists: Lists) -> np.ndarray:
        """Users × k × `REASONS` rows of `own_facts`: the items that gave most, or -1."""
        near, order = self.near, identity.text_order(self.own_facts["key"])
        edges, ties = self._edges(weighting), np.argsort(order).astype(np.int32)
        columns = near.columns(lists.items.ravel()).reshape(lists.items.shape)
        places = near.each(
            lambda start, stop: best_sources(
                edges.slice(start, stop), near.rows, columns[start:stop], ties, near.width, REASONS
            )
        )
        return np.append(order, -1).astype(np.int32)[places]

    def _edges(self, weighting: Weighting) -> Sparse:
        edges = self.near.edges
        factors = power(self.own_facts["users"].to_numpy(), 0.5 - weighting.rarity)
        return edges.reweighed(edges.weights * factors[edges.columns])


def empty_lists(users: int, k: int) -> Lists:
    return Lists(np.full((users, k), -1, np.int32), np.zeros((users, k), np.float32))


def topped_up(lists: Lists, barred: Sparse, popular: pa.Table) -> Lists:
    """Fill the gaps with the most popular items that are neither barred nor there already."""
    short, k = np.flatnonzero(lists.items[:, -1] < 0), lists.items.shape[1]
    found = lists.items[short]
    users, places = np.nonzero(found >= 0)
    listed = from_entries(users, found[users, places], np.ones(len(users)), len(short))
    pool = Sparse(
        offsets_of([len(popular)]),
        np.arange(len(popular), dtype=np.int32),
        np.ones(len(popular), np.float32),  # All tie, so the first ones win.
    )
    to_pool = Sparse(
        np.arange(len(short) + 1), np.zeros(len(short), np.int32), np.ones(len(short), np.float32)
    )
    taken = among(barred.take(short).plus(listed), popular)
    spares, _ = best_products(to_pool, pool, taken, pool.weights, k)
    both = np.hstack([found, np.append(popular["item"].to_numpy(), np.int32(-1))[spares]])
    items = lists.items.copy()
    items[short] = np.take_along_axis(both, np.argsort(both < 0, kind="stable")[:, :k], axis=1)
    return lists._replace(items=items)
