"""What a task can do: store values for other tasks, use its threads, and report its progress.

Tasks exchange data in MapReduce rounds. A *parcel* is the value that one sender has for one
receiver.
"""

import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from amble.engine.halved import height_of, restore
from amble.engine.progress import Progress
from amble.kernels.simd import aligned
from amble.storage import Folder
from amble.storage.mapping import LocalCopies, read_value
from amble.storage.values import decode, encode, write_values

Item = TypeVar("Item")
Result = TypeVar("Result")
_BYTES_AT_ONCE = 1 << 20
ROUNDS_IN_A_JOB = 8
"""A job's files and shuffles last until it ends, as a retry may need them. This bounds them."""


@dataclass(frozen=True)
class Ref:
    """A reference to a value in the work area, as a span of bytes in an immutable file.

    The driver handles only references, and never the values.
    """

    name: str
    start: int
    stop: int


@dataclass(frozen=True)
class _Held(Ref):
    """A value that never leaves its process, and so needs no file."""

    value: Any = field(repr=False, compare=False)


@dataclass(frozen=True)
class Tiles(Ref):
    """A float32 matrix, whose columns from `bounds[i]` on are `tiles[i]`, perhaps `Halved`."""

    tiles: tuple[Ref, ...]
    bounds: tuple[int, ...]

    @classmethod
    def of(cls, tiles: Sequence[Ref], bounds: tuple[int, ...]) -> Self:
        return cls(tiles[0].name, tiles[0].start, tiles[0].stop, tuple(tiles), bounds)


class Senders(NamedTuple):
    """The map side of a round, which has not run yet.

    A task for each of the `items`, of which there is at least one, runs `send(worker, item)`. That
    yields pairs of a receiver's number and a parcel for it, as many as it likes.
    """

    send: "Callable[[Worker, Any], Iterable[tuple[int, Any]]]"
    items: Sequence[Any]


Forward = Callable[["Worker", int, list[Any]], Iterable[tuple[int, Any]]]
"""A receiver that sends again: it gets its number and its parcels, and yields as a sender does."""


class Pending:
    """The steps that a worker has put off, and the dropped files that those may still read."""

    def __init__(self) -> None:
        self.backlog: Callable[[], None] | None = None
        self.drops: list[Callable[[], Any]] = []
        self.is_running = False

    def __reduce__(self) -> tuple:
        return Pending, ()


