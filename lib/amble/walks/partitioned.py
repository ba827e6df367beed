"""Walks in the partitioned plan, where a walker moves to the shard that holds its next vertex."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from amble.config import Settings
from amble.engine import Ref, ShardedArray, Worker, concatenate, deal, take
from amble.graph import Graph, Shard, ShardedGraph
from amble.kernels import sharded_walks
from amble.kernels.local_walks import walk_keys
from amble.kernels.sharded_walks import ASKING, CURRENT, LEAVING, PREVIOUS
from amble.walks.chains import Transitions, WalkKind
from amble.walks.corpus import Corpus, in_slice, slice_count


class _Round(NamedTuple):
    """A shard's result of one round: a parcel for each shard, and the visits that it received."""

    mail: list[Ref]
    visits: Ref
    steps: int
    busy: bool


def partitioned_walks(sharded: ShardedGraph, kind: WalkKind, settings: Settings) -> Corpus:
    """In each round, a shard moves its walkers as far as it can, and then sends them on.

    Each step is recorded as a visit: a place in a path, and the vertex there. Visits are sent to
    the shard where their walk began, which stores them and assembles the paths after the last
    round.
    """
    worker, graph, cuts = sharded.worker, sharded.graph, sharded.cuts
    transitions = kind.transitions(sharded, settings)
    run_round = partial(_round, graph=graph, transitions=transitions, settings=settings)
    total = graph.size.vertices * settings.walks.count * (settings.walks.length - 1)
    rounds = worker.map(lambda worker, index: run_round(worker, index, []), range(sharded.shards))
    visits, steps = [[done.visits for done in rounds]], 0
    while any(done.busy for done in rounds):
        steps += sum(done.steps for done in rounds)
        worker.progress("walks", steps, total)
        rounds = worker.deliver([done.mail for done in rounds], run_round)
        visits.append([done.visits for done in rounds])
    parts = worker.map(
        lambda worker, item: _assemble(Shard(worker, graph, cuts, item[0]), item[1], settings),
        enumerate(zip(*visits, strict=True)),
    )
    worker.drop([done.mail[0] for done in rounds] + [ref for refs in visits for ref in refs])
    return Corpus(cuts, tuple(parts), settings.walks.count)


def _round(
    worker: Worker,
    index: int,
    parcels: list,
    graph: Graph,
    transitions: ShardedArray[Transitions],
    settings: Settings,
) -> _Round:
    shard, walks = Shard(worker, graph, transitions.cuts, index), settings.walks
    chain = shard.rows(transitions).chain(shard.start, walks)
    arrived = visits = np.empty((0, 2), np.int64)
    if parcels:
        walkers, (asking, candidates), arrived = concatenate(parcels)
        visits = sharded_walks.answer(chain, asking, candidates, walks.length)
        walkers = np.concatenate([walkers, asking])
    else:
        walkers = _launch(shard, settings)
    states, visited, candidates = sharded_walks.advance(chain, walkers, walks.length)
    visits = np.concatenate([visits, visited])
    leaving = take(walkers, np.flatnonzero(states == LEAVING))
    questions = take((walkers, candidates), np.flatnonzero(states == ASKING))
    mail = zip(
        deal(leaving, leaving[:, CURRENT], shard.cuts),
        deal(questions, questions[0][:, PREVIOUS], shard.cuts),
        deal(visits, visits[:, 0] // (walks.count * walks.length), shard.cuts),
        strict=True,
    )
    busy = bool(len(visits) or states.any())
    return _Round(worker.put_all(list(mail)), worker.put(arrived), len(visits), busy)


def _launch(shard: Shard, settings: Settings) -> np.ndarray:
    """A walker (see `kernels.sharded_walks`) for each walk that begins on the shard."""
    walks = np.arange(shard.start * settings.walks.count, shard.stop * settings.walks.count)
    starts, numbers = np.divmod(walks, settings.walks.count)
    keys = walk_keys(shard.hashes[starts - shard.start], numbers, settings.seed)
    walkers = np.zeros((len(walks), sharded_walks.FIELDS), np.int64)
    walkers[:, sharded_walks.WALK], walkers[:, sharded_walks.KEY] = walks, keys.view(np.int64)
    walkers[:, sharded_walks.STEP], walkers[:, CURRENT] = 1, starts
    return walkers


def _assemble(shard: Shard, visits: Sequence[Ref], settings: Settings) -> tuple[Ref, ...]:
    """Build the paths of the shard's walks from their visits, and store them as slices."""
    count, length, slices = settings.walks.count, settings.walks.length, slice_count(settings.walks)
    paths = np.full((shard.size * count, length), -1, np.int32)
    paths[:, 0] = np.repeat(np.arange(shard.start, shard.stop), count)
    for ref in visits:
        cells, vertices = shard.worker.get(ref).T
        paths.reshape(-1)[cells - shard.start * count * length] = vertices
    rows = (in_slice(at, slices, count, shard.start, shard.stop) for at in range(slices))
    return tuple(shard.worker.put(paths[walks - shard.start * count], keep=True) for walks in rows)
