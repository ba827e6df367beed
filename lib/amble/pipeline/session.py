"""The Spark session of a run: the caller's, spark-submit's, or one that is started for it."""

import contextlib
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from amble.config import Config
from amble.errors import AmbleError, InputError, redact
from amble.graph.frames import package

log = logging.getLogger(__name__)

QUIET = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}


def local(small: bool) -> dict[str, str]:
    """The properties of a JVM that serves one local run, and spends most of it loading classes."""
    # Spark's jars are trusted with everything already, so verifying them again guards nothing.
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:MetaspaceSize=256m"
    if small:  # On a small input, the optimising compiler never pays off.
        flags += " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": flags,
        # Else tasks ask the driver, by a message, for each name that generated code looks up.
        "spark.sql.artifact.isolation.enabled": "false",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
    }


def is_provided() -> bool:
    """Whether a JVM is there already, with settings of its own."""
    return "PYSPARK_GATEWAY_PORT" in os.environ or _callers() is not None


def _callers() -> SparkSession | None:
    """The active session is known only to its own thread, and the context to all."""
    if active := SparkSession.getActiveSession():
        return active
    return SparkSession.builder.getOrCreate() if SparkContext._active_spark_context else None


def jars(config: Config) -> dict[str, str]:
    """The properties that bring GraphFrames, for a pipeline that needs it."""
    if not (config.graph.min_core or config.graph.largest_component):
        return {}
    if config.spark.graphframes_jar:
        return {"spark.jars": config.spark.graphframes_jar}
    return {"spark.jars.packages": package()}


@contextlib.contextmanager
def session(config: Config, small: bool = False, last: bool = False) -> Iterator[SparkSession]:
    """A caller's session is used as it is, and left running.

    With `last`, the process ends next. A local JVM then stops by itself, which saves the second
    that pyspark waits in `stop` for one of its own threads.
    """
    if active := _callers():
        yield active
    elif is_provided():
        with _submitted(config) as spark:
            yield spark
    else:
        with _spark_log() as file, contextlib.ExitStack() as stopping:
            yield stopping.enter_context(_started(config, small, file))
            if last and config.spark.master.startswith("local"):
                stopping.pop_all()


def _submitted(config: Config) -> SparkSession:
    SparkContext._ensure_initialized()  # Only then does SparkConf see spark-submit's settings.
    conf = SparkConf()
    for key, value in config.spark.properties.items():
        conf.setIfMissing(key, value)
    if conf.get("spark.master") == "local[*]":  # What spark-submit fills in when given no master.
        conf.setMaster(config.spark.master)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _started(config: Config, small: bool, spark_log: IO[str]) -> SparkSession:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise InputError("amble needs Java 17 or 21: install one, such as openjdk-17-jre-headless")
    conf = {"spark.master": config.spark.master, "spark.app.name": "amble", **QUIET}
    if config.spark.master.startswith("local"):
        conf |= local(small)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf |= config.spark.properties
    for key, jar in jars(config).items():
        conf[key] = ",".join(filter(None, [conf.get(key), jar]))
    on_interrupt = signal.getsignal(signal.SIGINT)
    with _streams_to(spark_log), _no_orphans():
        SparkContext.getOrCreate(SparkConf().setAll(list(conf.items())))
    if threading.current_thread() is threading.main_thread():
        # pyspark's handler calls the JVM, and so fails if it interrupts another call to it.
        signal.signal(signal.SIGINT, on_interrupt)
    return SparkSession.builder.getOrCreate()


@contextlib.contextmanager
def _no_orphans() -> Iterator[None]:
    """A running JVM exits with its Python, but one that is interrupted as it starts would stay."""
    before = set(psutil.Process().children())
    try:
        yield
    except KeyboardInterrupt:
        for launched in set(psutil.Process().children()) - before:
            with contextlib.suppress(psutil.NoSuchProcess):
                launched.kill()
        raise


@contextlib.contextmanager
def _streams_to(file: IO[str]) -> Iterator[None]:
    """A JVM that starts meanwhile writes to `file` for as long as it lives."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in saved:
            os.dup2(file.fileno(), stream)
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


@contextlib.contextmanager
def _spark_log() -> Iterator[IO[str]]:
    """Spark's log, which is kept only after a failure that amble cannot explain."""
    with tempfile.TemporaryFile("a+", errors="replace") as file:
        try:
            yield file
        except AmbleError:
            raise
        except Exception:
            file.seek(0)
            with tempfile.NamedTemporaryFile(
                "w", prefix="amble-", suffix=".log", delete=False
            ) as kept:
                kept.writelines(map(redact, file))
            log.error("Spark's log is in %s", kept.name)
            raise
