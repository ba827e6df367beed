"""The formulas for traffic in docs/scaling.md, and the work that each is checked against.

Traffic is each byte written to the work area, read from it, or sent through the shuffle.
"""

from dataclasses import replace
from typing import NamedTuple
from unittest import mock

from amble.config import Settings
from amble.continuity.embedder import embed
from amble.graph import Matrix, ShardedGraph, strips
from amble.walks import BY_WEIGHT, random_walks
from tests.counting import remote_worker_in

DIMENSIONS, STEPS = 128, 20
_ROW = 4 * DIMENSIONS


class Counted(NamedTuple):
    """Bytes, Spark jobs, and how many of those jobs were chains of products by strips."""

    size: int
    jobs: int
    chains: int


def formulas(n, e, shards, executors, chains):
    """Bytes, for n vertices and e stored edges. The embedding has so many `chains` of products."""
    received = min(e, shards * n) * (shards - 1) // shards
    sampled = min(received, 16_000 * e // n)
    grams = 16 * (chains + 4) * DIMENSIONS**2 * shards
    vectors = _ROW * ((8 + 3 * chains) * n + sampled)
    return {
        "default embedding": vectors + (4 * e + 32 * n) * (executors + 11) + grams,
        "partitioned product": _ROW * (3 * n + received) + 8 * e + 8 * received,
        "partitioned walks": STEPS * (120 * n + 4 * e),
    }


def counted(folder, graph, shards, executors):
    """What was `Counted` for each of the formulas."""
    worker, counts = remote_worker_in(folder)
    sharded = ShardedGraph(worker, graph, shards)
    replicated = ShardedGraph(replace(worker, replicas=executors), graph, shards)
    matrix = Matrix(sharded, graph.outgoing)
    vectors = matrix @ sharded.map(lambda shard: shard.uniform(0, "vectors", DIMENSIONS))
    walks = Settings.parse({"walks": {"count": 1, "length": STEPS}})

    def count(work):
        worker.catch_up()
        counts.clear()
        with mock.patch.object(strips, "_shares", wraps=strips._shares) as chains:
            work()
        size = counts["read"] + counts["written"] + counts["shuffled"]
        return Counted(size, counts["jobs"], chains.call_count)

    return {
        "default embedding": count(lambda: embed(replicated, Settings())),
        "partitioned product": count(lambda: (matrix @ vectors).parts),
        "partitioned walks": count(lambda: random_walks(worker, graph, BY_WEIGHT, walks, shards)),
    }
