"""Generate the walks, in either plan."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from amble.config import Settings
from amble.engine import Ref, Worker
from amble.graph import Graph, ShardedGraph, Size
from amble.kernels.local_walks import walk, walk_keys
from amble.walks.chains import Transitions, WalkKind
from amble.walks.corpus import Corpus, in_slice, slice_count
from amble.walks.partitioned import partitioned_walks

_STEPS_PER_PART = 1 << 28


def random_walks(
    worker: Worker,
    graph: Graph,
    kind: WalkKind,
    settings: Settings,
    shards: int = 1,
    tasks: int = 1,
) -> Corpus:
    """Make `walks.count` walks from each vertex. They are bit for bit the same on any shards.

    On one shard, at least `tasks` tasks divide the start vertices among them, and each memory-maps
    the whole chain.
    """
    if shards > 1:
        return partitioned_walks(ShardedGraph(worker, graph, shards), kind, settings)
    vertices, walks = graph.size.vertices, settings.walks
    parts = min(vertices, max(tasks, vertices * walks.count * walks.length // _STEPS_PER_PART))
    cuts = tuple(vertices * part // parts for part in range(parts + 1))
    # The chain is built once, so that all the tasks on a machine memory-map the same file.
    (transitions,) = worker.map(
        lambda worker, _: worker.put(_whole_chain(worker, graph, kind, settings)), [0]
    )
    made = worker.map(
        lambda worker, span: _walk_from(worker, graph, transitions, settings, *span), pairwise(cuts)
    )
    worker.drop([transitions])
    return Corpus(cuts, tuple(made), walks.count)


def memory(size: Size, kind: WalkKind, settings: Settings, partitioned: bool) -> int:
    """The bytes of the chain and, where walks cross shards, of the walkers and their paths."""
    walkers = settings.walks.count * (300 + 5 * settings.walks.length) if partitioned else 0
    return kind.bytes_per_edge * size.edges + (40 + walkers) * size.vertices


def _whole_chain(worker: Worker, graph: Graph, kind: WalkKind, settings: Settings) -> Transitions:
    sharded = ShardedGraph(replace(worker, alone=True), graph)
    return kind.transitions(sharded, settings).rows(worker, 0, graph.size.vertices)


def _walk_from(
    worker: Worker, graph: Graph, transitions: Ref, settings: Settings, start: int, stop: int
) -> tuple[Ref, ...]:
    """Store the slices of the walks that begin at the vertices from `start` to `stop`."""
    chain, count = worker.get(transitions).chain(0, settings.walks), settings.walks.count
    hashes = graph.vertices.rows(worker, start, stop)["hash"].to_numpy()
    slices = slice_count(settings.walks)

    def walk_slice(index: int) -> Ref:
        starts, numbers = np.divmod(in_slice(index, slices, count, start, stop), count)
        paths = np.empty((len(starts), settings.walks.length), np.int32)
        walk(chain, starts, walk_keys(hashes[starts - start], numbers, settings.seed), paths)
        return worker.put(paths, keep=True)

    return tuple(worker.parallel(walk_slice, range(slices)))
