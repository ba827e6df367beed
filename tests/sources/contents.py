"""A snapshot's rows as a task would read them, and as Spark does."""

import json

import pyarrow.parquet as pq
from pyspark.sql import types as T


def rows_of(snapshot):
    names = [field["name"] for field in json.loads(snapshot.schema)["fields"]]
    tables = (pq.read_table(snapshot.folder.open(name), columns=names) for name in snapshot.files())
    return sorted(tuple(row.values()) for table in tables for row in table.to_pylist())


def frame_of(snapshot, spark):
    schema = T.StructType.fromJson(json.loads(snapshot.schema))
    paths = [(snapshot.folder / name).pattern for name in snapshot.files()]
    return spark.read.schema(schema).parquet(*paths)
