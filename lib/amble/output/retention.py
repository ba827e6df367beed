"""`keep_dates`: expire each table's old dates, and sweep up what failed runs left among them."""

import contextlib
import logging
from collections.abc import Collection

from amble.output.commit import Writer
from amble.output.layout import Manifest, dates_in
from amble.storage import Folder
from amble.storage.lease import TakenError, leased
from amble.tables import SIDE_TABLES

log = logging.getLogger(__name__)


def expire(writer: Writer, tables: Collection[str], keep: int, spared: str) -> None:
    """Keep the latest `keep` dates of each of `tables`, and the date `spared`."""
    output = writer.output
    manifests = list(output.complete(output.dates()))
    for at, manifest in enumerate(manifests):
        expired = {
            table
            for table in (manifest["tables"].keys() & tables) - SIDE_TABLES
            if sum(table in later["tables"] for later in manifests[at + 1 :]) >= keep
        }
        if expired and manifest["date"] != spared:
            names = ", ".join(sorted(expired))
            log.info("deleting %s of %s, as keep_dates asks", names, manifest["date"])
            if manifest["tables"].keys() <= expired | SIDE_TABLES:
                writer.withdraw(manifest)
            else:
                writer.commit(manifest, _without(manifest, expired))


def sweep(writer: Writer, tables: Collection[str], work: Folder, keep: int) -> None:
    """Delete what failed and withdrawn runs left, on dates before the latest `keep` complete ones.

    `tables` are all that a run can make, and `work` holds a work folder for each date. A date that
    a run is working on is left alone.
    """
    output, leases = writer.output, writer.output.leases
    dates = output.dates()
    complete = [manifest["date"] for manifest in output.complete(dates)]
    horizon = complete[-keep] if len(complete) >= keep else ""
    incomplete = {*dates, *dates_in(output.own / "status")} - set(complete)
    for date in sorted(date for date in {*incomplete, *dates_in(work)} if date < horizon):
        names = {f"{date}-publish", *(name for name in leases.names() if name.startswith(date))}
        with contextlib.suppress(TakenError), leased(leases, sorted(names), date):
            (work / f"dt={date}").remove()
            if date in incomplete:
                writer.clear(date, tables)
                output.statuses(date).remove()


def _without(manifest: Manifest, expired: set[str]) -> Manifest:
    """A stage goes, and its model with it, when the last of its tables does."""
    tables = {name: table for name, table in manifest["tables"].items() if name not in expired}
    gone = {manifest["tables"][name]["stage"] for name in expired}
    gone -= {table["stage"] for table in tables.values()}
    stages = {name: stage for name, stage in manifest["stages"].items() if name not in gone}
    return manifest | {"tables": tables, "stages": stages}
