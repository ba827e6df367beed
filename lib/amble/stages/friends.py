"""Rank each vertex's likely friends."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from amble.stages.stage import Outcome, Stage, StageContext
from amble.tables import Table

if TYPE_CHECKING:
    from amble.engine import Executor
    from amble.engine.plan import MemoryEstimate
    from amble.friend_suggestions import FriendModel
    from amble.graph import Graph

log = logging.getLogger(__name__)


class Friends(Stage):
    name = "friends"
    needs = ("embed", "clusters")
    sections = ("friends", "seed", "walks", "embedding")
    tables = (
        Table(
            "friends",
            "id id, friend_id id, rank int, score double, mutual_count int",
            "Vertices that are likely to be linked and are not yet.",
        ),
    )

    def is_wanted(self) -> bool:
        return "friends" in self.config.model_fields_set and bool(self.after)

    def memory(self, run: StageContext) -> MemoryEstimate:
        from amble.engine.plan import MemoryEstimate, received_rows
        from amble.friend_suggestions import memory
        from amble.friend_suggestions.candidates import MAX_FANOUT

        size, settings = run.graph.size, self.settings
        whole = memory(size, settings.embedding.dimensions, settings.friends.k)
        # For each edge, a shard receives up to a vector, or the friends that a walk goes on to.
        vectors = 4 * settings.embedding.dimensions * received_rows(size, settings)
        passed = 8 * size.edges * min(MAX_FANOUT, settings.shards or MAX_FANOUT)
        return MemoryEstimate(self.name, whole, 2 * whole + max(vectors, passed))

    def run(self, run: StageContext, executor: Executor, shards: int) -> Outcome:
        from amble.friend_suggestions import by_cluster, by_model
        from amble.graph import on_shards

        graph, vectors, k = run.graph, run.product("embed"), self.settings.friends.k
        if self.settings.friends.method == "clusters":
            clusters = run.product("clusters")
            table = on_shards(executor, graph, shards, by_cluster, vectors, clusters, k)
            return Outcome(tables={"friends": table})
        model = self._learn(executor, graph, shards)
        return Outcome(
            tables={"friends": on_shards(executor, graph, shards, by_model, vectors, model, k)},
            facts={"learned_from": model.learned_from, "weights": model.named_weights},
            metrics={f"friends.validation.{name}": v for name, v in model.validation.items()},
        )

    def _learn(self, executor: Executor, graph: Graph, shards: int) -> FriendModel:
        from amble.embedding.training import train_afresh
        from amble.friend_suggestions import FriendModel, learn, without_hidden_edges
        from amble.graph import on_shards

        k, seed = self.settings.friends.k, self.settings.seed
        visible = on_shards(executor, graph, shards, without_hidden_edges, seed)
        if visible is None:
            log.info("friends: too few edges to learn from, so resource allocation ranks them")
            return FriendModel()
        log.info("friends: embedding the graph again, without the edges that the model learns from")
        vectors = train_afresh(executor, visible, self.settings)
        return on_shards(executor, graph, shards, learn, visible, vectors, k, seed)
