"""The operator: write an algorithm once as steps on shards, and it runs on one or on many."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from amble.engine import Executor, Parquet, Ref, ShardedArray, Worker
from amble.engine.sharded_array import add_up
from amble.graph.graph import Graph, balance
from amble.kernels import draws
from amble.kernels.csr import Csr

Result = TypeVar("Result")


class Reported(NamedTuple):
    """What a step returns to make a part and also send back a small value, for `reports`."""

    part: Any
    report: Any


@dataclass(frozen=True)
class Shard:
    """A task's range of vertices. What it does not ask for is not fetched."""

    worker: Worker
    graph: Graph
    cuts: tuple[int, ...]
    index: int

    @property
    def start(self) -> int:
        return self.cuts[self.index]

    @property
    def stop(self) -> int:
        return self.cuts[self.index + 1]

    @property
    def size(self) -> int:
        return self.stop - self.start

    @cached_property
    def vertices(self) -> pa.Table:
        return self.rows(self.graph.vertices)

    @cached_property
    def outgoing(self) -> Csr:
        return self.rows(self.graph.outgoing)

    @cached_property
    def incoming(self) -> Csr:
        return self.rows(self.graph.incoming) if self.graph.directed else self.outgoing

    @property
    def keys(self) -> pa.Array:
        return self.vertices["key"].combine_chunks()

    @property
    def hashes(self) -> np.ndarray:
        return np.array(self.vertices["hash"].to_numpy())

    @property
    def isolated(self) -> np.ndarray:
        return (self.outgoing.lengths == 0) & (self.incoming.lengths == 0)

    def rows(self, block: ShardedArray) -> Any:
        return block.rows(self.worker, self.start, self.stop)

    def uniform(self, seed: int, purpose: str, width: int) -> np.ndarray:
        """`width` draws in [0, 1) for each vertex, the same in any plan and any graph."""
        stream = int.from_bytes(purpose.encode()) % (2**61 - 1)
        return self.worker.by_rows(
            lambda hashes: draws.uniform(hashes, seed, stream, width), self.hashes
        )

    def owners(self, vertices: np.ndarray) -> np.ndarray:
        """The shard that holds each vertex."""
        return np.searchsorted(self.cuts, vertices, side="right") - 1


class ShardedGraph:
    """A graph cut into shards of about equal cost.

    A step is `step(shard, *parts)`, given each block's rows for that shard. It must leave them
    unchanged, and its closure is shipped to the task, so it must not hold the operator.
    """

    def __init__(self, worker: Worker, graph: Graph, shards: int = 1) -> None:
        bounds = balance(graph.marks, shards)
        self.worker, self.graph = worker, graph
        self.cuts = tuple(mark.vertex for mark in bounds)
        self.first_hashes = np.array([0, *(mark.hash for mark in bounds[1:-1])], np.uint64)

    @property
    def shards(self) -> int:
        return len(self.cuts) - 1

    def collect(self, step: Callable[..., Result], *blocks: ShardedArray) -> list[Result]:
        """A small result from each shard, in order."""
        graph, cuts = self.graph, self.cuts

        def work(worker: Worker, index: int) -> Result:
            shard = Shard(worker, graph, cuts, index)
            return step(shard, *map(shard.rows, blocks))

        return self.worker.map(work, range(self.shards))

    def sum(self, step: Callable[..., Any], *blocks: ShardedArray) -> Any:
        """The sum of a number, a small array or a tuple of those from each shard."""
        return add_up(self.collect(step, *blocks))

    def map(
        self, step: Callable[..., Any], *blocks: ShardedArray, keep: bool = False
    ) -> ShardedArray:
        """A new block. Unless it is to `keep`, its files go when it does."""
        return self.block(self.collect(_putting(step, keep), *blocks))

    def write(self, step: Callable[..., Iterable[pa.Table]], *blocks: ShardedArray) -> Parquet:
        """A table, from the batches that each shard yields."""
        return Parquet.join(
            self.collect(
                lambda shard, *parts: Parquet.write(shard.worker, step(shard, *parts)), *blocks
            )
        )

    def send(self, step: Callable[..., Sequence[Any]], *blocks: ShardedArray) -> list[list[Ref]]:
        """Mail for `receive`, from a step that returns a parcel for each shard."""
        return self.collect(
            lambda shard, *parts: shard.worker.put_all(step(shard, *parts)), *blocks
        )

    def receive(
        self,
        mail: Sequence[Sequence[Ref]],
        step: Callable[..., Any],
        *blocks: ShardedArray,
        keep: bool = False,
    ) -> ShardedArray:
        """A new block from `step(shard, parcels, *parts)`, with the parcels in order of sender."""
        graph, cuts, putting = self.graph, self.cuts, _putting(step, keep)

        def work(worker: Worker, index: int, parcels: list[Any]) -> tuple[Ref, Any]:
            shard = Shard(worker, graph, cuts, index)
            return putting(shard, parcels, *map(shard.rows, blocks))

        return self.block(self.worker.deliver(mail, work))

    def block(self, results: Sequence[tuple[Ref, Any]], cuts: Sequence[int] = ()) -> ShardedArray:
        """A block of (part, report) pairs, whose scratch files go when it does."""
        parts, reports = zip(*results, strict=True)
        block = ShardedArray(tuple(cuts or self.cuts), parts, reports)
        weakref.finalize(block, self.worker.drop, parts).atexit = False
        return block

    def unzip(self, block: ShardedArray) -> list[ShardedArray]:
        """A block for each member of a block of tuples."""
        refs = self.collect(lambda shard, part: [shard.worker.put(one) for one in part], block)
        return [self.block([(ref, None) for ref in parts]) for parts in zip(*refs, strict=True)]

    def fetched_sum(self, refs: Iterable[Ref]) -> np.ndarray:
        """The sum of arrays that are too large to report, read one at a time."""
        return reduce(np.add, map(self.worker.get, refs))


def on_shards(
    executor: Executor, graph: Graph, shards: int, program: Callable[..., Result], *arguments: Any
) -> Result:
    """Run `program(operator, *arguments)`: on one shard in a task, and on many from here."""
    return executor.run(
        lambda worker: program(ShardedGraph(worker, graph, shards), *arguments), shards
    )


def _putting(step: Callable[..., Any], keep: bool) -> Callable[..., tuple[Ref, Any]]:
    def put(shard: Shard, *parts: Any) -> tuple[Ref, Any]:
        result = step(shard, *parts)
        part, report = result if isinstance(result, Reported) else (result, None)
        return shard.worker.put(part, keep), report

    return put
