"""Delta Lake, whose jars come from Maven Central."""

import datetime
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pyspark
import pytest
from pyspark.sql import SparkSession

from amble.config.inputs import Source
from amble.errors import InputError
from amble.sources import locate, read
from amble.storage.folder import Folder
from tests.sources.contents import rows_of

PACKAGES = {
    "3.5": "io.delta:delta-spark_2.12:3.3.2",
    "4.0": "io.delta:delta-spark_2.13:4.0.0",
    "4.1": "io.delta:delta-spark_4.1_2.13:4.1.0",
}
DATE = datetime.date(2024, 6, 30)


def read_after_a_delete(table, work):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.jars.packages": PACKAGES[pyspark.__version__[:3]],
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(work / "warehouse"),
        "spark.databricks.delta.snapshotPartitions": "1",
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        spark.sql("select id src, id + 1 dst from range(3)").write.save(table, "delta")
        spark.sql(f"delete from delta.`{table}` where src = 1")
        sources = [
            Source(path=table, format="delta", options=o) for o in ({}, {"versionAsOf": "0"})
        ]
        return [read(spark, s, "edges", Folder.at(work).fresh("s"), date=DATE) for s in sources]


def test_deleted_rows_stay_deleted(tmp_path):
    table = str(tmp_path / "table")
    # Jars can be added only to a new JVM, which takes a new process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        latest, first = pool.submit(read_after_a_delete, table, tmp_path).result()
    assert rows_of(latest) == [(0, 1, 1), (2, 3, 1)]
    assert first.rows == 3
    with pytest.raises(InputError, match="format: delta"):
        locate(Source(path=table), DATE, {})
