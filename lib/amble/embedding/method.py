"""What an embedding method is given and gives back.

A method is one module in `amble.embedding.methods`, named like its setting with `_` for `-`. One
that learns from walks goes in `on_walks` there. `Method` lists what the module defines.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from amble.config import Settings
from amble.config.embedding import WALKING_METHODS
from amble.embedding.placing import PartialVectors
from amble.engine import ShardedArray
from amble.graph import ShardedGraph, Size
from amble.walks import BY_WEIGHT, Corpus, WalkKind


@dataclass(frozen=True)
class Training:
    """What a method is given.

    `corpus` has the walks, for a method that learns from them. `parent` has the rows of the parent
    date's model, if training may start from them, with zeros for the vertices that are new.
    """

    settings: Settings
    corpus: Corpus | None = None
    parent: ShardedArray[PartialVectors] | None = None


@dataclass(frozen=True)
class Fit:
    """What a method made.

    `vectors` is float32, vertices × dimensions. `model` has a float32 row for each vertex, for the
    next date to start from. `history` goes into the manifest, and the report draws each list of
    numbers in it as a curve. `files(rotation)` writes what is stored with the date, given the
    rotation that aligned the vectors, and returns each file's place in the work area by name.
    """

    vectors: ShardedArray[np.ndarray]
    model: ShardedArray[np.ndarray] | None = None
    history: dict[str, Any] = field(default_factory=dict)
    files: Callable[[np.ndarray | None], dict[str, str]] = lambda rotation: {}


class Method(NamedTuple):
    """What a method's module defines.

    `fit` embeds every vertex. Its caller then zeroes the isolated ones, and aligns the rest to the
    parent date. `memory` gives the bytes of arrays that `fit` holds at its peak on one shard, and
    `one_process` whether it needs the whole graph in one shard.

    Two more are optional. `WALK` is the method's kind of walk, by default `BY_WEIGHT`. `sent_width`
    gives the floats per vertex that its products send between shards, by default the dimensions.
    """

    fit: Callable[[ShardedGraph, Training], Fit]
    memory: Callable[[Size, Settings], int]
    one_process: Callable[[Settings], bool]
    walk: WalkKind
    sent_width: Callable[[Settings], int]
    learns_from_walks: bool


def method(name: str) -> Method:
    """Import the method that a value of `embedding.method` names."""
    learns_from_walks = name in WALKING_METHODS
    package = "amble.embedding.methods" + ".on_walks" * learns_from_walks
    module = importlib.import_module(f"{package}.{name.replace('-', '_')}")
    walk = getattr(module, "WALK", BY_WEIGHT)
    sent_width = getattr(module, "sent_width", lambda settings: settings.embedding.dimensions)
    return Method(
        module.fit, module.memory, module.one_process, walk, sent_width, learns_from_walks
    )
