"""The last stage: check the results, describe them in a manifest, and publish them."""

import datetime
import logging
import math
import uuid
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amble.engine import Parquet, Worker
from amble.errors import CheckError, InputError
from amble.output import retention
from amble.output.commit import Writer, writing
from amble.output.layout import Manifest
from amble.output.partitions import Partitions, file_name
from amble.pipeline import checks
from amble.pipeline.run import Record, Run
from amble.pipeline.stages.embed import is_in_its_space
from amble.redaction import redact_values
from amble.tables import FORMAT_VERSION, SIDE_TABLES

log = logging.getLogger(__name__)

# Stages that are replaced together when a date is rerun, keyed by their main stage. `amble embed`
# and then `amble label` on one date keep both, while new vectors outdate the old ones' neighbours.
_BRANCHES = {
    "embed": ("graph", "walks", "embed", "neighbors", "clusters", "friends", "evaluate"),
    "infer": ("graph", "infer"),
    "adsorb": ("graph", "adsorb"),
    "recommend": ("recommend",),
}


def publish(run: Run) -> Manifest:
    run.lease(run.stages)
    while True:
        records = run.records()
        with writing(run.output, run.sinks, run.config.publish.grace_hours) as writer:
            if "embed" not in records or is_in_its_space(run, records["embed"].outcome.facts):
                manifest = _commit(run, writer, records)
                writer.settle()
                _expire(run, writer, records)
                break
        log.info("another run has changed the space to join, so the vectors are made again")
    run.lease([])  # The work area is another run's if the lease has been lost.
    run.work.remove()
    return manifest


def _commit(run: Run, writer: Writer, records: dict[str, Record]) -> Manifest:
    old = run.output.manifest(run.date)
    run_id = uuid.uuid4().hex[:12]
    kept = _standing(run, old, records)
    stages = kept["stages"] | {
        name: _entry(run, run_id, record) for name, record in records.items()
    }
    settings = redact_values(run.config.model_dump(mode="json"))
    draft = {"date": str(run.date), "run": run_id, "settings": settings, "stages": stages}
    draft["tables"] = {
        name: {"stage": stage, "rows": table.rows}
        for stage, record in records.items()
        for name, table in record.outcome.tables.items()
    }
    stages, failed = checks.check(run.config.checks, draft, run.earlier, old)
    metrics = {name: value for stage in stages.values() for name, value in stage["metrics"].items()}
    if failed and not run.force:
        reasons = "".join(f"\n  - {failure}" for failure in failed)
        raise CheckError(f"{run.date} is not published:{reasons}\nThe work is kept for --force.")
    for failure in failed:
        log.warning("published by force, although %s", failure)

    tables, sources = _new_tables(run, run_id, records, metrics)
    for name, record in records.items():
        sources |= {stages[name]["files"][file]: at for file, at in record.outcome.files.items()}
    parent = run.earlier("read")
    manifest = {
        "format_version": FORMAT_VERSION,
        "amble_version": version("amble"),
        "date": str(run.date),
        "run": run_id,
        "published_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "parent": parent and {"date": parent["date"], "run": parent["run"]},
        "input_fingerprint": records["read"].outcome.digest,
        "settings": settings,
        "stages": stages,
        "tables": kept["tables"] | tables,
        "sinks": (old.get("sinks", {}) if old else {})
        | {
            sink.name: {name: sink.location(name) for name in kept["tables"] | tables}
            for sink in run.sinks
        },
        "metrics": metrics,
        "failed_checks": failed,
    }
    for name, table in tables.items():
        Partitions(run.output).refuse_strangers(name, run.date)
        for sink in run.sinks:
            sink.check(name, pq.read_schema(run.work.open(sources[table["files"][0]])))
    for name, table in kept["tables"].items():  # A sink that is new to the date gets these too.
        for sink in run.sinks:
            if old and sink.name not in old.get("sinks", ()):
                sink.check(name, pq.read_schema(run.output.root.open(table["files"][0])))
    run.lease([])
    writer.commit(old, manifest, run.work, sources)
    return manifest


def _new_tables(
    run: Run, run_id: str, records: dict[str, Record], metrics: dict[str, float]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The tables in the manifest, and where in the work area each of their files is."""
    made = {stage: record.outcome.tables for stage, record in records.items()}
    made["publish"] = {"metrics": _metrics_table(run, metrics)}
    folder = run.output.run_files(run.date, run_id)
    tables: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for stage, own in made.items():
        for table, parquet in own.items():
            files = {
                f"{folder}/{table}/{file_name(run_id, at)}": source
                for at, source in enumerate(parquet.files)
            }
            tables[table] = {"stage": stage, "rows": parquet.rows, "files": list(files)}
            sources |= files
    return tables, sources


def _entry(run: Run, run_id: str, record: Record) -> dict[str, Any]:
    """A stage in the manifest."""
    outcome = record.outcome
    folder = run.output.run_files(run.date, run_id)
    return {
        "run": run_id,
        "seconds": record.seconds,
        "reused": record.reused,
        "plan": outcome.plan and {"name": outcome.plan.name, **outcome.plan._asdict()},
        "facts": outcome.facts,
        "metrics": {name: value for name, value in outcome.metrics.items() if math.isfinite(value)},
        "files": {name: f"{folder}/{name}" for name in outcome.files},
    }


def _standing(run: Run, old: Manifest | None, records: dict[str, Record]) -> Manifest:
    """The stages and tables of this date that another command made, and that stay."""
    if not old:
        return {"stages": {}, "tables": {}}
    roots = [root for root in _BRANCHES if root in old["stages"] and root not in records]
    if "graph" in records and "graph" in old["stages"]:
        fingerprint = records["graph"].outcome.facts["fingerprint"]
        if fingerprint != old["stages"]["graph"]["facts"]["fingerprint"]:
            roots = [root for root in roots if "graph" not in _BRANCHES[root]]
    if {"embed", "infer"} <= {*roots, *records}:
        raise InputError(f"{run.output.root} cannot hold trained and inferred vectors on one date")
    names = {name for root in roots for name in _BRANCHES[root]} - set(records)
    stages = {name: stage for name, stage in old["stages"].items() if name in names}
    tables = {name: table for name, table in old["tables"].items() if table["stage"] in names}
    remade = {table for record in records.values() for table in record.outcome.tables}
    if outdated := [
        name
        for name, table in old["tables"].items()
        if name not in {*tables, *remade, *SIDE_TABLES, *run.config.drop_tables}
        and run.output.root.exists(table["files"][0])
    ]:
        raise CheckError(
            f"{run.date} is not published: its `{outdated[0]}` table would be deleted, as it is "
            f"from another graph or run. To allow that, set drop_tables=[{','.join(outdated)}]"
        )
    return {"stages": stages, "tables": tables}


def _metrics_table(run: Run, metrics: dict[str, float]) -> Parquet:
    names, values = pa.array(metrics, pa.string()), pa.array(metrics.values(), pa.float64())
    return Parquet.write(Worker(run.work, "publish"), [pa.table({"name": names, "value": values})])


def _expire(run: Run, writer: Writer, records: dict[str, Record]) -> None:
    if keep := run.config.keep_dates:
        tables = {table for record in records.values() for table in record.outcome.tables}
        retention.expire(writer, tables, keep, spared=str(run.date))
        retention.sweep(writer, run.work_of_dates, keep)
        writer.settle()
