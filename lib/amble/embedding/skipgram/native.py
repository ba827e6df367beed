"""Skip-gram with no locks and no averaging, which gives the same vectors on any number of cores.

Vertices fall into P buckets. A cell is the pairs whose input is in one bucket and whose output is
in another. Round r trains the cells (i, i XOR r), so no two cells of a round share a vector. The
high bits of i pick a Spark task and the low bits a thread. With XOR, every such split runs a
bucket's cells in the same order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from amble.embedding.skipgram.training_input import FINAL_RATE, Layers, TrainingInput
from amble.engine import Ref, ShardedArray, Worker
from amble.graph import ShardedGraph
from amble.kernels import skipgram
from amble.kernels.draws import mix
from amble.kernels.simd import WIDTH
from amble.kernels.windows import pair_up


@dataclass(frozen=True)
class _Grid:
    """`outer` tasks, each with `inner` buckets of `size` vertices."""

    vertices: int
    outer: int
    inner: int

    @property
    def size(self) -> int:
        return -(-self.vertices // (self.outer * self.inner))

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(
            min(self.vertices, at * self.inner * self.size) for at in range(self.outer + 1)
        )

    @property
    def cells(self) -> np.ndarray:
        """Each pair of buckets' place in the order of (task, outer round, inner round, thread)."""
        inputs, outputs = np.indices((self.outer * self.inner,) * 2)
        task, thread = np.divmod(inputs, self.inner)
        turn = inputs ^ outputs
        return ((task * self.outer * self.inner + turn) * self.inner + thread).astype(np.uint32)

    def prerequisites(self, cell: int) -> list[int]:
        """The two cells of the task that last used this cell's buckets. It waits only for them."""
        turn, thread = divmod(cell, self.inner)
        threads = (thread, thread ^ turn ^ (turn - 1)) if turn else ()
        return [(turn - 1) * self.inner + earlier for earlier in threads]


class _Job(NamedTuple):
    """What a task trains in one outer round: two ranges of vectors, and their parcels of pairs."""

    task: int
    inputs: Ref
    outputs: Ref
    parcels: Sequence[Ref]


def bucket_count(vertices: int) -> int:
    """The default P. A bucket has at least 512 vertices, as negatives are sampled within it."""
    most = 64 if vertices >= 1 << 25 else 32 if vertices >= 1 << 22 else 16
    return min(most, 1 << max(1, vertices // 512).bit_length() - 1)


def train(sharded: ShardedGraph, training: TrainingInput) -> ShardedArray[Layers]:
    """Return the trained input and output vectors."""
    worker, vertices, settings = sharded.worker, sharded.graph.size.vertices, training.settings
    buckets = settings.embedding.buckets or bucket_count(vertices)
    outer = min(buckets, 1 << sharded.shards.bit_length() - 1)
    grid = _Grid(vertices, outer, buckets // outer)
    vectors = worker.map(partial(_load, training=training, grid=grid), range(outer))
    for sweep in range(training.sweeps):
        mail = worker.map(
            partial(_pair_up, training=training, grid=grid, sweep=sweep),
            range(len(training.corpus.parts)),
        )
        for turn in range(outer):
            trained = worker.map(
                partial(_train_round, training=training, grid=grid, sweep=sweep, turn=turn),
                [
                    _Job(
                        at,
                        vectors[at][0],
                        vectors[at ^ turn][1],
                        [m[at * outer + turn] for m in mail],
                    )
                    for at in range(outer)
                ],
            )
            worker.drop(ref for refs in vectors for ref in refs)
            vectors = [[trained[at][0], trained[at ^ turn][1]] for at in range(outer)]
            worker.progress("skip-gram", sweep * outer + turn + 1, training.sweeps * outer)
        worker.drop(sent[0] for sent in mail)
        del mail
    width = settings.embedding.dimensions
    parts = worker.map(
        lambda worker, refs: (
            worker.put(Layers(*(v[:, :width] for v in worker.get_all(refs)))),
            None,
        ),
        vectors,
    )
    worker.drop(ref for refs in vectors for ref in refs)
    return sharded.array_of(parts, grid.cuts)


def _load(worker: Worker, task: int, training: TrainingInput, grid: _Grid) -> list[Ref]:
    vectors = training.start.rows(worker, *grid.cuts[task : task + 2])
    # Copies whose rows are whole cache lines. The zeros that fill them stay zero in training.
    padding = (0, 0), (0, -vectors.inputs.shape[1] % WIDTH)
    padded = partial(np.pad, pad_width=padding)
    return worker.put_all([worker.by_rows(padded, side) for side in vectors])


def _pair_up(
    worker: Worker, part: int, training: TrainingInput, grid: _Grid, sweep: int
) -> list[Ref]:
    """A parcel of (offsets, pairs) for each task and outer round."""
    paths, window = training.paths(worker, sweep, part), training.settings.embedding.window
    offsets, pairs = pair_up(paths, window, training.stream(sweep), grid.size, grid.cells)
    cells = grid.inner**2
    bounds = (offsets[first : first + cells + 1] for first in range(0, len(offsets) - 1, cells))
    return worker.put_all([(own - own[0], pairs[own[0] : own[-1]]) for own in bounds])


def _train_round(
    worker: Worker,
    job: _Job,
    training: TrainingInput,
    grid: _Grid,
    sweep: int,
    turn: int,
) -> list[Ref]:
    """One task's outer round: the cells of all its inner rounds, on threads."""
    task = job.task
    inputs, outputs, *parcels = worker.get_all([job.inputs, job.outputs, *job.parcels])
    firsts, buckets = (grid.cuts[task], grid.cuts[task ^ turn]), grid.outer * grid.inner

    def train_cell(cell: int) -> None:
        inner_turn, thread = divmod(cell, grid.inner)
        pairs = np.concatenate([pairs[at[cell] : at[cell + 1]] for at, pairs in parcels])
        round_ = turn * grid.inner + inner_turn
        rate = max(FINAL_RATE, training.rate * (1 - (sweep + round_ / buckets) / training.sweeps))
        stream = mix(training.stream(sweep), -1 - (task * grid.inner + thread) * buckets - round_)
        skipgram.train(inputs, outputs, *firsts, pairs, rate, np.uint64(stream))

    worker.after(train_cell, map(grid.prerequisites, range(grid.inner**2)))
    return worker.put_all([inputs, outputs])
