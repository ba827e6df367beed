"""One date's `embeddings` table, and all that is stored with it for the dates that follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from amble.config import Settings
from amble.config.embedding import DECLARATIONS, chosen_method, learns_from_walks
from amble.continuity.absence import read_rows
from amble.continuity.inference import CORRECTION, learn_correction
from amble.continuity.joining import Joining, join
from amble.continuity.stored import Earlier
from amble.continuity.warm_start import WarmStart
from amble.embedding.finishing import finished
from amble.embedding.method import Training, method_of
from amble.embedding.rows import embedding_table, model_rows
from amble.engine import Parquet, ShardedArray
from amble.facts import EmbedFacts
from amble.graph import ShardedGraph
from amble.inputs import Snapshot

if TYPE_CHECKING:
    from amble.walks import Corpus

# Prefixes of a date's stored files.
MODEL = "model-"
OFFSETS = "offsets-"


@dataclass(frozen=True)
class Embedding:
    """The vectors as an array and a table, the files to keep by name, and the manifest's facts."""

    vectors: ShardedArray[np.ndarray]
    table: Parquet
    files: dict[str, str]
    facts: EmbedFacts


def embed(
    sharded: ShardedGraph,
    settings: Settings,
    corpus: Corpus | None = None,
    earlier: Earlier | None = None,
    keeps_model: bool = False,
    features: Sequence[Snapshot] = (),
) -> Embedding:
    """Fit the method, take its vectors into the space of `earlier`, and write the table.

    With `keeps_model`, it also stores what the next date starts from and remembers.
    """
    options, start, joining = settings.embedding, WarmStart(), Joining({})
    absence = earlier.elapsed if earlier and keeps_model else None, options.remember_dates
    if earlier and earlier.model and learns_from_walks(settings):
        start = WarmStart.of(sharded, *read_rows(sharded, earlier.model, *absence), earlier.warm)
    training = Training(
        settings, corpus, start.parent, earlier.history if earlier else {}, features
    )
    fit = method_of(settings).fit(sharded, training)
    if earlier:
        joining = join(
            sharded, fit.vectors, earlier, *read_rows(sharded, earlier.vectors, *absence)
        )
    vectors, digest, health = finished(sharded, fit, joining.rotation, joining.offsets, keep=True)
    fit = replace(fit, vectors=vectors)  # One process then frees those that it held.

    found = {"space": digest, **joining.facts, **health._asdict()}
    correction = learn_correction(sharded, vectors, options.dimensions)
    files = fit.files(joining.rotation) | {CORRECTION: correction}
    if joining.offsets:
        files |= _written(sharded, OFFSETS, joining.offsets)
    if joining.absent:
        files |= joining.absent.write("embedding")
    if keeps_model and fit.model:
        files |= _written(sharded, MODEL, fit.model)
        files |= {MODEL + name: file for name, file in start.remembered(sharded, fit.model).items()}
        found["model_width"] = sharded.collect(lambda _, rows: rows.shape[1], fit.model)[0]
    shape = options.model_dump(include={"method", "dimensions"})
    name = chosen_method(settings)
    found |= {"algorithm": name, "history": fit.history | {"revision": DECLARATIONS[name].revision}}
    facts = EmbedFacts.model_validate(shape | found)
    table = Parquet.join(sharded.collect(partial(embedding_table, facts.space), vectors))
    return Embedding(vectors, table, files, facts)


def _written(sharded: ShardedGraph, prefix: str, rows: ShardedArray) -> dict[str, str]:
    files = sharded.write(model_rows, rows).files
    return {f"{prefix}{at:05}.parquet": name for at, name in enumerate(files)}
