"""The driver's side of the tasks: Spark schedules and retries them."""

import contextlib
import gc
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from py4j.protocol import Py4JJavaError

from amble.errors import AmbleError
from amble.kernels.draws import hash_texts
from amble.tasks.progress import Relay
from amble.tasks.resources import Resources
from amble.tasks.worker import Item, Result, Worker

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True, kw_only=True)
class Cluster(Worker):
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


@contextlib.contextmanager
def warming_up(spark: "SparkSession") -> Iterator[None]:
    """Have Spark start its Python workers meanwhile, each of which takes a second to load."""
    context = spark.sparkContext
    slots = context.defaultParallelism
    with ThreadPoolExecutor(1) as pool:
        pool.submit(context.parallelize(range(slots), slots).map(_load).collect)
        yield


def _load(_: int) -> None:
    hash_texts(np.zeros(1, np.int64), np.zeros(0, np.uint8))  # numba's first call is its slowest.
    pa.array([0])  # pyarrow imports pandas here.
    _shorten_next_start()


def _attempt(work: Callable[[Worker, Any], Any], worker: Worker, item: Any) -> Any:
    try:
        return work(worker, item)
    except AmbleError as error:
        return error  # A retry would not help, and Spark would bury the message in a trace.
    finally:
        _shorten_next_start()


def _shorten_next_start() -> None:
    """Between tasks, Spark's Python worker re-reads every zip importer and collects garbage."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    gc.collect()
    gc.freeze()
