"""The Spark session of a run: the caller's, spark-submit's, or one that is started for it."""

import contextlib
import os
from collections.abc import Iterator

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from amble.config import Config
from amble.engine.launching import spark_log, start
from amble.engine.properties import WITHHELD


def is_provided() -> bool:
    """Whether a JVM is there already, with settings of its own."""
    return "PYSPARK_GATEWAY_PORT" in os.environ or _callers() is not None


def _callers() -> SparkSession | None:
    """The active session is known only to its own thread, and the context to all."""
    if active := SparkSession.getActiveSession():
        return active
    return SparkSession.builder.getOrCreate() if SparkContext._active_spark_context else None


@contextlib.contextmanager
def session(config: Config, last: bool = False) -> Iterator[SparkSession]:
    """A caller's session is used as it is, and left running.

    With `last`, the process ends next. A local JVM then stops by itself, which saves the second
    that pyspark waits in `stop` for one of its own threads.
    """
    if active := _callers():
        yield active
    elif is_provided():
        with _submitted(config) as spark:
            yield spark
    elif last and config.spark.master.startswith("local"):
        with spark_log() as file:
            yield start(config, file)
    else:
        with spark_log() as file, start(config, file) as spark:
            yield spark


def _submitted(config: Config) -> SparkSession:
    SparkContext._ensure_initialized()  # Only then does SparkConf see spark-submit's settings.
    conf = SparkConf()
    withheld = conf.get(WITHHELD, "").split(",")
    for key, value in config.spark.properties.items():
        if key in withheld or not conf.contains(key):
            conf.set(key, value)
    if conf.get("spark.master") == "local[*]":  # What spark-submit fills in when given no master.
        conf.setMaster(config.spark.master)
    return SparkSession.builder.config(conf=conf).getOrCreate()
