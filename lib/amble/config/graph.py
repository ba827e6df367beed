"""How edges become a graph, and how it is walked."""

from typing import Literal

from pydantic import Field

from amble.config.section import Section


class GraphSettings(Section):
    """How the edge table is read as a graph."""

    directed: bool | None = Field(
        default=None,
        description="Whether an edge leads only from `src` to `dst`. By default, only if the "
        "input says so.",
    )
    weighted: bool = Field(default=True, description="If false, every edge counts once.")
    repeats: Literal["sum", "max", "min", "mean"] = Field(
        default="sum", description="How the weights of a repeated edge combine."
    )
    max_degree: int | None = Field(
        default=None, ge=1, description="Drop the vertices with more neighbours, and report them."
    )
    min_core: int | None = Field(default=None, ge=1, description="Keep only this k-core.")
    largest_component: bool = Field(
        default=False, description="Keep only the largest weak component."
    )


class WalkSettings(Section):
    """The random walks."""

    count: int = Field(default=10, ge=1, le=10_000, description="Walks from each vertex.")
    length: int = Field(default=80, ge=2, le=10_000, description="Vertices per walk.")
    p: float = Field(default=1, ge=1e-6, le=1e6, description="node2vec: a step back weighs 1/p.")
    q: float = Field(default=1, ge=1e-6, le=1e6, description="node2vec: a step outward weighs 1/q.")
    publish: bool = Field(default=False, description="Publish the `walks` table.")
