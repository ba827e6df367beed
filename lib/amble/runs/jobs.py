"""A spark-submit job. Cluster mode loses exit codes, so each also leaves a status record."""

from typing import Any

from amble.errors import InputError
from amble.redaction import redact
from amble.runs.entry import whole
from amble.runs.preflight import refuse_destinations, refuse_early
from amble.runs.publishing import publish
from amble.runs.stage_cache import Run


def job(current: Run, name: str, attempt: str | None) -> None:
    """Run the stage `name` and any earlier one that is not done, or with `run` all of them."""
    status: dict[str, Any] = {"attempt": attempt, "exit_code": 1, "message": "interrupted"}
    try:
        status |= _work(current, name) | {"exit_code": 0, "message": "done"}
    except Exception as error:
        status |= {"exit_code": getattr(error, "exit_code", 1), "message": redact(str(error))}
        raise
    finally:
        current.output.statuses(current.date).write_json(f"{name}.json", status)


def _work(current: Run, name: str) -> dict[str, Any]:
    if name in ("run", "publish"):
        manifest = whole(current) if name == "run" else publish(current)
        counts = {table: entry["rows"] for table, entry in manifest["tables"].items()}
        copies = {
            table: {sink.name.partition("=")[0]: sink.location(table) for sink in current.sinks}
            for table in counts
        }
        facts = {"run": manifest["run"]}
        return {"rows": counts, "copies": copies, "metrics": manifest["metrics"], "facts": facts}
    if name not in current.stages:
        raise InputError(f"this pipeline has no stage '{name}'; it has {', '.join(current.stages)}")
    if name == "read":
        refuse_destinations(current)
    record = current.record(name, afresh=name == "read")
    if name == "graph":
        refuse_early(current)
    counts = {table: files.rows for table, files in record.tables.items()}
    return {"rows": counts, "metrics": record.metrics, "facts": record.facts}
