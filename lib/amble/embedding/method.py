"""What an embedding method is given and gives back.

A method is one module in `amble.embedding.methods`, named like its setting with `_` for `-`.
One that needs walks goes in `on_walks` there.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from amble.config import Settings
from amble.config.embedding import WALKING_METHODS
from amble.engine import ShardedArray
from amble.graph import ShardedGraph, Size
from amble.walks import Corpus


@dataclass(frozen=True)
class Training:
    """The settings; the walks, for a walking method; and the parent's model, if it is of use.

    `parent` is a block of (found, model), with zeros for the vertices that are new.
    """

    settings: Settings
    corpus: Corpus | None = None
    parent: ShardedArray | None = None


@dataclass(frozen=True)
class Fit:
    """What a method made.

    `vectors` are float32, as many per vertex as asked for. `model` is a float32 row per vertex
    for the next date to start from. `history` goes into the manifest: a list of numbers there is
    drawn as a curve in the report. `files(rotation)` writes what is stored with the date, given
    how the vectors were turned, and returns each file's place in the work area, by name.
    """

    vectors: ShardedArray
    model: ShardedArray | None = None
    history: dict[str, Any] = field(default_factory=dict)
    files: Callable[[Any], dict[str, str]] = lambda rotation: {}


class Method(Protocol):
    def fit(self, sharded: ShardedGraph, training: Training) -> Fit:
        """Embed every vertex. The caller zeroes isolated ones and aligns the rest to the parent."""

    def memory(self, size: Size, settings: Settings) -> int:
        """The bytes of arrays that `fit` holds at its peak, on one shard."""

    def one_process(self, settings: Settings) -> bool:
        """Whether `fit` needs the whole graph in one shard."""


def method(name: str) -> Method:
    package = "amble.embedding.methods" + ".on_walks" * (name in WALKING_METHODS)
    return cast(Method, importlib.import_module(f"{package}.{name.replace('-', '_')}"))
