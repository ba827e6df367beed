"""Describe the communities and the clusters, and find the rings around the seeds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from amble.stages.stage import Outcome, Stage, StageContext
from amble.tables import GROUP_KINDS, Table

if TYPE_CHECKING:
    from amble.engine import Executor
    from amble.engine.plan import MemoryEstimate


class Groups(Stage):
    name = "groups"
    needs = ("communities", "clusters", "adsorb")
    tables = (
        Table(
            "groups",
            "kind string, group bigint, size bigint, density double, label label, seeds bigint, "
            "mean_score double, traits array<string>, central array<id>, neighbors array<id>",
            "A [description](groups.md#what-a-group-is-like) of each group, whose `kind` is "
            "`community` or `cluster`.",
        ),
        Table(
            "cases",
            "rank int, label label, evidence double, size bigint, density double, "
            "members array<id>, seeds array<id>, shared array<id>",
            "[Rings](groups.md#rings) around the seeds: small groups whose members share far more "
            "neighbours than chance would give them.",
        ),
    )

    def is_wanted(self) -> bool:
        return bool(GROUP_KINDS.keys() & self.earlier.keys())

    def wanted_tables(self) -> list[str]:
        return ["groups", *["cases"] * ("adsorb" in self.earlier)]

    def depends_on(self, run: StageContext) -> Any:
        """The features."""
        return run.digest_of("read")

    def memory(self, run: StageContext) -> MemoryEstimate:
        from amble.engine.plan import MemoryEstimate

        graph, entries = run.graph, sum(table.rows for table in run.features)
        whole = (150 + 2 * graph.key_bytes) * graph.size.vertices  # Labels are found by their ids.
        whole += len(graph.sides) * graph.side_bytes + 150 * entries
        if graph.relations:  # Rings are also sought in a copy of each relation's edges.
            whole += (24 + 64 * graph.directed) * graph.size.edges + 128 * graph.size.vertices
        return MemoryEstimate(self.name, whole, whole, 12 * graph.size.vertices)

    def run(self, run: StageContext, executor: Executor, shards: int) -> Outcome:
        from amble.graph import on_shards
        from amble.groups.describing.tables import Grouping, describe

        groupings = [
            Grouping(kind, run.product(stage), getattr(self.settings, stage).type)
            for stage, kind in GROUP_KINDS.items()
            if stage in self.earlier
        ]
        labels = (
            (run.inputs["seeds"], run.results_of("adsorb")) if "adsorb" in self.earlier else None
        )
        return Outcome(
            tables=on_shards(executor, run.graph, shards, describe, groupings, labels, run.features)
        )
