"""Make the walks, in either plan."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from amble.config import Settings
from amble.engine import Ref, Worker
from amble.graph import Graph, ShardedGraph, Size
from amble.kernels.local_walks import walk, walk_keys
from amble.walks import chains
from amble.walks.corpus import Corpus, in_slice, slice_count
from amble.walks.crossing import crossing_walks

_STEPS_PER_PART = 1 << 28


def random_walks(
    worker: Worker, graph: Graph, settings: Settings, shards: int = 1, tasks: int = 1
) -> Corpus:
    """`settings.walks.count` walks from each vertex, bit for bit the same on any shards.

    On one shard, at least `tasks` tasks split the start vertices and each maps the whole graph.
    """
    if shards > 1:
        return crossing_walks(ShardedGraph(worker, graph, shards), settings)
    vertices, walks = graph.size.vertices, settings.walks
    parts = min(vertices, max(tasks, vertices * walks.count * walks.length // _STEPS_PER_PART))
    cuts = tuple(vertices * part // parts for part in range(parts + 1))
    # Made once, so that all the tasks on a machine map the same file.
    (tables,) = worker.map(
        lambda worker, _: worker.put(_whole_tables(worker, graph, settings)), [0]
    )
    made = worker.map(
        lambda worker, span: _walk_from(worker, graph, tables, settings, *span), pairwise(cuts)
    )
    worker.drop([tables])
    return Corpus(cuts, tuple(made), walks.count)


def memory(size: Size, settings: Settings, partitioned: bool) -> int:
    """The bytes of the chain and, where walks cross shards, of the walkers and their paths."""
    per_edge = 130 if settings.embedding.method == "dp-walker" else 40
    walkers = settings.walks.count * (300 + 5 * settings.walks.length) if partitioned else 0
    return per_edge * size.edges + (40 + walkers) * size.vertices


def _whole_tables(worker: Worker, graph: Graph, settings: Settings) -> tuple[np.ndarray, ...]:
    sharded = ShardedGraph(replace(worker, alone=True), graph)
    return chains.tables(sharded, settings).rows(worker, 0, graph.size.vertices)


def _walk_from(
    worker: Worker, graph: Graph, tables: Ref, settings: Settings, start: int, stop: int
) -> tuple[Ref, ...]:
    chain, count = chains.chain(0, worker.get(tables), settings), settings.walks.count
    hashes = graph.vertices.rows(worker, start, stop)["hash"].to_numpy()
    slices = slice_count(settings.walks)

    def walk_slice(index: int) -> Ref:
        starts, numbers = np.divmod(in_slice(index, slices, count, start, stop), count)
        paths = np.empty((len(starts), settings.walks.length), np.int32)
        walk(chain, starts, walk_keys(hashes[starts - start], numbers, settings.seed), paths)
        return worker.put(paths, keep=True)

    return tuple(worker.parallel(walk_slice, range(slices)))
