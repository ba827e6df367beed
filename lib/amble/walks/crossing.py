"""Walks in the partitioned plan: walkers go from shard to shard, and leave their paths behind."""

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
from amble.walks import chains
from amble.walks.corpus import Corpus, in_slice, slice_count


class _Round(NamedTuple):
    """What a shard leaves after a round: a parcel for each shard, and the pieces that it got."""

    mail: list[Ref]
    pieces: Ref
    steps: int
    busy: bool


def crossing_walks(sharded: ShardedGraph, settings: Settings) -> Corpus:
    """Each round, a shard moves its walkers as far as it can and mails them on.

    The pieces of path that they made are mailed to the walks' first shards, which set them aside
    until the end.
    """
    worker, graph, cuts = sharded.worker, sharded.graph, sharded.cuts
    play = partial(_round, graph=graph, tables=chains.tables(sharded, settings), settings=settings)
    total = graph.size.vertices * settings.walks.count * (settings.walks.length - 1)
    rounds = worker.map(lambda worker, index: play(worker, index, []), range(sharded.shards))
    pieces, steps = [[played.pieces for played in rounds]], 0
    while any(played.busy for played in rounds):
        steps += sum(played.steps for played in rounds)
        worker.progress("walks", steps, total)
        rounds = worker.deliver([played.mail for played in rounds], play)
        pieces.append([played.pieces for played in rounds])
    parts = worker.map(
        lambda worker, item: _assemble(Shard(worker, graph, cuts, item[0]), item[1], settings),
        enumerate(zip(*pieces, strict=True)),
    )
    worker.drop([played.mail[0] for played in rounds] + [ref for refs in pieces for ref in refs])
    return Corpus(cuts, tuple(parts), settings.walks.count)


def _round(
    worker: Worker,
    index: int,
    parcels: list,
    graph: Graph,
    tables: ShardedArray,
    settings: Settings,
) -> _Round:
    shard, walks = Shard(worker, graph, tables.cuts, index), settings.walks
    chain = chains.chain(shard.start, shard.rows(tables), settings)
    arrived = pieces = np.empty((0, 2), np.int64)
    if parcels:
        walkers, (asking, candidates), arrived = concatenate(parcels)
        pieces = sharded_walks.answer(chain, asking, candidates, walks.length)
        walkers = np.concatenate([walkers, asking])
    else:
        walkers = _launch(shard, settings)
    states, roamed, candidates = sharded_walks.roam(chain, walkers, walks.length)
    pieces = np.concatenate([pieces, roamed])
    leaving = take(walkers, np.flatnonzero(states == LEAVING))
    questions = take((walkers, candidates), np.flatnonzero(states == ASKING))
    mail = zip(
        deal(leaving, leaving[:, CURRENT], shard.cuts),
        deal(questions, questions[0][:, PREVIOUS], shard.cuts),
        deal(pieces, pieces[:, 0] // (walks.count * walks.length), shard.cuts),
        strict=True,
    )
    busy = bool(len(pieces) or states.any())
    return _Round(worker.put_all(list(mail)), worker.put(arrived), len(pieces), busy)


def _launch(shard: Shard, settings: Settings) -> np.ndarray:
    walks = np.arange(shard.start * settings.walks.count, shard.stop * settings.walks.count)
    starts, numbers = np.divmod(walks, settings.walks.count)
    keys = walk_keys(shard.hashes[starts - shard.start], numbers, settings.seed)
    walkers = np.zeros((len(walks), sharded_walks.FIELDS), np.int64)
    walkers[:, sharded_walks.WALK], walkers[:, sharded_walks.KEY] = walks, keys.view(np.int64)
    walkers[:, sharded_walks.STEP], walkers[:, CURRENT] = 1, starts
    return walkers


def _assemble(shard: Shard, pieces: Sequence[Ref], settings: Settings) -> tuple[Ref, ...]:
    count, length, slices = settings.walks.count, settings.walks.length, slice_count(settings.walks)
    paths = np.full((shard.size * count, length), -1, np.int32)
    paths[:, 0] = np.repeat(np.arange(shard.start, shard.stop), count)
    for ref in pieces:
        cells, vertices = shard.worker.get(ref).T
        paths.reshape(-1)[cells - shard.start * count * length] = vertices
    rows = (in_slice(at, slices, count, shard.start, shard.stop) for at in range(slices))
    return tuple(shard.worker.put(paths[walks - shard.start * count], keep=True) for walks in rows)
