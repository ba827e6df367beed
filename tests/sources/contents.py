"""A snapshot's rows as a task would read them, without Spark."""

import json

import pyarrow.parquet as pq


def rows_of(snapshot):
    names = [field["name"] for field in json.loads(snapshot.schema)["fields"]]
    tables = (pq.read_table(snapshot.folder.open(name), columns=names) for name in snapshot.files())
    return sorted(tuple(row.values()) for table in tables for row in table.to_pylist())
