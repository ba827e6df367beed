"""Write an algorithm once, as steps on a shard, and run it on one shard or on many."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar, overload

import numpy as np
import pyarrow as pa

from amble.engine import Executor, Parquet, Ref, Senders, ShardedArray, Worker
from amble.engine.backlog import Call, defer, pickled, use_up
from amble.engine.sharded_array import add_up
from amble.graph.graph import Graph, balance
from amble.graph.shard import Shard
from amble.storage.mapping import unmapped

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
R = TypeVar("R")
_REPORT_BYTES = 1 << 16
_ON_DRIVER, _IN_TASK = 4, 32  # The most large values that each adds up.


class Reported(NamedTuple, Generic[Result]):
    """A step's result in two pieces: the `part` to store, and a small `report` for the driver.

    The reports of all shards become the new array's `reports`.
    """

    part: Result
    report: Any


@dataclass(frozen=True)
class _OnShard:
    """A step as the work of a task, whose item is the number of its shard."""

    place: Callable[[Worker, int], Shard]
    step: Callable[..., Any]
    arrays: Sequence[ShardedArray]

    def __call__(self, worker: Worker, index: int, *parcels: list[Any]) -> Any:
        shard = self.place(worker, index)
        return self.step(shard, *parcels, *map(shard.rows, self.arrays))


@dataclass(frozen=True)
class _Sending:
    """The work of a task that sends. It can be put off as a `call`, if that is given."""

    work: _OnShard
    call: Call | None

    def __call__(self, worker: Worker, index: int) -> Iterable[tuple[int, Any]]:
        return enumerate(self.work(worker, index))


class ShardedGraph:
    """A graph cut into shards of about equal cost, and the ways to run a step on each shard.

    A step is called as `step(shard, *parts)`, with that shard's rows of each of the given arrays.
    It must leave them unchanged, except in `overwrite`. Its closure is sent to the task, so it must
    not refer to the `ShardedGraph`.

    On many shards, steps wait until a result is looked at, and then run as one job: see `backlog`.
    So read an array's reports as late as you can, and give a step its arrays as arguments.
    """

    def __init__(self, worker: Worker, graph: Graph, shards: int = 1) -> None:
        bounds = balance(graph.cut_points, shards)
        self.worker, self.graph = worker, graph
        self.cuts = tuple(point.vertex for point in bounds)
        self.first_hashes = np.array([0, *(point.hash for point in bounds[1:-1])], np.uint64)
        self.exchanges: dict[int, Any] = {}  # What each `Matrix` has worked out about its rows.

    @property
    def shards(self) -> int:
        return len(self.cuts) - 1

    def collect(self, step: Callable[..., Result], *arrays: ShardedArray) -> list[Result]:
        """Run a step on each shard, and return the results in order. They must be small."""
        if self._defers:
            return list(self.map(lambda *given: Reported(None, step(*given)), *arrays).reports)
        return self.worker.map(_OnShard(self._place, step, arrays), range(self.shards))

    def sum(self, step: Callable[..., Any], *arrays: ShardedArray) -> Any:
        """The sum of a number, an array or a tuple of those from each shard."""

        def work(shard: Shard, *parts: Any) -> Any:
            value = step(shard, *parts)
            members = tuple(map(np.asarray, value if isinstance(value, tuple) else [value]))
            if len(shard.cuts) - 1 <= _ON_DRIVER or sum(m.nbytes for m in members) < _REPORT_BYTES:
                return value
            return shard.worker.put(members if isinstance(value, tuple) else members[0])

        values = self.collect(work, *arrays)
        refs = [value for value in values if isinstance(value, Ref)]
        small = [value for value in values if not isinstance(value, Ref)]
        total = add_up([*small, self.fetched_sum(refs)] if refs else small)
        self.worker.drop(refs)
        return total

    @overload
    def map(
        self, step: Callable[[Shard], Reported[R]], /, *, keep: bool = ...
    ) -> ShardedArray[R]: ...
    @overload
    def map(self, step: Callable[[Shard], R], /, *, keep: bool = ...) -> ShardedArray[R]: ...
    @overload
    def map(
        self, step: Callable[[Shard, A], Reported[R]], a: ShardedArray[A], /, *, keep: bool = ...
    ) -> ShardedArray[R]: ...
    @overload
    def map(
        self, step: Callable[[Shard, A], R], a: ShardedArray[A], /, *, keep: bool = ...
    ) -> ShardedArray[R]: ...
    @overload
    def map(
        self,
        step: Callable[[Shard, A, B], Reported[R]],
        a: ShardedArray[A],
        b: ShardedArray[B],
        /,
        *,
        keep: bool = ...,
    ) -> ShardedArray[R]: ...
    @overload
    def map(
        self,
        step: Callable[[Shard, A, B], R],
        a: ShardedArray[A],
        b: ShardedArray[B],
        /,
        *,
        keep: bool = ...,
    ) -> ShardedArray[R]: ...
    @overload
    def map(
        self,
        step: Callable[Concatenate[Shard, A, B, C, ...], Reported[R]],
        a: ShardedArray[A],
        b: ShardedArray[B],
        c: ShardedArray[C],
        /,
        *more: ShardedArray,
        keep: bool = ...,
    ) -> ShardedArray[R]: ...
    @overload
    def map(
        self,
        step: Callable[Concatenate[Shard, A, B, C, ...], R],
        a: ShardedArray[A],
        b: ShardedArray[B],
        c: ShardedArray[C],
        /,
        *more: ShardedArray,
        keep: bool = ...,
    ) -> ShardedArray[R]: ...
    def map(
        self, step: Callable[..., Any], *arrays: ShardedArray, keep: bool = False
    ) -> ShardedArray:
        """Run a step on each shard, and store the results as the parts of a new array.

        Unless `keep` is set, the array's files are deleted when it is garbage collected.
        """
        if self._defers:
            return self._deferred(step, arrays, None, keep)
        return self.array_of(self.collect(_storing(step, keep), *arrays))

    def overwrite(
        self,
        step: Callable[Concatenate[Shard, A, ...], Reported[A] | A],
        array: ShardedArray[A],
        *others: ShardedArray,
        keep: bool = False,
    ) -> ShardedArray[A]:
        """As `map`, for a step that saves memory by writing over its part of `array`.

        That array is used up, and must not be read again.
        """

        def writing(shard: Shard, part: A, *more: Any) -> Any:
            return step(shard, unmapped(part), *more)

        if self._defers:
            return self._deferred(writing, (array, *others), None, keep, overwrites=True)
        return self.map(writing, array, *others, keep=keep)

    def map_with(
        self, step: Callable[..., Any], value: Any, *arrays: ShardedArray, keep: bool = False
    ) -> ShardedArray:
        """`map` of `step(shard, value, *parts)`, for a value too large to send with each task."""
        stored = self.worker.put(value)
        result = self.map(
            lambda shard, *parts: step(shard, shard.worker.get(stored), *parts), *arrays, keep=keep
        )
        self.worker.drop([stored])
        return result

    def write(self, step: Callable[..., Iterable[pa.Table]], *arrays: ShardedArray) -> Parquet:
        """A table, from the batches that each shard yields."""
        return Parquet.join(
            self.collect(
                lambda shard, *parts: Parquet.write(shard.worker, step(shard, *parts)), *arrays
            )
        )

    def send(self, step: Callable[..., Iterable[Any]], *arrays: ShardedArray) -> Senders:
        """The map side of a round, whose step gives a parcel for each shard. `receive` runs it."""
        call = Call(self.cuts, self._pickled_place, step, arrays) if self._defers else None
        return Senders(_Sending(_OnShard(self._place, step, arrays), call), range(self.shards))

    def receive(
        self, senders: Senders, step: Callable[..., Any], *arrays: ShardedArray, keep: bool = False
    ) -> ShardedArray:
        """A new array from `step(shard, parcels, *parts)`, with the parcels in order of sender."""
        sending = senders.send.call if isinstance(senders.send, _Sending) else None
        if self._defers and sending and len(sending.cuts) == len(self.cuts):
            return self._deferred(step, arrays, sending, keep)
        work = _OnShard(self._place, _storing(step, keep), arrays)
        return self.array_of(self.worker.exchange(senders, work, self.shards))

    def array_of(
        self, results: Sequence[tuple[Ref, Any]], cuts: Sequence[int] = ()
    ) -> ShardedArray:
        """An array of (part, report) pairs. Its scratch files last as long as the object does."""
        parts, reports = zip(*results, strict=True)
        array: ShardedArray = ShardedArray(tuple(cuts or self.cuts), parts, reports)
        weakref.finalize(array, self.worker.drop, parts).atexit = False
        return array

    def fetched_sum(self, refs: Iterable[Ref]) -> Any:
        """The sum of arrays, or tuples of them, that are too large to report.

        Many are added up in a tree of tasks, so the driver's share does not grow with the shards.
        """
        refs = list(refs)
        if len(refs) <= _ON_DRIVER:
            return _stored_sum(self.worker, refs)
        groups = [refs[first : first + _IN_TASK] for first in range(0, len(refs), _IN_TASK)]
        sums = self.worker.map(lambda worker, some: worker.put(_stored_sum(worker, some)), groups)
        total = self.fetched_sum(sums)
        self.worker.drop(sums)
        return total

    @property
    def _defers(self) -> bool:
        return self.shards > 1 and self.worker.runs_jobs

    @property
    def _place(self) -> Callable[[Worker, int], Shard]:
        return partial(_shard, self.graph, self.cuts)

    @cached_property
    def _pickled_place(self) -> bytes:
        return pickled(self._place)

    def _deferred(
        self,
        step: Callable[..., Any],
        arrays: Sequence[ShardedArray],
        sending: Call | None,
        keep: bool,
        overwrites: bool = False,
    ) -> ShardedArray:
        call = Call(self.cuts, self._pickled_place, partial(_reported, step), arrays)
        array = defer(self.worker, call, sending, keep)
        if overwrites:
            use_up(arrays[0])
        # What is kept may go into a stage's record, and so is made at once.
        return ShardedArray(array.cuts, array.parts, array.reports) if keep else array


def on_shards(
    executor: Executor,
    graph: Graph,
    shards: int,
    algorithm: Callable[Concatenate[ShardedGraph, Arguments], Result],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Result:
    """Run `algorithm(sharded_graph, ...)` inside one task for one shard, or from here for many."""

    def program(worker: Worker) -> Result:
        result = algorithm(ShardedGraph(worker, graph, shards), *arguments, **keywords)
        worker.catch_up()
        return result

    return executor.run(program, shards)


def _shard(graph: Graph, cuts: tuple[int, ...], worker: Worker, index: int) -> Shard:
    return Shard(worker, graph, cuts, index)


def _reported(step: Callable[..., Any], *given: Any) -> Reported:
    result = step(*given)
    return result if isinstance(result, Reported) else Reported(result, None)


def _stored_sum(worker: Worker, refs: Sequence[Ref]) -> Any:
    total = reduce(lambda one, other: add_up([one, other]), map(worker.get, refs))
    return tuple(map(np.asarray, total)) if isinstance(total, tuple) else total


def _storing(step: Callable[..., Any], keep: bool) -> Callable[..., tuple[Ref, Any]]:
    def put(shard: Shard, *parts: Any) -> tuple[Ref, Any]:
        part, report = _reported(step, shard, *parts)
        return shard.worker.put(part, keep), report

    return put
