"""Read every input once, check its rows, and keep a copy for the other stages."""

import logging
from dataclasses import dataclass
from typing import Any

from amble import inputs
from amble.config import Config
from amble.engine import Executor, Parquet
from amble.inputs import Snapshot
from amble.inputs.bad_rows import REJECTS
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run, digest
from amble.storage import Folder

log = logging.getLogger(__name__)
_KINDS = {"exclude": "interactions", "test": "interactions"}


@dataclass(frozen=True)
class StoredSnapshot:
    """A `Snapshot` as the stage's record holds it. Its files hold its schema."""

    table: Parquet
    fields: dict[str, Any]


Product = dict[str, StoredSnapshot]


def run(run: Run, executor: Executor) -> Outcome:
    options, found = run.config.input, {}
    share = options.max_bad_share if options.bad_rows == "skip" else 0
    for name, source in options.sources().items():
        found[name] = inputs.read(
            executor,
            source,
            _KINDS.get(name, name.partition("-")[0]),
            date=run.date,
            spark_conf=run.conf,
            max_bad_share=share,
            may_be_empty=name == "exclude",
            weighted=run.config.graph.weighted,
        )
        _tell(name, found[name], run.config)
    if len(options.edges) == 1 and not (options.vertices or options.edges[0].src_type):
        listed = inputs.listed_vertices(
            executor, options.edges[0], found["edges"], run.date, run.conf
        )
        found |= {"vertices": listed} if listed else {}
    tables = {}
    if options.bad_rows == "skip":
        rejects = Parquet.join([snapshot.rejects for snapshot in found.values()])
        tables["rejects"] = (
            rejects if rejects.rows else Parquet.write(executor, [REJECTS.empty_table()])
        )
    shapes = [
        (name, s.fingerprint, str(s.schema), s.src_type, s.dst_type, s.factor)
        for name, s in found.items()
    ]
    return Outcome(
        product={name: _stored(snapshot) for name, snapshot in found.items()},
        tables=tables,
        facts={name: _facts(snapshot) for name, snapshot in found.items()},
        digest=digest(shapes),
    )


def depends(run: Run) -> Any:
    """The input files as they are now, so that no job works from a copy that is out of date."""
    return [
        (path, *Folder.at(path, run.conf).stamp())
        for source in run.config.input.sources().values()
        for path in inputs.locate(source, run.date, run.conf)
    ]


def snapshots(run: Run) -> dict[str, Snapshot]:
    """The inputs that the pipeline has, by name."""
    return {
        name: Snapshot(
            run.work, own.table.files, own.table.schema(run.work), own.table.rows, **own.fields
        )
        for name, own in run.product("read").items()
    }


def _stored(snapshot: Snapshot) -> StoredSnapshot:
    names = ("fingerprint", "notes", "src_type", "dst_type", "factor")
    table = Parquet(tuple(snapshot.files), snapshot.rows)
    return StoredSnapshot(table, {name: getattr(snapshot, name) for name in names})


def _facts(snapshot: Snapshot) -> dict[str, Any]:
    counts = {"rows": snapshot.rows, "rejected": snapshot.rejects.rows}
    return {**counts, "fingerprint": snapshot.fingerprint, **snapshot.notes}


def _tell(name: str, snapshot: Snapshot, config: Config) -> None:
    left_out = {
        "bad rows skipped": snapshot.rejects.rows,
        "later rows left out": snapshot.notes.get("late"),
    }
    extras = "".join(f", {count:,} {what}" for what, count in left_out.items() if count)
    log.info("read: %s rows of %s%s", f"{snapshot.rows:,}", name, extras)
    if snapshot.notes.get("directed") and "directed" not in config.graph.model_fields_set:
        log.warning("%s says that it is directed; to follow that, set graph.directed=true", name)
