"""How edges become a graph, and how it is walked."""

from typing import Literal

from pydantic import Field

from amble.config.section import Section


class GraphSettings(Section):
    """How the edge table is read as a graph."""

    directed: bool = Field(False, description="Whether an edge leads only from `src` to `dst`.")
    weighted: bool = Field(True, description="If false, every edge counts once.")
    repeats: Literal["sum", "max", "min", "mean"] = Field(
        "sum", description="How the weights of a repeated edge combine."
    )
    max_degree: int | None = Field(
        None, ge=1, description="Drop the vertices with more neighbours, and report them."
    )
    min_core: int | None = Field(None, ge=1, description="Keep only this k-core.")
    largest_component: bool = Field(False, description="Keep only the largest weak component.")


class WalkSettings(Section):
    """The random walks."""

    count: int = Field(10, ge=1, le=10_000, description="Walks from each vertex.")
    length: int = Field(80, ge=2, le=10_000, description="Vertices per walk.")
    p: float = Field(1, ge=1e-6, le=1e6, description="node2vec: a step back weighs 1/p.")
    q: float = Field(1, ge=1e-6, le=1e6, description="node2vec: a step outward weighs 1/q.")
    publish: bool = Field(False, description="Publish the `walks` table.")
