"""The functions with which users read a published table."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from amble.output.layout import Date, Output, table_files


def latest(
    output: str | os.PathLike[str],
    table: str,
    date: Date | None = None,
    spark_conf: Mapping[str, Any] = {},
) -> list[str]:
    """The Parquet files of `table` on the latest complete date, or on `date`.

    They all come from one run and never change. If the date is replaced, they stay readable for
    `publish.grace_hours`. `spark_conf` holds the `spark.hadoop.fs.s3a.*` properties for S3.
    """
    published = Output.at(output, spark_conf)
    return [
        str(published.root / name) for name in table_files(published.latest(table, date), table)
    ]


def read_arrow(
    output: str | os.PathLike[str],
    table: str,
    date: Date | None = None,
    spark_conf: Mapping[str, Any] = {},
    columns: list[str] | None = None,
) -> pa.Table:
    """The rows of the files that `latest` names, from a local disk or an object store."""
    published = Output.at(output, spark_conf)
    return published.read(published.latest(table, date), table, columns=columns)
