"""The stages of a run, and which of them a pipeline file calls for."""

from typing import NamedTuple

from amble.config.embedding import WALKING_METHODS
from amble.config.pipeline import Config

_NEED_VECTORS = {"embedding", "walks", "neighbors", "clusters", "friends", "evaluate"}


class Stage(NamedTuple):
    """A stage: what it waits for, the settings that shape it, and the tables that it makes."""

    name: str
    after: tuple[str, ...]
    sections: tuple[str, ...]
    tables: tuple[str, ...] = ()


def stages(config: Config) -> dict[str, Stage]:
    """The stages that `config` calls for, in an order in which they can run.

    Those that can find a mistake in their own input come before the long training.
    """
    asked, inputs = config.model_fields_set, config.input
    planned: dict[str, Stage] = {}

    def add(name: str, after: str, sections: str, tables: str = "") -> None:
        before = tuple(stage for stage in after.split() if stage in planned)
        planned[name] = Stage(name, before, tuple(sections.split()), tuple(tables.split()))

    add("read", "", "input graph", "rejects" if inputs.bad_rows == "skip" else "")
    if inputs.interactions:
        related = " related" if config.recommend.related else ""
        add("recommend", "read", "seed recommend", f"recommendations{related}")
    if config.infer:
        add("graph", "read", "graph")
        add("infer", "graph", "infer", "embeddings")
    elif inputs.edges:
        add("graph", "read", "graph")
        if inputs.seeds:
            add("adsorb", "graph", "seed adsorption", "labels")
        if asked & _NEED_VECTORS or inputs.labels or not inputs.seeds:
            if config.embedding.method in WALKING_METHODS or config.walks.publish:
                add("walks", "graph", "seed walks embedding", "walks" * config.walks.publish)
            add("embed", "graph walks", "seed embedding", "embeddings graph_embeddings")
        clustered = "clusters" in asked or config.friends.method == "clusters"
        if clustered or "neighbors" in asked:
            add("neighbors", "embed", "seed neighbors", "neighbors")
        if clustered:
            add("clusters", "neighbors", "clusters", "clusters")
        if "friends" in asked:
            add("friends", "embed clusters", "seed friends walks embedding", "friends")
    if "embed" in planned and ("evaluate" in asked or inputs.labels):
        add("evaluate", "embed", "seed evaluate")
    awaited = {name for stage in planned.values() for name in stage.after}
    add("publish", " ".join(name for name in planned if name not in awaited), "checks", "metrics")
    return planned
