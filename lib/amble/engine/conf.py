"""A live session's properties, wherever they were set."""

from typing import TYPE_CHECKING

from amble.engine.session import is_connect

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_S3A = "fs.s3a."


def spark_conf(spark: "SparkSession") -> dict[str, str]:
    """Spark's properties, with all of `fs.s3a.*` under `spark.hadoop.`, the latest winning."""
    now = _session_conf(spark)
    at_start = {} if is_connect(spark) else dict(spark.sparkContext.getConf().getAll())
    hadoop = {} if is_connect(spark) else _hadoop_conf(spark)
    changed = {key: value for key, value in now.items() if at_start.get(key) != value}
    # Spark hands a session's properties to Hadoop under their own names.
    direct = {f"spark.hadoop.{key}": value for key, value in now.items() if key.startswith(_S3A)}
    return at_start | hadoop | changed | direct


def _session_conf(spark: "SparkSession") -> dict[str, str]:
    if hasattr(spark.conf, "getAll"):
        return dict(spark.conf.getAll)
    # Spark 3.5 lists them only in SQL, which hides the values of secrets.
    return {row.key: str(spark.conf.get(row.key)) for row in spark.sql("SET").collect()}


def _hadoop_conf(spark: "SparkSession") -> dict[str, str]:
    """What `core-site.xml` or a program has set, without Hadoop's and Spark's defaults."""
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    return {
        f"spark.hadoop.{_S3A}{name}": value
        for name, value in hadoop.getPropsWithPrefix(_S3A).items()
        if not any(
            source == "core-default.xml" or source.startswith("Set by Spark")
            for source in hadoop.getPropertySources(_S3A + name) or ()
        )
    }
