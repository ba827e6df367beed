"""Put a date's new files in place of its old ones. Only files that amble wrote are touched."""

import re
from collections.abc import Callable, Iterable, Mapping

from amble.errors import InputError
from amble.storage import Folder
from amble.storage.output import MANIFEST, Date, Manifest, Output
from amble.tables import TABLES

REPLACED = "replaced.json"
_OURS = re.compile(r"amble-[0-9a-f]{12}-\d{5,}\.parquet")


def file_name(run: str, index: int) -> str:
    return f"amble-{run}-{index:05}.parquet"


def refuse_strangers(output: Output, date: Date, tables: Iterable[str]) -> None:
    for table in tables:
        folder = output.partition(table, date)
        for name in folder.names():
            if name.endswith(".parquet") and not _OURS.fullmatch(name):
                raise InputError(
                    f"{folder / name} is not amble's, and would be read as part of the table; "
                    "move it, or choose another output"
                )


def swap(
    output: Output,
    manifest: Manifest,
    work: Folder,
    sources: Mapping[str, str],
    confirm: Callable[[], None],
) -> None:
    """Publish. `sources` maps each new file's name in the output to its name in `work`.

    All copying comes first, while the old result still stands. Then the manifest goes, the files
    change places, and the new manifest comes. Until it has, both results still exist.
    """
    date, root = manifest["date"], output.root
    records = output.records(date)
    incoming, replaced = records / "incoming", records / "replaced"
    incoming.remove()
    for name, source in sources.items():
        work.copy(source, incoming, name)
    confirm()
    if records.exists(MANIFEST):
        records.move(MANIFEST, records, REPLACED)
    current = {name for table in manifest["tables"].values() for name in table["files"]}
    for name in set(_table_files(output, date)) - current:
        root.move(name, replaced, name)
    for name in sources:
        incoming.move(name, root, name)
    confirm()
    records.write_json(MANIFEST, manifest)
    _tidy(output, manifest)


def delete_date(output: Output, date: Date) -> None:
    output.records(date).delete(MANIFEST)
    for name in _table_files(output, date):
        output.root.delete(name)
    _remove_empty_partitions(output, date)
    output.statuses(date).remove()
    output.records(date).remove()


def _table_files(output: Output, date: Date) -> list[str]:
    return [
        f"{table}/dt={date}/{name}"
        for table in TABLES
        for name in output.partition(table, date).names()
        if _OURS.fullmatch(name)
    ]


def _tidy(output: Output, manifest: Manifest) -> None:
    records = output.records(manifest["date"])
    records.delete(REPLACED)
    runs = {stage["run"] for stage in manifest["stages"].values()}
    for name in set(records.names()) - runs:
        if name in ("incoming", "replaced") or re.fullmatch(r"[0-9a-f]{12}", name):
            (records / name).remove()
    _remove_empty_partitions(output, manifest["date"])


def _remove_empty_partitions(output: Output, date: Date) -> None:
    for table in TABLES:
        if not output.partition(table, date).names():
            output.partition(table, date).remove()
