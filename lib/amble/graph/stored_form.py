"""The smallest form that holds a graph's edges, and the writing of a shard in that form.

An edge takes 4 bytes where all weights are equal, and otherwise 4 more. A few repeats among edges
of weight 1 would force a weight onto every edge, so such a neighbour is listed again instead. The
form is chosen for the whole graph, so that every plan adds up the same numbers.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amble.engine import Ref, Worker
from amble.kernels.csr import Csr, held_values
from amble.storage.values import Streamed

_FEW_REPEATS = 1 / 8
_FLOAT32_RANGE = 1e-15, 1e15  # Sums and squares of such weights neither vanish nor overflow.


class Piece(NamedTuple):
    """The stored `Csr` of some consecutive vertices, and what decides the graph's form.

    `size` counts the entries, and `distinct` those that remain once repeats are merged, of which
    `lightest` and `heaviest` are the extreme weights. It `is_plain` if its input rows all weigh 1
    and add up.
    """

    rows: Ref
    height: int
    size: int
    distinct: int
    lightest: float
    heaviest: float
    is_plain: bool

    @staticmethod
    def as_is(worker: Worker, edges: Csr) -> "Piece":
        """A piece in which no two entries are ever merged."""
        size, weights = len(edges.columns), held_values(edges.weights).astype(float, copy=False)
        extremes = float(weights.min(initial=np.inf)), float(weights.max(initial=0))
        return Piece(worker.put(edges), edges.height, size, size, *extremes, is_plain=False)

    @staticmethod
    def of(worker: Worker, edges: Csr, is_plain: bool) -> "Piece":
        """A piece of the graph's rows. Only plain ones may list a neighbour again."""
        piece, repeated = Piece.as_is(worker, edges)._replace(is_plain=is_plain), edges.repeated
        if not len(repeated):
            return piece
        sums = np.unique(repeated - np.arange(len(repeated)), return_counts=True)[1] + 1
        return piece._replace(
            distinct=piece.size - len(repeated),
            lightest=1.0 if sums.sum() < piece.size else float(sums.min()),
            heaviest=float(sums.max()),
        )


def weight_type(lightest: float, heaviest: float) -> str:
    """float32, unless weights between these extremes need the range of float64."""
    return "f4" if _FLOAT32_RANGE[0] <= lightest and heaviest <= _FLOAT32_RANGE[1] else "f8"


def fits_float32(edges: Csr) -> bool:
    """Whether sums of these weights times vectors can be taken in float32."""
    weights = held_values(edges.weights)
    return weight_type(weights.min(initial=1), weights.max(initial=1)) == "f4"


class StoredForm(NamedTuple):
    """How a graph's rows are stored.

    If it `lists_repeats`, a repeated neighbour is listed again. If all entries have one `weight`,
    none is stored, and otherwise the weights are of the type `dtype`.
    """

    lists_repeats: bool
    weight: float | None
    dtype: str = "f8"

    @staticmethod
    def of(pieces: Sequence[Piece]) -> "StoredForm":
        lightest = min(piece.lightest for piece in pieces)
        heaviest = max(piece.heaviest for piece in pieces)
        size, distinct = sum(p.size for p in pieces), sum(p.distinct for p in pieces)
        if lightest == heaviest:
            return StoredForm(False, lightest)
        if all(piece.is_plain for piece in pieces) and size - distinct <= _FEW_REPEATS * distinct:
            return StoredForm(True, 1.0)
        return StoredForm(False, None, weight_type(lightest, heaviest))

    @property
    def edge_bytes(self) -> int:
        return 4 + (np.dtype(self.dtype).itemsize if self.weight is None else 0)

    def write(self, worker: Worker, pieces: Sequence[Piece]) -> Ref:
        """Keep consecutive pieces as one `Csr`, with only one in memory for each thread."""
        sizes = [piece.size if self.lists_repeats else piece.distinct for piece in pieces]

        def rows_of(at: int, _: int) -> Csr:
            edges = worker.get(pieces[at].rows)
            return edges.merged() if sizes[at] < pieces[at].size else edges

        def each() -> Iterator[Csr]:
            return worker.stream(rows_of, len(pieces), 1)

        def offsets() -> Iterator[np.ndarray]:
            yield np.zeros(1, np.int64)
            for edges, first in zip(each(), np.cumsum([0, *sizes]), strict=False):
                yield edges.offsets[1:] + first

        height, size = sum(piece.height for piece in pieces), sum(sizes)
        arrays = (
            Streamed("i8", height + 1, offsets()),
            Streamed("i4", size, (edges.columns for edges in each())),
            Streamed(self.dtype, size, (edges.weights for edges in each()))
            if self.weight is None
            else np.broadcast_to(self.weight, size),
        )
        return worker.put(Csr._make(arrays), keep=True)
