"""Read every input once, check its rows, and keep a copy for the other stages."""

import logging
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame

from amble import sources
from amble.config import Config
from amble.engine import Executor, Parquet
from amble.pipeline.outcome import Outcome
from amble.pipeline.run import Run, digest
from amble.sources import Snapshot
from amble.storage import Folder

log = logging.getLogger(__name__)
_KINDS = {"exclude": "interactions", "test": "interactions"}


@dataclass(frozen=True)
class Copy:
    """A `Snapshot`, with its folder named from the work area."""

    area: str
    fields: dict[str, Any]


Product = dict[str, Copy]


def run(run: Run, executor: Executor) -> Outcome:
    options, found = run.config.input, {}
    share = options.max_bad_share if options.bad_rows == "skip" else 0
    for name, source in options.sources().items():
        folder = executor.root / executor.area / name
        found[name] = sources.read(
            run.spark,
            source,
            _KINDS.get(name, name.partition("-")[0]),
            folder,
            date=run.date,
            max_bad_share=share,
            may_be_empty=name == "exclude",
            weighted=run.config.graph.weighted,
        )
        _tell(name, found[name], run.config)
    if len(options.edges) == 1 and not (options.vertices or options.edges[0].src_type):
        folder = executor.root / executor.area / "vertices"
        carried = sources.carried_vertices(
            run.spark, options.edges[0], found["edges"], folder, run.date
        )
        found |= {"vertices": carried} if carried else {}
    tables = {}
    if options.bad_rows == "skip":
        rejects = reduce(DataFrame.union, (each.rejects(run.spark) for each in found.values()))
        tables["rejects"] = Parquet.save(executor, rejects)
    fields = {
        name: {key: value for key, value in vars(snapshot).items() if key != "folder"}
        for name, snapshot in found.items()
    }
    shapes = [
        (name, s.fingerprint, s.schema, s.notes.get("bipartite")) for name, s in found.items()
    ]
    return Outcome(
        product={name: Copy(f"{executor.area}/{name}", own) for name, own in fields.items()},
        tables=tables,
        facts={
            name: {"rows": s.rows, "rejected": s.rejected, "fingerprint": s.fingerprint, **s.notes}
            for name, s in found.items()
        },
        digest=digest(shapes, [(e.src_type, e.dst_type, e.weight) for e in options.edges]),
    )


def depends(run: Run) -> Any:
    """The input files as they are now, so that no job works from a copy that is out of date."""
    return [
        (path, *Folder.at(path, run.conf).stamp())
        for source in run.config.input.sources().values()
        for path in sources.locate(source, run.date, run.conf)
    ]


def snapshots(run: Run) -> dict[str, Snapshot]:
    """The inputs that the pipeline has, by name."""
    copies = run.product("read").items()
    return {name: Snapshot(run.work / copy.area, **copy.fields) for name, copy in copies}


def _tell(name: str, snapshot: Snapshot, config: Config) -> None:
    left_out = {
        "bad rows skipped": snapshot.rejected,
        "later rows left out": snapshot.notes.get("late"),
    }
    extras = "".join(f", {count:,} {what}" for what, count in left_out.items() if count)
    log.info("read: %s rows of %s%s", f"{snapshot.rows:,}", name, extras)
    if snapshot.notes.get("directed") and "directed" not in config.graph.model_fields_set:
        log.warning("%s says that it is directed; to follow that, set graph.directed=true", name)
