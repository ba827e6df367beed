"""The last stage: check the results, describe them in a manifest, and publish them."""

import datetime
import logging
import math
import uuid
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from amble.errors import CheckError, InputError
from amble.pipeline import checks, swapping
from amble.pipeline.run import Record, Run
from amble.redaction import redact_values
from amble.storage.output import Manifest
from amble.tables import FORMAT_VERSION
from amble.tasks import Parquet, Worker

log = logging.getLogger(__name__)

# Results that stand apart, by the stage that each hangs on. `amble embed` and then `amble label`
# on one date therefore keep both, while a new embedding outdates the old one's neighbours.
_BRANCHES = {
    "embed": ("graph", "walks", "embed", "neighbors", "clusters", "friends", "evaluate"),
    "infer": ("graph", "infer"),
    "adsorb": ("graph", "adsorb"),
    "recommend": ("recommend",),
}


def publish(run: Run) -> Manifest:
    run.lease(run.stages)
    records = {name: run.record(name) for name in run.stages if name != "publish"}
    run_id = uuid.uuid4().hex[:12]
    kept, conflicts = _standing(run, records)
    stages = kept["stages"] | {
        name: _entry(run, run_id, record) for name, record in records.items()
    }
    metrics = {name: value for stage in stages.values() for name, value in stage["metrics"].items()}
    failed = [*conflicts, *_check(run, records, metrics)]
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
        "settings": redact_values(run.config.model_dump(mode="json")),
        "stages": stages,
        "tables": kept["tables"] | tables,
        "metrics": metrics,
        "failed_checks": failed,
    }
    swapping.refuse_strangers(run.output, run.date, tables)
    swapping.swap(run.output, manifest, run.work, sources, confirm=lambda: run.lease([]))
    run.work.remove()
    _expire(run)
    return manifest


def _new_tables(
    run: Run, run_id: str, records: dict[str, Record], metrics: dict[str, float]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The tables in the manifest, and where in the work area each of their files is."""
    made = {stage: record.outcome.tables for stage, record in records.items()}
    made["publish"] = {"metrics": _metrics_table(run, metrics)}
    tables: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for stage, own in made.items():
        for table, parquet in own.items():
            files = {
                f"{table}/dt={run.date}/{swapping.file_name(run_id, at)}": source
                for at, source in enumerate(parquet.files)
            }
            tables[table] = {"stage": stage, "rows": parquet.rows, "files": list(files)}
            sources |= files
    return tables, sources


def _entry(run: Run, run_id: str, record: Record) -> dict[str, Any]:
    """A stage in the manifest."""
    outcome = record.outcome
    folder = (run.output.records(run.date) / run_id).path.removeprefix(f"{run.output.root.path}/")
    return {
        "run": run_id,
        "seconds": record.seconds,
        "reused": record.reused,
        "plan": outcome.plan and {"name": outcome.plan.name, **outcome.plan._asdict()},
        "facts": outcome.facts,
        "metrics": {name: value for name, value in outcome.metrics.items() if math.isfinite(value)},
        "files": {name: f"{folder}/{name}" for name in outcome.files},
    }


def _check(run: Run, records: dict[str, Record], metrics: dict[str, float]) -> list[str]:
    def before(stage: str) -> dict[str, Any]:
        parent = run.earlier(stage)
        return parent["stages"][stage]["facts"] if parent else {}

    facts = {name: record.outcome.facts for name, record in records.items()}
    return list(checks.failures(run.config.checks, facts, metrics, before))


def _standing(run: Run, records: dict[str, Record]) -> tuple[Manifest, list[str]]:
    """The stages and tables of this date that another command made and that stay, and conflicts."""
    old = run.output.manifest(run.date) or run.output.manifest(run.date, swapping.REPLACED)
    if not old:
        return {"stages": {}, "tables": {}}, []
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
    conflicts = [
        f"this date's `{name}` table would be deleted, as it is from another graph or run"
        for name, table in old["tables"].items()
        if name not in {*tables, *remade, "metrics", "rejects"}
        and run.output.root.exists(table["files"][0])
    ]
    return {"stages": stages, "tables": tables}, conflicts


def _metrics_table(run: Run, metrics: dict[str, float]) -> Parquet:
    names, values = pa.array(metrics, pa.string()), pa.array(metrics.values(), pa.float64())
    return Parquet.write(Worker(run.work, "publish"), [pa.table({"name": names, "value": values})])


def _expire(run: Run) -> None:
    """Delete the complete dates beyond `keep_dates`, but never the one just published."""
    if run.config.keep_dates:
        complete = [manifest["date"] for manifest in run.output.complete(run.output.dates())]
        for date in set(complete[: -run.config.keep_dates]) - {str(run.date)}:
            log.info("deleting %s, as keep_dates asks", date)
            swapping.delete_date(run.output, date)
