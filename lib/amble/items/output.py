"""The `recommendations` table."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from amble.engine import Parquet, ShardedArray, Worker
from amble.engine.parquet import tally
from amble.graph import Shard
from amble.identity import Identity
from amble.items.history import History
from amble.items.lists import Hyperparameters, Ranker, filled_with_popular, rankers
from amble.kernels.csr import Csr, offsets_of

_BATCH_ROWS = 1 << 19


def recommendations(
    history: History, labels: ShardedArray, choice: Hyperparameters, k: int
) -> Parquet:
    """A list for each user of the interactions and of the list of users."""
    interactions, facts, popular = history.interactions, history.facts, history.popular
    users, items = interactions.users.graph.identity, interactions.items.graph.identity

    def table(shard: Shard, ranker: Ranker, barred: Csr, served: np.ndarray) -> pa.Table:
        span, found = ranker.batch.span, ranker.rank(k)
        lists = filled_with_popular(found, barred.slice(span.start, span.stop), popular)
        filled = (lists.items >= 0) & served[span, None]
        rows, places = np.nonzero(filled)
        listed = pa.array(lists.items[filled]).dictionary_encode()
        keys = facts.take(shard.worker, listed.dictionary.to_numpy())["key"]
        sources = pa.array(["adsorption", "fallback"])
        return pa.table(
            {
                "user_id": users.ids(shard.keys[span].take(rows)),
                "item_id": items.ids(keys).take(listed.indices),
                "rank": places.astype(np.int32) + 1,
                "score": lists.scores[filled],
                "source": sources.take((found.items[filled] < 0).astype(np.int8)),
                "because": _ids(ranker.reasons(found)[filled], ranker.own_facts, items),
            }
        )

    def step(shard: Shard, profiles: Csr, barred: Csr, served: np.ndarray) -> Iterator:
        for ranker in rankers(shard.worker, profiles, barred, labels, facts, [choice]):
            for few in ranker.in_groups(max(1, _BATCH_ROWS // k)):
                yield table(shard, few, barred, served)

    return interactions.users.write(step, history.profiles, history.barred, interactions.served)


def fallback_share(worker: Worker, table: Parquet) -> float:
    """The share of the rows that are popular items, which fill lists that would be short."""
    sources = tally(worker, table, ["source"], lambda rows: rows["source"].combine_chunks())
    return sources["fallback"] / max(table.rows, 1)


def _ids(rows: np.ndarray, facts: pa.Table, naming: Identity) -> pa.Array:
    """A list of ids for each row of places in `facts`, less the gaps."""
    offsets = offsets_of((rows >= 0).sum(axis=1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, naming.ids(facts["key"]).take(rows[rows >= 0]))
