"""The layout of an output folder, and how to read it. A date is complete when it has a manifest.

<table>/dt=DATE/amble-RUN-N.parquet
_amble/dates/dt=DATE/manifest.json, and beside it RUN/ with the model and other kept files
_amble/work, _amble/leases, _amble/status
"""

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from amble.errors import InputError
from amble.storage.folder import Folder
from amble.tables import FORMAT_VERSION

MANIFEST = "manifest.json"
Manifest = dict[str, Any]
Date = datetime.date | str


@dataclass(frozen=True)
class Output:
    root: Folder

    @classmethod
    def at(cls, location: str | os.PathLike[str], spark_conf: Mapping[str, Any] = {}) -> Self:
        return cls(Folder.at(location, spark_conf))

    @property
    def own(self) -> Folder:
        """Everything that is not a table."""
        return self.root / "_amble"

    def partition(self, table: str, date: Date) -> Folder:
        return self.root / table / f"dt={date}"

    def records(self, date: Date) -> Folder:
        return self.own / "dates" / f"dt={date}"

    def statuses(self, date: Date) -> Folder:
        """Where each job leaves `<stage>.json`."""
        return self.own / "status" / f"dt={date}"

    def dates(self) -> list[str]:
        """Every date that was ever begun to be published, complete or not, in order."""
        names = (self.own / "dates").names()
        return [name[3:] for name in names if re.fullmatch(r"dt=\d{4}-\d\d-\d\d", name)]

    def manifest(self, date: Date, name: str = MANIFEST) -> Manifest | None:
        manifest = self.records(date).read_json(name)
        if manifest and manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.root} has {date} in a later format; upgrade amble to read it")
        return manifest

    def complete(self, dates: list[str]) -> Iterator[Manifest]:
        """The manifests that exist among `dates`, read as they are asked for."""
        return filter(None, map(self.manifest, dates))

    def latest(self, table: str | None = None, date: Date | None = None) -> Manifest:
        """The manifest of `date`, or of the latest complete date, that has `table`."""
        for manifest in self.complete([str(date)] if date else self.dates()[::-1]):
            if table is None or table in manifest["tables"]:
                return manifest
        what = f"the table '{table}'" if table else "results"
        raise InputError(
            f"{self.root} has no complete date with {what}" + f" on {date}" * bool(date)
        )

    def read(self, manifest: Manifest, table: str, **options: Any) -> pa.Table:
        """A table of a manifest, whole. `options` are those of `pyarrow.parquet.read_table`."""
        paths = [f"{self.root.path}/{name}" for name in manifest["tables"][table]["files"]]
        return pq.read_table(paths, filesystem=self.root.system, partitioning=None, **options)


def latest(
    output: str | os.PathLike[str],
    table: str,
    date: Date | None = None,
    spark_conf: Mapping[str, Any] = {},
) -> list[str]:
    """The Parquet files of `table` on the latest complete date, or on `date`.

    They all come from one run. No later run reuses their names, so a reader that is overtaken by
    a rerun of that date fails, and never gets a mix.
    """
    published = Output.at(output, spark_conf)
    files = published.latest(table, date)["tables"][table]["files"]
    return [str(published.root / name) for name in files]
