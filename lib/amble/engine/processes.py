"""Spark's Python worker processes, which are slow to start and to restart unless helped."""

import contextlib
import gc
import sys
import zipimport
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from amble.kernels.draws import hash_texts

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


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
    shorten_next_start()


def shorten_next_start() -> None:
    """Between tasks, Spark's Python worker re-reads every zip importer and collects garbage."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter):
            del sys.path_importer_cache[path]
    gc.collect()
    gc.freeze()
