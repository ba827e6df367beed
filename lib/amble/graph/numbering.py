"""Number the vertices without collecting them in one place.

The range of hashes is divided evenly among tasks, called owners. Each batch of the input sends its
distinct keys to the owners of their hashes. An owner sorts the keys that it received, and answers
each batch with their positions in that order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amble import identity
from amble.engine import Ref, ShardedArray, Worker, concatenate
from amble.engine.sharded_array import split
from amble.errors import InputError
from amble.graph.graph import CutPoint, cut_points_within, join_cut_points
from amble.kernels.csr import offsets_of
from amble.tables import MAX_VERTICES


class KeyBatch(NamedTuple):
    """A batch of input: its distinct keys for each owner, and its rows as indices into those."""

    keys: list[Ref]
    rows: Ref


@dataclass(frozen=True)
class Numbering:
    """The vertices in order, and in `answers[batch][owner]` the positions of a batch's keys.

    `unlisted` counts the vertices that are in no vertex list.
    """

    vertices: ShardedArray[pa.Table]
    cut_points: tuple[CutPoint, ...]
    answers: list[tuple[Ref, ...]]
    unlisted: int


def send_keys(worker: Worker, keys: pa.Array, weights: np.ndarray | None, owners: int) -> KeyBatch:
    """Send a batch's distinct keys to their owners.

    For edges, `keys` has all the starts and then all the ends. A vertex list has no `weights`.
    """
    coded = keys.dictionary_encode()
    codes, hashes = coded.indices.to_numpy(), identity.hashes(coded.dictionary)
    owner = ((hashes >> np.uint64(32)) * np.uint64(owners) >> np.uint64(32)).astype(np.int64)
    uses = np.zeros(len(hashes), np.int64) if weights is None else np.bincount(codes)
    table = pa.table({"key": coded.dictionary, "hash": hashes, "uses": uses})
    places = np.empty(len(hashes), np.int32)
    places[np.argsort(owner, kind="stable")] = np.arange(len(hashes))
    return KeyBatch(
        worker.put_all(split(table, owner, owners)), worker.put((places[codes], weights))
    )


def number(worker: Worker, batches: Sequence[KeyBatch]) -> Numbering:
    """Have each owner sort its keys, and answer every batch."""
    owners = len(batches[0].keys)

    def sort(worker: Worker, _: int, parcels: list[pa.Table]) -> tuple:
        table = concatenate(parcels)
        coded = table["key"].combine_chunks().dictionary_encode()
        vertices = pa.table({"key": coded.dictionary, "hash": identity.hashes(coded.dictionary)})
        order = pc.sort_indices(vertices, [("hash", "ascending"), ("key", "ascending")]).to_numpy()
        vertices, places = vertices.take(order), np.empty(len(order), np.int32)
        places[order] = np.arange(len(order))
        places, uses = places[coded.indices.to_numpy()], table["uses"].to_numpy()
        degrees = np.bincount(places, uses, len(order)).astype(np.int64)
        return (
            len(order),
            worker.put(vertices, keep=True),
            cut_points_within(vertices["hash"].to_numpy(), degrees, owners),
            worker.put_all(np.split(places, offsets_of(list(map(len, parcels)))[1:-1])),
            len(order) - len(np.unique(places[uses == 0])),
        )

    results = worker.deliver([batch.keys for batch in batches], sort)
    sizes, parts, cut_points, answers, unlisted = zip(*results, strict=True)
    if sum(sizes) > MAX_VERTICES:
        raise InputError(f"{sum(sizes):,} vertices are over the limit of {MAX_VERTICES:,}")
    cuts = tuple(offsets_of(sizes).tolist())
    by_batch = list(zip(*answers, strict=True))
    return Numbering(
        ShardedArray(cuts, parts), join_cut_points(list(cut_points), cuts), by_batch, sum(unlisted)
    )


def numbered(
    worker: Worker, rows: Ref, answers: Sequence[Ref], cuts: Sequence[int]
) -> Iterator[np.ndarray]:
    """A batch of edges again, as starts, ends and weights, with numbers in place of keys."""
    codes, weights = worker.get(rows)
    places = zip(worker.get_all(answers), cuts, strict=False)
    numbers = np.concatenate([own + first for own, first in places])[codes]
    yield from (numbers[: len(weights)], numbers[len(weights) :], weights)
