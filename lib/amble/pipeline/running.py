"""Run a pipeline, whole or one stage of it."""

import contextlib
import datetime
import os
from collections.abc import Iterator, Mapping
from typing import Any

from amble import inputs
from amble.config import Config, load
from amble.config.dates import parse_date
from amble.engine import Engine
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
    If it needs Spark, it uses the active session, or starts one and stops it again.
    """
    with opened(config if isinstance(config, Config) else load(config), date, force) as current:
        return whole(current)


@contextlib.contextmanager
def opened(
    config: Config, date: datetime.date | str | None, force: bool = False, last: bool = False
) -> Iterator[Run]:
    """A run in its session. `last` says that the process will end without another."""
    day = parse_date(date)
    listed = config.input.sources()
    needs = [f"input.{name}" for name, source in listed.items() if inputs.needs_spark(source)]
    with Engine(config, needs, last=last) as engine:
        if not engine.is_provided:  # A missing input is worth knowing of before a JVM starts.
            for source in listed.values():
                inputs.locate(source, day, config.spark.properties)
        with Run(config, day, engine, force) as current:
            yield current


def whole(current: Run) -> Manifest:
    refuse_destinations(current)
    current.lease(current.stages)
    current.record("read", afresh=True)
    if "graph" in current.stages:
        refuse_early(current)
    return publish(current)
