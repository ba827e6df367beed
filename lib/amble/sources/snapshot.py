"""A validated copy of one input."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from amble.storage.folder import Folder

MAX_REJECT_LENGTH = 10_000

ALL_ROWS = "rows"
"""The subfolder with every row. Those that are left out have a `reason`."""
GOOD_ROWS = "good"
"""The subfolder with the good rows, if any were left out."""


@dataclass(frozen=True)
class Snapshot:
    """One input as Parquet in `folder`, with the standard columns of its kind.

    `schema` is Spark's, as JSON text. `rows` counts the good rows and `rejected` the bad ones.
    `fingerprint` depends on the good rows' values, with ids as text, and not on their order,
    partitions or format. `notes` tells how the input was read; `notes["late"]` counts the rows
    that were later than the run's date.
    """

    folder: Folder
    schema: str
    rows: int
    fingerprint: str
    rejected: int
    notes: dict[str, Any]

    def rejects(self, spark: SparkSession) -> DataFrame:
        """The text of each bad `row`, and the `reason`."""
        schema = T.StructType().add("row", T.StringType()).add("reason", T.StringType())
        rows = spark.read.schema(schema).parquet((self.folder / ALL_ROWS).pattern)
        return rows.where(F.col("row").isNotNull())

    def files(self) -> list[str]:
        """The Parquet files, relative to `folder`, which hold the good rows only.

        Read the schema's columns by name: a file may have more.
        """
        names = (self.folder / self._good).names()
        return [f"{self._good}/{name}" for name in names if name.endswith(".parquet")]

    @property
    def _good(self) -> str:
        return GOOD_ROWS if self.rejected or self.notes.get("late") else ALL_ROWS
