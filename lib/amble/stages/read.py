"""Read every input once, check its rows, and keep a copy for the other stages."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from amble.stages.stage import Outcome, Stage, StageContext, digest
from amble.tables import Table

if TYPE_CHECKING:
    from amble.engine import Executor
    from amble.inputs import Snapshot

log = logging.getLogger(__name__)
_KINDS = {"exclude": "interactions", "test": "interactions"}


class Read(Stage):
    name = "read"
    needs = ()
    sections = ("input", "graph")
    tables = (
        Table(
            "rejects",
            "row string, reason string, file string, number bigint",
            "The input rows that were skipped on request. `row` holds the values of the columns "
            "in use. `file` and the row's `number` in it are null where the source has none.",
        ),
    )
    keeps_later_rows = False
    """Whether rows later than the run's date are read too, as for a model, which has no date."""

    def is_wanted(self) -> bool:
        return True

    def wanted_tables(self) -> list[str]:
        return ["rejects"] if self.config.input.bad_rows == "skip" else []

    def depends_on(self, run: StageContext) -> Any:
        """The input files as they are now, so that no job works from a copy that is out of date."""
        from amble.inputs import locate
        from amble.storage import Folder

        return [
            (path, *Folder.at(path, run.conf).stamp())
            for source in self.config.input.sources().values()
            for path in locate(source, run.date, run.conf)
        ]

    def product_type(self) -> Any:
        from amble.inputs.snapshot import StoredSnapshot

        return dict[str, StoredSnapshot]

    def run(self, run: StageContext, executor: Executor, shards: int) -> Outcome:
        from amble.engine import Parquet
        from amble.inputs.bad_rows import REJECTS
        from amble.inputs.snapshot import StoredSnapshot

        found, tables = self._snapshots(run, executor), {}
        if self.wanted_tables():
            rejects = Parquet.join([snapshot.rejects for snapshot in found.values()])
            tables["rejects"] = (
                rejects if rejects.rows else Parquet.write(executor, [REJECTS.empty_table()])
            )
        shapes = [
            (name, s.fingerprint, str(s.schema), s.src_type, s.dst_type, s.factor)
            for name, s in found.items()
        ]
        return Outcome(
            product={name: StoredSnapshot.of(snapshot) for name, snapshot in found.items()},
            tables=tables,
            facts={name: _facts(snapshot) for name, snapshot in found.items()},
            digest=digest(shapes),
        )

    def _snapshots(self, run: StageContext, executor: Executor) -> dict[str, Snapshot]:
        from amble import inputs

        options, found = self.config.input, {}
        date = None if self.keeps_later_rows else run.date
        for name, source in options.sources().items():
            found[name] = inputs.read(
                executor,
                source,
                _KINDS.get(name, name.partition("-")[0]),
                date=date,
                spark_conf=run.conf,
                max_bad_share=options.max_bad_share if options.bad_rows == "skip" else 0,
                may_be_empty=name == "exclude",
                weighted=self.config.graph.weighted,
            )
            self._log(name, found[name])
        if len(options.edges) == 1 and not (options.vertices or options.edges[0].src_type):
            edges = options.edges[0]
            if listed := inputs.listed_vertices(executor, edges, found["edges"], date, run.conf):
                found["vertices"] = listed
        return found

    def _log(self, name: str, snapshot: Snapshot) -> None:
        left_out = {
            "bad rows skipped": snapshot.rejects.rows,
            "later rows left out": snapshot.notes.get("late"),
        }
        extras = "".join(f", {count:,} {what}" for what, count in left_out.items() if count)
        log.info("read: %s rows of %s%s", f"{snapshot.rows:,}", name, extras)
        if snapshot.notes.get("directed") and "directed" not in self.config.graph.model_fields_set:
            log.warning(
                "%s says that it is directed; to follow that, set graph.directed=true", name
            )


def _facts(snapshot: Snapshot) -> dict[str, Any]:
    counts = {"rows": snapshot.rows, "rejected": snapshot.rejects.rows}
    return {**counts, "fingerprint": snapshot.fingerprint, **snapshot.notes}
