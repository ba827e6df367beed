"""The Spark engine: Spark schedules and retries the tasks.

It uses the DataFrame API alone, so classic Spark and Spark Connect take the same path.
"""

import gc
import pickle
import re
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from amble.engine.executor import Executor
from amble.engine.progress import Relay
from amble.engine.session import own_python
from amble.engine.worker import Item, Result, Worker
from amble.errors import AmbleError, InputError
from amble.redaction import redact

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SHARED_BYTES = 1 << 20  # Items of up to this size in all are simply sent to every task.
_NO_ENVIRONMENT = re.compile(
    r"No module named \S+|Cannot run program \"[^\"]*\"|Python in worker has different version"
    r"|\w+ >= \S+ must be installed"
)


class SparkExecutor(Executor):
    """Each item of `map` is one Spark task."""

    def map(self, work: Callable[[Worker, Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if not items:
            return []
        threads = max(1, self.resources.cores // len(items))
        worker = Worker(self.root, self.area, self.scratch, threads)
        return run_tasks(self.spark, partial(work, worker), items)

    def parallelism(self) -> int:
        # Spark cuts a range into as many partitions as it has slots, so the last row tells.
        last = self.spark.range(1 << 16).where(f"id = {(1 << 16) - 1}")
        return last.selectExpr("spark_partition_id()").collect()[0][0] + 1

    def for_shards(self, shards: int) -> Executor:
        return self

    def run_alone(self, program: Callable[[Worker], Result]) -> Result:
        relay = Relay(self.root / self.scratch)
        with relay.listening():
            return self.map(
                lambda worker, _: program(replace(worker, alone=True, progress=relay)), [0]
            )[0]


def run_tasks(
    spark: "SparkSession", work: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """`work(item)` in a task for each item. The results come back in the order of the items."""
    from pyspark import cloudpickle
    from pyspark.errors import PySparkException

    pickled = [cloudpickle.dumps(item) for item in items]
    with own_python(spark):
        tasks = spark.range(0, len(items), 1, len(items))
        if sum(map(len, pickled)) > _SHARED_BYTES:  # A broadcast join keeps the partitions.
            own = spark.createDataFrame(list(enumerate(pickled)), "id long, item binary")
            tasks, pickled = tasks.join(own.hint("broadcast"), "id", "left"), []
        job = tasks.mapInArrow(partial(_task, work, pickled), "id long, result binary")
    try:
        rows = job.collect()
    except Exception as error:
        # A classic session lets the JVM's other exceptions through in a wrapper.
        if isinstance(error, PySparkException) or hasattr(error, "java_exception"):
            raise _explained(error) from None
        raise
    results = [pickle.loads(row.result) for row in sorted(rows, key=lambda row: row.id)]
    for result in results:
        if isinstance(result, AmbleError):
            raise result
    return results


def _task(
    work: Callable[[Any], Any], items: Sequence[bytes], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    from pyspark import cloudpickle

    for row in [row for batch in batches for row in batch.to_pylist()]:
        try:
            result = work(pickle.loads(row.get("item") or items[row["id"]]))
        except AmbleError as error:
            result = error  # A retry would not help, and Spark would bury the message in a trace.
        finally:
            _shorten_next_start()
        yield pa.RecordBatch.from_pydict({"id": [row["id"]], "result": [cloudpickle.dumps(result)]})


def _shorten_next_start() -> None:
    """Between tasks, Spark's Python worker re-reads every zip importer and collects garbage."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    gc.collect()
    gc.freeze()


def _explained(error: Any) -> AmbleError:
    """A failed job's cause, without the JVM's trace."""
    text = str(error.java_exception.getMessage() if hasattr(error, "java_exception") else error)
    cause = redact(re.split(r"\n\tat |\n+JVM stacktrace", text)[0].strip())
    if missing := _NO_ENVIRONMENT.search(cause):
        return InputError(
            f"Spark's tasks cannot load amble ({missing[0]}). Install it on the executors and name "
            f"its Python {sys.version_info.major}.{sys.version_info.minor} in PYSPARK_PYTHON, or "
            "send them the archive that `amble pack` makes"
        )
    return AmbleError(f"a Spark task failed. {cause}")
