"""What a snapshot holds."""

from dataclasses import dataclass
from typing import Any

import pyarrow.parquet as pq

from amble.engine import Worker


@dataclass(frozen=True)
class WorkerWithSpark(Worker):
    """Runs its tasks in this process, and has a session for what Spark stages."""

    spark: Any = None


def rows_of(snapshot):
    tables = [pq.read_table(snapshot.folder.open(name)) for name in snapshot.files]
    assert all(table.schema == snapshot.schema for table in tables)
    return sorted(tuple(row.values()) for table in tables for row in table.to_pylist())


def rejects_of(snapshot):
    tables = (pq.read_table(snapshot.folder.open(name)) for name in snapshot.rejects.files)
    return [row for table in tables for row in table.to_pylist()]
