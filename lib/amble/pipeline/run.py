"""One date of one pipeline: its stages, each done once and reused for as long as it is valid."""

import contextlib
import datetime
import hashlib
import importlib
import json
import logging
import time
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from amble.config import Config, stages
from amble.engine import Engine, Executor
from amble.output.layout import Manifest, Output
from amble.output.sink import Sink
from amble.output.sinks import open_sinks, sink_names
from amble.pipeline.outcome import Outcome
from amble.storage import Folder
from amble.storage.lease import leased
from amble.tables import TABLES

log = logging.getLogger(__name__)


class Record(BaseModel):
    """A finished stage. `key` says what it was made from, and `sizes` lists its files."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    key: str
    area: str
    sizes: dict[str, int]
    seconds: float
    outcome: Outcome
    reused: bool = False


class Run(contextlib.ExitStack):
    """The leases that it takes last until its `with` block ends."""

    def __init__(
        self, config: Config, date: datetime.date, engine: Engine, force: bool = False
    ) -> None:
        super().__init__()
        self.config, self.date, self.engine, self.force = config, date, engine, force
        self.stages, self.conf = stages(config), engine.conf
        self.resources = engine.resources
        self.output = Output.at(config.output, self.conf)
        work = self.output.own / "work"
        if config.work:  # Several pipelines may share it.
            work = Folder.at(config.work, self.conf) / f"amble-{digest(config.output)}"
        self.work_of_dates, self.work = work, work / f"dt={date}"
        self.leases = self.output.own / "leases"
        self._records: dict[str, Record] = {}
        self._leases: dict[str, Callable[[], None]] = {}

    @property
    def executor(self) -> Executor:
        return self.engine.executor(self.work)

    @cached_property
    def sinks(self) -> list[Sink]:
        names = sink_names(self.config.publish)
        return open_sinks(self.output.root, names, self.conf, lambda: self.engine.spark)

    def lease(self, names: Iterable[str]) -> None:
        """Take the stages that this run does not hold yet, and make sure of those that it does."""
        for confirm in set(self._leases.values()):
            confirm()
        if wanted := [name for name in names if name not in self._leases]:
            files = [f"{self.date}-{name}" for name in wanted]
            held = leased(self.leases, files, f"{self.date} in {self.output.root}")
            self._leases |= dict.fromkeys(wanted, self.enter_context(held))

    def earlier(self, stage: str) -> Manifest | None:
        """The latest complete date before this one that ran `stage`."""
        dates = [date for date in self.output.dates() if date < str(self.date)]
        return next((m for m in self.output.complete(dates[::-1]) if stage in m["stages"]), None)

    def product(self, name: str) -> Any:
        """What a stage made. It is run first if it has to be."""
        return TypeAdapter(_module(name).Product).validate_python(self.record(name).outcome.product)

    def records(self) -> dict[str, Record]:
        """Every stage before `publish`. One is done again if the date it rests on has changed."""
        names = [name for name in self.stages if name != "publish"]
        for name in names:
            if name != "read" and self.record(name).key != self._key(name):
                del self._records[name]
            self.record(name)
        return {name: self._records[name] for name in names}

    def record(self, name: str, afresh: bool = False) -> Record:
        if name not in self._records:
            key = self._key(name)
            found = None if afresh else self._finished(name, key)
            self._records[name] = found or self._perform(name, key)
        return self._records[name]

    def _key(self, name: str) -> str:
        stage, depends = self.stages[name], getattr(_module(name), "depends", lambda _: None)
        return digest(
            version("amble"),
            self.config.model_dump(mode="json", include=set(stage.sections)),
            [self.record(earlier).outcome.digest for earlier in stage.after],
            depends(self),
        )

    def _finished(self, name: str, key: str) -> Record | None:
        stored = self.work.read_json(f"{name}.json")
        if not stored or stored["key"] != key:
            return None
        record = Record(**stored | {"reused": True})
        if not record.sizes.items() <= (self.work / record.area).sizes().items():
            log.warning("%s: some of its files are lost, so it is done again", name)
            return None
        log.info("%s: already done", name)
        return record

    def _perform(self, name: str, key: str) -> Record:
        self.lease([name])
        self.work.delete(f"{name}.json")
        (self.work / name).remove()
        # A killed run's tasks may still be writing, so every attempt has a folder of its own.
        area, began = f"{name}/{uuid.uuid4().hex[:12]}", time.monotonic()
        scratch = f"{area}-scratch"
        executor = replace(self.executor, area=area, scratch=scratch)
        try:
            outcome = _module(name).run(self, executor)
        finally:
            (self.work / scratch).remove()
        for table, files in outcome.tables.items():
            TABLES[table].check(files.schema(self.work).names)
        product: TypeAdapter[Any] = TypeAdapter(getattr(_module(name), "Product", type(None)))
        record = Record(
            key=key,
            area=area,
            sizes=(self.work / area).sizes(),
            seconds=round(time.monotonic() - began, 3),
            outcome=replace(
                outcome,
                product=product.dump_python(outcome.product, mode="json"),
                digest=outcome.digest or area,
            ),
        )
        self.work.write_json(f"{name}.json", record.model_dump(mode="json"))
        log.info("%s: done in %.1f s", name, record.seconds)
        return record


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _module(stage: str) -> Any:
    return importlib.import_module(f"amble.pipeline.stages.{stage}")
