"""Run a pipeline, whole or one stage of it."""

import contextlib
import datetime
import os
from collections.abc import Iterator, Mapping
from typing import Any

from amble import inputs
from amble.config import Config, load
from amble.config.dates import parse_date
from amble.engine import session
from amble.engine.processes import warming_up
from amble.output.layout import Manifest
from amble.pipeline.foresight import refuse_destinations, refuse_early
from amble.pipeline.publishing import publish
from amble.pipeline.run import Run


def run(
    config: Config | Mapping[str, Any] | str | os.PathLike[str],
    date: datetime.date | str | None = None,
    force: bool = False,
) -> Manifest:
    """Do all that a pipeline file, or a mapping like one, asks for, and return the manifest.

    `date` is today in UTC unless given. With `force`, failed checks do not stop the publishing.
    It uses the active Spark session, or starts one and stops it again.
    """
    with opened(config if isinstance(config, Config) else load(config), date, force) as current:
        return whole(current)


@contextlib.contextmanager
def opened(
    config: Config, date: datetime.date | str | None, force: bool = False, last: bool = False
) -> Iterator[Run]:
    """A run in its session. `last` says that the process will end without another."""
    day = parse_date(date)
    # A missing input is worth knowing of before a JVM starts.
    if not session.is_provided():
        for source in config.input.sources().values():
            inputs.locate(source, day, config.spark.properties)
    with session.session(config, last) as spark, Run(config, day, spark, force) as current:
        yield current


def whole(current: Run) -> Manifest:
    refuse_destinations(current)
    current.lease(current.stages)
    with warming_up(current.spark):
        current.record("read", afresh=True)
    if "graph" in current.stages:
        refuse_early(current)
    return publish(current)
