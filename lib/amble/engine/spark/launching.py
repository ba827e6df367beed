"""Start a JVM, and keep its log off the terminal."""

import contextlib
import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from typing import IO

import psutil
from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from amble.config.spark import SparkSettings
from amble.engine.spark.properties import LIGHT_JVM, LOCAL, QUIET, WARM_WORKERS
from amble.errors import AmbleError, is_interrupt
from amble.redaction import redact

log = logging.getLogger(__name__)


def start(
    settings: SparkSettings, jars: Mapping[str, str], is_light: bool, log_file: IO[str]
) -> SparkSession:
    """Start a session. See `new_session`."""
    conf = {"spark.master": settings.master, "spark.app.name": "amble", **QUIET}
    is_own_python = os.environ.setdefault("PYSPARK_PYTHON", sys.executable) == sys.executable
    if settings.master.startswith("local"):
        conf |= LOCAL | (LIGHT_JVM if is_light else {})
        conf |= WARM_WORKERS if is_own_python and sys.platform == "linux" else {}
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    conf |= settings.properties
    for key, jar in jars.items():
        conf[key] = ",".join(filter(None, [conf.get(key), jar]))
    on_interrupt = signal.getsignal(signal.SIGINT)
    with _streams_to(log_file), _no_orphans():
        SparkContext.getOrCreate(SparkConf().setAll(list(conf.items())))
    if threading.current_thread() is threading.main_thread():
        # pyspark's handler calls the JVM, and so fails if it interrupts another call to it.
        signal.signal(signal.SIGINT, on_interrupt)
    return SparkSession.builder.getOrCreate()


@contextlib.contextmanager
def _no_orphans() -> Iterator[None]:
    """On Ctrl-C, kill a JVM that is starting. Only a running one exits with its Python."""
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
def spark_log() -> Iterator[IO[str]]:
    """Spark's log, which is kept only after a failure that amble cannot explain."""
    with tempfile.TemporaryFile("a+", errors="replace") as file:
        try:
            yield file
        except Exception as error:
            if isinstance(error, AmbleError) or is_interrupt(error):
                raise
            file.seek(0)
            with tempfile.NamedTemporaryFile(
                "w", prefix="amble-", suffix=".log", delete=False
            ) as kept:
                kept.write(redact(file.read()))
            log.error("Spark's log is in %s", kept.name)
            raise
