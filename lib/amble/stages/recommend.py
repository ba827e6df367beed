"""Rank unseen items for every user."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from amble.stages.stage import Outcome, Stage, StageContext
from amble.tables import Table

if TYPE_CHECKING:
    from amble.engine import Executor
    from amble.engine.plan import MemoryEstimate


log = logging.getLogger(__name__)


class Recommend(Stage):
    name = "recommend"
    needs = ("read",)
    inputs = ("interactions", "users", "items", "exclude", "test")
    sections = ("recommend", "seed")
    tables = (
        Table(
            "recommendations",
            "user_id id, item_id id, rank int, score double, source string, because array<id>",
            "Unseen items for each user. `source` is `adsorption` or `fallback`, and `because` "
            "lists the user's own items that gave most.",
        ),
        Table(
            "related",
            "item_id id, related_id id, rank int, score double, support bigint",
            "Items seen by the same users. `support` counts those users.",
        ),
    )

    def is_wanted(self) -> bool:
        return bool(self.config.input.interactions)

    def wanted_tables(self) -> list[str]:
        return ["recommendations", *["related"] * bool(self.settings.recommend.related)]

    def memory(self, run: StageContext) -> MemoryEstimate:
        from amble.engine.plan import MemoryEstimate
        from amble.items import sizing

        rows = sum(run.inputs[name].rows for name in self.inputs if name in run.inputs)
        items = sizing.count_items(run.executor, run.inputs["interactions"])
        whole = sizing.memory(rows, items, self.settings.recommend)
        received = min(whole, sizing.BATCH_BYTES) * (self.settings.shards or 2)
        return MemoryEstimate(self.name, whole, whole + received)

    def run(self, run: StageContext, executor: Executor, shards: int) -> Outcome:
        from amble.items import InteractionTables, recommend

        given = InteractionTables(
            **{name: run.inputs[name] for name in self.inputs if name in run.inputs}
        )
        options, seed = self.settings.recommend, self.settings.seed
        made = executor.run(lambda worker: recommend(worker, given, options, seed, shards), shards)
        _log(made.notes)
        metrics = {f"recommend.{name}": value for name, value in made.metrics.items()}
        metrics["recommend.fallback_share"] = made.notes["fallback_share"]
        return Outcome(tables=made.tables, facts=made.notes, metrics=metrics)


def _log(notes: Mapping[str, Any]) -> None:
    counts, trials = notes["counts"], len(notes["trials"])
    chosen = ", ".join(f"{name} {value:g}" for name, value in notes["chosen"].items())
    log.info("recommend: %s users, %s items", f"{counts['users']:,}", f"{counts['items']:,}")
    log.info("recommend: %s (%s)", chosen, f"best of {trials} trials" if trials else "not tuned")
    if counts["hub_users"] or counts["hub_items"]:
        log.warning(
            "%d users and %d items are over recommend.max_neighbors, and are sampled",
            counts["hub_users"],
            counts["hub_items"],
        )
