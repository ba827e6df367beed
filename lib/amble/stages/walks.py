"""Walk the graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from amble.config.embedding import WALKING_METHODS
from amble.stages.embed import wants_vectors
from amble.stages.stage import Outcome, Stage, StageContext
from amble.tables import Table

if TYPE_CHECKING:
    from amble.engine import Executor
    from amble.engine.plan import MemoryEstimate


class Walks(Stage):
    name = "walks"
    sections = ("walks", "seed", "embedding")
    tables = (
        Table(
            "walks",
            "start id, number int, path array<id>",
            "One row per random walk. `path` begins with `start`, and ends early at a vertex "
            "with no way out.",
        ),
    )

    def is_wanted(self) -> bool:
        has_use = self.settings.embedding.method in WALKING_METHODS or self.settings.walks.publish
        return has_use and wants_vectors(self.config)

    def wanted_tables(self) -> list[str]:
        return ["walks"] if self.settings.walks.publish else []

    def memory(self, run: StageContext) -> MemoryEstimate:
        from amble.embedding.training import walks_memory

        return walks_memory(run.graph.size, self.settings)

    def disk(self, run: StageContext) -> int:
        """A step takes 4 bytes in the work area, and about 6 in the table."""
        walks = self.settings.walks
        return (4 + 12 * walks.publish) * walks.count * walks.length * run.graph.size.vertices

    def product_type(self) -> Any:
        from amble.walks import Corpus

        return Corpus

    def run(self, run: StageContext, executor: Executor, shards: int) -> Outcome:
        from amble.embedding.training import make_walks

        corpus = make_walks(executor, run.graph, self.settings, shards)
        tables = {name: corpus.table(executor, run.graph) for name in self.wanted_tables()}
        return Outcome(corpus, tables, {"walks": run.graph.size.vertices * corpus.count})
