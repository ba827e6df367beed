"""The walks, stored so that no reader needs more than a slice of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from amble.config.graph import WalkSettings
from amble.engine import Parquet, Ref, Worker
from amble.graph import Graph
from amble.kernels.csr import offsets_of

_BATCH_STEPS = 1 << 22


@dataclass(frozen=True)
class Corpus:
    """`parts[p][s]` is slice s of the walks that start at vertices `cuts[p]` to `cuts[p + 1]`.

    Walk k from vertex v has the number v × count + k. Walks are assigned to the slices in turn, so
    each slice is an even sample. Read part by part, a slice is the same in any plan. Each stored
    piece is an int32 array of walks × length, padded with -1 after a walk that ends early.
    """

    cuts: tuple[int, ...]
    parts: tuple[tuple[Ref, ...], ...]
    count: int

    @property
    def slices(self) -> int:
        return len(self.parts[0])

    def table(self, worker: Worker, graph: Graph) -> Parquet:
        """The `walks` table."""
        return Parquet.join(
            worker.map(
                lambda worker, part: Parquet.write(worker, self._rows(worker, graph, part)),
                range(len(self.parts)),
            )
        )

    def _rows(self, worker: Worker, graph: Graph, part: int) -> Iterator[pa.Table]:
        naming = graph.identity
        for index, ref in enumerate(self.parts[part]):
            paths = worker.get(ref)
            walks = in_slice(index, self.slices, self.count, *self.cuts[part : part + 2])
            step = max(1, _BATCH_STEPS // paths.shape[1])
            for first in range(0, len(paths), step):
                batch = paths[first : first + step]
                visited, places = np.unique(batch[batch >= 0], return_inverse=True)
                keys = graph.vertices.take(worker, visited)["key"]
                offsets = offsets_of((batch >= 0).sum(axis=1)).astype(np.int32)
                ids, starts = naming.ids(keys), places[offsets[:-1]]
                columns = {
                    "start": ids.take(starts),
                    "number": (walks[first : first + step] % self.count).astype(np.int32),
                    "path": pa.ListArray.from_arrays(offsets, ids.take(places)),
                }
                for name, types in naming.types(keys).items():
                    columns[name] = types.take(starts)
                    columns[f"path_{name}"] = pa.ListArray.from_arrays(offsets, types.take(places))
                yield pa.table(columns)


def slice_count(settings: WalkSettings) -> int:
    """Enough slices for about 50 steps per vertex in each, and for training to mix well."""
    return max(8, -(-settings.count * settings.length // 50))


def in_slice(index: int, slices: int, count: int, start: int, stop: int) -> np.ndarray:
    """The walks of a slice that begin at the vertices from `start` to `stop`."""
    first = start * count
    return np.arange(first + (index - first) % slices, stop * count, slices)
