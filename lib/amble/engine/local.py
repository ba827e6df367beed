"""The local engine: one shard, on this process's threads, with no JVM."""

from collections.abc import Callable, Iterable

from threadpoolctl import threadpool_limits

from amble.engine.executor import Executor
from amble.engine.spark.executor import SparkExecutor
from amble.engine.worker import Item, Result, Worker


class LocalExecutor(Executor):
    """It runs tasks on threads, and hands work on more than one shard to Spark."""

    @property
    def runs_jobs(self) -> bool:
        return False

    def map(self, work: Callable[[Worker, Item], Result], items: Iterable[Item]) -> list[Result]:
        self.catch_up()
        worker = Worker(
            self.root, self.area, self.scratch, self.resources.cores, memory=self.memory
        )
        # As in Spark's tasks. BLAS's own threads would compete with the worker's, and would make
        # the order of its sums depend on the cores.
        with threadpool_limits(1, "blas"):
            return worker.map(work, items)

    def parallelism(self) -> int:
        return self.resources.cores

    def for_shards(self, shards: int) -> Executor:
        if shards == 1:
            return self
        self.engine.require_spark(f"work on {shards} shards")
        return SparkExecutor(**vars(self))
