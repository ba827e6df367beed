"""Who might become a friend: those whom short walks reach most, and the nearest vectors.

A vertex passes a walk on to its `PASSED` best-connected friends only, so that a hub costs no more
than its edges. That limits who is proposed; the counts that rank them are exact.
"""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from amble.engine import ShardedArray
from amble.graph import Matrix, Shard, ShardedGraph
from amble.graph.views import simple
from amble.kernels.csr import Csr, from_entries, from_padded, stack
from amble.kernels.top_k import best_products
from amble.similarity import lists, neighbors

PASSED = 256
CIRCLE = 64
RECALL = 0.8


class Surroundings(NamedTuple):
    """Blocks of what is known around each vertex.

    `friends` weigh 1 / their degree. `circles` are the likeliest ends of a walk of two steps, with
    their chances. `units` are the vectors, and `tastes` the mean of the friends' vectors.
    """

    friends: ShardedArray
    circles: ShardedArray
    units: ShardedArray
    tastes: ShardedArray


def survey(
    sharded: ShardedGraph, vectors: ShardedArray, k: int
) -> tuple[Surroundings, ShardedArray]:
    """The surroundings, and rows of candidates that hold neither the vertex nor its friends."""
    steps = Matrix(sharded, sharded.map(_steps))
    degrees = steps.at_columns(sharded.map(lambda shard: simple(shard).lengths))
    friends = sharded.map(lambda shard, ends: simple(shard).reweighed(1 / ends), degrees)
    passed, count = sharded.map(_passed, friends), width(k)
    units = neighbors.units(sharded, vectors)
    circles = steps.gather(partial(_reached, kept=CIRCLE, strangers=False), passed)
    strangers = partial(_reached, kept=count, strangers=True)
    sources = [
        steps.gather(strangers, passed),
        steps.gather(partial(strangers, counted=True), passed),
        steps.gather(partial(strangers, kept=count // 2), circles),
        neighbors.nearest(sharded, units, count, RECALL)[0],
    ]
    known = Surroundings(friends, circles, units, steps @ units)
    return known, sharded.map(_pooled, friends, *sources)


def width(k: int) -> int:
    """How many candidates a source proposes."""
    return 2 * k + 12


def _steps(shard: Shard) -> Csr:
    edges = simple(shard)
    return edges.scaled(1 / edges.lengths.clip(min=1))


def _passed(_: Shard, friends: Csr) -> Csr:
    kept = lists.best(friends.reweighed(-friends.weights), PASSED, friends.columns)
    return kept.reweighed((1 / friends.lengths[kept.owners]).astype(np.float32))


def _reached(
    shard: Shard, steps: Csr, rows: Csr, kept: int, strangers: bool, counted: bool = False
) -> Csr:
    """The largest entries of `steps @ rows`; if `counted`, by the number of paths."""
    own = Csr(np.arange(shard.size + 1), np.arange(shard.start, shard.stop), np.ones(shard.size))
    barred = own.plus(simple(shard)) if strangers else own
    # The sums take a cell for each column, so only the vertices that occur here get one.
    vertices, columns = np.unique(np.append(rows.columns, barred.columns), return_inverse=True)
    ends, bars = np.split(columns.astype(np.int32), [len(rows.columns)])
    rows = Csr(rows.offsets, ends, np.ones_like(rows.weights) if counted else rows.weights)
    barred, factors = barred._replace(columns=bars), np.ones(len(vertices), np.float32)

    def work(start: int, stop: int) -> Csr:
        span = steps.slice(start, stop), rows, barred.slice(start, stop)
        found = from_padded(*best_products(*span, factors, kept))
        return from_entries(found.owners, vertices[found.columns], found.weights, found.height)

    return stack(shard.worker.spans(work, shard.size, max(1024, shard.size // 64)))


def _pooled(_: Shard, friends: Csr, *sources: Csr) -> Csr:
    """The entries of any source that are not friends."""
    marks = [source.reweighed(np.ones(len(source.columns), np.int8)) for source in sources]
    pool = reduce(Csr.plus, marks)
    return pool.where(~lists.among(pool, friends))
