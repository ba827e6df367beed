"""The driver's side of the tasks: Spark schedules and retries them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from py4j.protocol import Py4JJavaError

from amble.engine.processes import shorten_next_start
from amble.engine.progress import Relay
from amble.engine.resources import Resources
from amble.engine.worker import Item, Result, Worker
from amble.errors import AmbleError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True, kw_only=True)
class Executor(Worker):
    """A `Worker` whose `map` runs Spark tasks. It stays on the driver."""

    spark: "SparkSession" = field(repr=False)
    resources: Resources

    def map(self, work: Callable[[Worker, Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if not items:
            return []
        threads = max(1, self.resources.cores // len(items))
        worker = Worker(self.root, self.area, self.scratch, threads)
        tasks = self.spark.sparkContext.parallelize(items, len(items))
        try:
            results = tasks.map(partial(_attempt, work, worker)).collect()
        except Py4JJavaError as error:
            cause = str(error.java_exception.getMessage()).partition("\n\tat ")[0]
            raise AmbleError(f"a Spark task failed. {cause.strip()}") from None
        for result in results:
            if isinstance(result, AmbleError):
                raise result
        return results

    def run(self, program: Callable[[Worker], Result], shards: int) -> Result:
        """Run a program that is written as steps of `map`.

        On many shards it runs here, and its steps are Spark jobs. On one, all of it runs in a
        single task, its steps pass values in memory, and only those put to `keep` outlive it.
        """
        if shards > 1:
            return program(self)
        relay = Relay(self.root / self.scratch)
        with relay.listening():
            return self.map(
                lambda worker, _: program(replace(worker, alone=True, progress=relay)), [0]
            )[0]


def _attempt(work: Callable[[Worker, Any], Any], worker: Worker, item: Any) -> Any:
    try:
        return work(worker, item)
    except AmbleError as error:
        return error  # A retry would not help, and Spark would bury the message in a trace.
    finally:
        shorten_next_start()
