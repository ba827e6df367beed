"""A published table as a Spark DataFrame."""

import os

from pyspark.sql import DataFrame, SparkSession

from amble.engine.conf import spark_conf
from amble.output.layout import Date, Output


def read_spark(
    spark: SparkSession, output: str | os.PathLike[str], table: str, date: Date | None = None
) -> DataFrame:
    """The files that `amble.latest` names, even where Spark would take their paths for globs."""
    files = Output.at(output, spark_conf(spark)).files(table, date)
    return spark.read.parquet(*(file.pattern for file in files))