@dataclass(frozen=True)
class Worker:
    """What an algorithm sees of the engine. The driver's `Executor` is one too.

    `area` and `scratch` are the folders under `root` for values that are kept and for those that
    are not. A worker that is `alone` runs the whole algorithm in one process, and so holds scratch
    values in memory. `memory` is the bytes that its arrays may take.

    `copies` are those that the tasks on an executor share. `replicas` is the number of executors
    that the plan lets hold the whole graph beside sharded vectors, and is 0 in any other plan.

    Every file gets a new name. A retried or speculative task therefore cannot harm another's files,
    and the driver learns only the names of complete files.
    """

    root: Folder
    area: str = "results"
    scratch: str = "scratch"
    threads: int = 1
    alone: bool = False
    progress: Progress = field(default_factory=Progress)
    memory: int = sys.maxsize
    copies: LocalCopies | None = None
    replicas: int = 0
    pending: Pending = field(default_factory=Pending, compare=False, repr=False)

    @property
    def runs_jobs(self) -> bool:
        """Whether each `map` is a job, so that steps gain by being pickled to share one."""
        return not self.alone

    def catch_up(self) -> None:
        """Run the steps that were put off: see `backlog`. `map` and `exchange` begin with this."""
        pending = self.pending
        if pending.backlog and not pending.is_running:
            pending.is_running = True
            try:
                pending.backlog()
            finally:
                pending.backlog, pending.is_running = None, False
            while pending.drops:
                pending.drops.pop()()

    def map(self, work: "Callable[[Worker, Item], Result]", items: Iterable[Item]) -> list[Result]:
        """`work(worker, item)` for each item, in order. Here they share this process."""
        self.catch_up()
        items = list(items)
        share = self.memory // max(1, min(self.threads, len(items)))
        worker = self if len(items) == 1 else replace(self, threads=1, memory=share)
        return self.parallel(lambda item: work(worker, item), items)

    def exchange(
        self,
        senders: Senders,
        receive: "Callable[[Worker, int, list[Any]], Result]",
        receivers: int,
        through: Sequence[Forward] = (),
    ) -> list[Result]:
        """Run a round: the senders, and then `receive(worker, index, parcels)` for each receiver.

        With `through`, the parcels first go to each of those in turn, which is a round more each.

        A receiver gets its parcels in the order of their senders, so sums always run in one order.
        Here they wait as stored values, which are in memory if this worker is `alone`.
        """

        def post(send: Callable[..., Any], worker: Worker, *given: Any) -> list[tuple[int, Ref]]:
            return [(index, worker.put(parcel)) for index, parcel in send(worker, *given)]

        def open_box(work: Callable[..., Any], worker: Worker, index: int) -> Any:
            box = boxes.pop(index)
            result = work(worker, index, worker.get_all(box))
            worker.drop(box)
            return result

        done: list[Any] = self.map(partial(post, senders.send), senders.items)
        works: list[Any] = [*(partial(post, forward) for forward in through), receive]
        for work in works:
            boxes: dict[int, list[Ref]] = {index: [] for index in range(receivers)}
            while done:
                for index, ref in done.pop(0):
                    boxes[index].append(ref)
            done = self.map(partial(open_box, work), range(receivers))
        return done

    def parallel(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`work(item)` for each item, in order, on this task's threads."""
        items = list(items)
        if self.threads == 1 or len(items) <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(work, items))

    def after(self, work: Callable[[int], None], prerequisites: Iterable[Iterable[int]]) -> None:
        """Run `work(i)` on this task's threads, once the earlier jobs in `prerequisites[i]` end."""

        def run(index: int, earlier: list[Future[None]]) -> None:
            for job in earlier:
                job.result()
            work(index)

        jobs: list[Future[None]] = []
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                for index, earlier in enumerate(prerequisites):
                    jobs.append(pool.submit(run, index, [jobs[at] for at in earlier]))
                for job in jobs:
                    job.result()
            finally:
                pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for them all.

    def spans(self, work: Callable[[int, int], Result], size: int, step: int) -> list[Result]:
        """`work(start, stop)` over `range(size)` in steps, on this task's threads."""
        return self.parallel(lambda span: work(*span), spans_of(size, step))

    def stream(self, work: Callable[[int, int], Result], size: int, step: int) -> Iterator[Result]:
        """As `spans`, but holding no more results at once than there are threads."""
        spans = spans_of(size, step)
        for first in range(0, len(spans), self.threads):
            yield from self.parallel(lambda span: work(*span), spans[first : first + self.threads])

    def by_rows(self, work: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
        """Compute `work(*arrays)` in chunks of rows. A row's result must depend on that row alone.

        The chunks are shared among threads, and are small enough that temporary arrays stay in the
        cache.
        """
        first = work(*(array[:1] for array in arrays))
        out = aligned((len(arrays[0]), *first.shape[1:]), first.dtype)

        def some(start: int, stop: int) -> None:
            out[start:stop] = work(*(array[start:stop] for array in arrays))

        self.spans(some, len(out), max(1, _BYTES_AT_ONCE // max(1, first.nbytes)))
        return out

    def put(self, value: Any, keep: bool = False) -> Ref:
        """Store a value for later tasks of this stage or, with `keep`, for later stages too."""
        return self.put_all([value], keep)[0]

    def put_all(self, values: Sequence[Any], keep: bool = False) -> list[Ref]:
        """Store several values in one file, from which each can be read alone."""
        if not keep and (self.alone or all(value is None for value in values)):
            return [_Held("", 0, 0, value) for value in values]
        name = f"{self.area if keep else self.scratch}/{uuid.uuid4().hex}"
        return [Ref(name, *span) for span in write_values(self.root, name, values)]

    def get(self, ref: Ref) -> Any:
        if isinstance(ref, _Held):
            return ref.value
        if isinstance(ref, Tiles):
            tiles = replace(self, copies=None).get_all(ref.tiles)
            rows = aligned((height_of(tiles[0]), ref.bounds[-1]), np.dtype("f4"))
            for tile, (start, stop) in zip(tiles, pairwise(ref.bounds), strict=True):
                restore(tile, rows[:, start:stop])
            return rows
        return read_value(self.root, ref.name, ref.start, ref.stop, self.copies)

    def opened(self, ref: Ref) -> Ref:
        """The same value for this worker's tasks, mapped only once if they share this process."""
        return _Held("", 0, 0, self.get(ref))

    def joined(self, refs: Sequence[Ref], join: Callable[[list[Any]], Any]) -> Any:
        """`join` of these values. If they are large, it runs once on each executor."""
        if not self.copies or sum(ref.stop - ref.start for ref in refs) < self.copies.least:
            return join(self.get_all(refs))
        reader, key = replace(self, copies=None), f"{self.root.uri} {refs}"
        return decode(self.copies.mapped(key, lambda: encode(join(reader.get_all(refs)))))

    def get_all(self, refs: Iterable[Ref]) -> list[Any]:
        if self.root.is_local:
            return [self.get(ref) for ref in refs]
        with ThreadPoolExecutor(8) as pool:  # An object store's cost is the wait for each request.
            return list(pool.map(self.get, refs))

    def drop(self, refs: Iterable[Ref]) -> None:
        """Delete the files of these values, except those that were stored with `keep`."""
        refs = [one for ref in refs for one in (ref.tiles if isinstance(ref, Tiles) else [ref])]
        names = {ref.name for ref in refs if ref.name.startswith(f"{self.scratch}/")}
        deleting = replace(self, threads=8).parallel
        if self.pending.backlog:
            self.pending.drops.append(partial(deleting, self.root.delete, names))
        else:
            deleting(self.root.delete, names)


def spans_of(size: int, step: int) -> list[tuple[int, int]]:
    """The (start, stop) pairs that cover `range(size)` in steps. An empty range has one span."""
    return list(pairwise([*range(0, max(size, 1), step), size]))
