"""Vertex embeddings, propagated labels and recommendations from an edge table, on Spark."""

import importlib
from typing import TYPE_CHECKING, Any

from amble.errors import AmbleError, CheckError, InputError

if TYPE_CHECKING:
    from amble.api.embedding import embed as embed
    from amble.api.evaluation import evaluate as evaluate
    from amble.api.friends import friends as friends
    from amble.api.graph_embeddings import embed_graphs as embed_graphs
    from amble.api.labels import adsorb as adsorb
    from amble.api.reading import read_spark as read_spark
    from amble.api.recommendations import recommend as recommend
    from amble.output.reading import latest as latest
    from amble.output.reading import read_arrow as read_arrow
    from amble.pipeline.rollback import rollback as rollback
    from amble.pipeline.running import run as run

# Imported on first use, so that a DAG or `amble --help` loads neither Spark nor numba.
_HOMES = {
    "adsorb": "amble.api.labels",
    "embed": "amble.api.embedding",
    "embed_graphs": "amble.api.graph_embeddings",
    "evaluate": "amble.api.evaluation",
    "friends": "amble.api.friends",
    "latest": "amble.output.reading",
    "read_arrow": "amble.output.reading",
    "read_spark": "amble.api.reading",
    "recommend": "amble.api.recommendations",
    "rollback": "amble.pipeline.rollback",
    "run": "amble.pipeline.running",
}
__all__ = ["AmbleError", "CheckError", "InputError"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'amble' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
