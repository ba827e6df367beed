"""The averaging form on dense columns: repeat L ← B + W·L until nothing moves.

A system that `is_rough` and symmetric is solved by conjugate gradients (Hestenes, Stiefel 1952), of
which a plain round is the case α = 1, β = 0. Each column steps and stops by itself, so its result
does not depend on which others are solved beside it.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from amble.adsorption.seeds import between
from amble.adsorption.system import Convergence, Sources, System, rounds_left
from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray
from amble.graph import Matrix, Reported, Shard, ShardedGraph
from amble.kernels.csr import Csr
from amble.kernels.labels.adsorption_rounds import advance, scale_images
from amble.kernels.products import multiply_dense
from amble.kernels.simd import WIDTH, aligned
from amble.storage.mapping import unmapped

ARRAYS = 4
"""How many arrays of the solution's size a round holds."""
# A thread takes this much of a product or of an update at a time: about half a millisecond of it.
_OPERATIONS_AT_ONCE, _VALUES_AT_ONCE = 1 << 23, 1 << 20
_NARROW = 4


class _State(NamedTuple):
    """The vectors of conjugate gradients. `labels` is the iterate plus its residual."""

    labels: np.ndarray
    residuals: np.ndarray
    directions: np.ndarray


def padded(width: int) -> int:
    """The number of columns to hold. More than a few are padded to fill one vector register."""
    return width if width <= _NARROW else max(width, WIDTH)


def solve(
    sharded: ShardedGraph, system: System, settings: AdsorptionSettings
) -> tuple[ShardedArray[np.ndarray], Convergence]:
    """L in float32. An entry that is smaller than its error may have the wrong sign."""
    flow, width = Matrix(sharded, system.edges), system.injected.width
    sums, directions = _apart(sharded, sharded.map(partial(_start, injected=system.injected)))
    is_moving, squares, reached, movements = np.ones(padded(width), bool), None, 0, [1.0]

    def product(*spare: ShardedArray) -> ShardedArray:
        return flow.multiply(_images, directions, directions, system.factors, *spare)

    images = None
    while is_moving.any() and len(movements) < settings.rounds:
        # In one process, writing over the last images is quicker than asking for fresh memory.
        if images is None or sharded.worker.alone:
            images = product(*[images] if images else [])
        # The first round is always plain, which settles the seeds that never continue.
        is_plain = squares is None or not (system.is_rough and system.is_symmetric)
        alpha, beta = (1.0, 0.0) if is_plain else _step_sizes(squares, *images.total)
        step = partial(
            _advance, alpha=alpha * is_moving, beta=beta * is_moving, floor=settings.mass_floor
        )
        sums, directions = _apart(
            sharded, sharded.map(step, sums, directions, images, system.factors)
        )
        if not sharded.worker.alone:  # The next product shares this job, though it may be in vain.
            images = product()
        found, reached_before = np.concatenate(sums.reports), reached
        squares, reached, total = found[:, :3].sum(axis=0)
        moved = ratio(total, reached) if system.is_rough else found[:, 3].max(axis=0)
        is_moving &= (moved > settings.stop_at) | (reached > reached_before)
        movements.append(float(moved.max()))
        done = len(movements)
        sharded.worker.progress("Adsorption", done, done + rounds_left(movements, settings))
    labels = sharded.map(lambda _, sums: sums[0][:, :width], sums)
    return labels, Convergence(movements, not is_moving.any())


def _apart(sharded: ShardedGraph, state: ShardedArray) -> tuple[ShardedArray, ShardedArray]:
    """The labels and residuals with a step's results as their report, and the directions."""
    return (
        sharded.map(lambda _, own: Reported(own[0][:2], own[1]), state),
        sharded.map(lambda _, own: own[0].directions, state),
    )


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient for each column, or zero for a column that is already solved."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator != 0)


def _step_sizes(squares: Any, slopes: np.ndarray, curvatures: np.ndarray) -> tuple[Any, Any]:
    """α and β from the inner products (r, r), (p, q) and (q, q), where q = (I - W)·p.

    β needs the next (r, r). That follows from these (Saad 1985), which saves a pass over r.
    """
    alpha = ratio(squares, slopes)
    return alpha, np.maximum(ratio(alpha**2 * curvatures, squares) - 1, 0)


def _start(shard: Shard, injected: Sources) -> tuple[_State, None]:
    shape = shard.size, padded(injected.width)
    state = _State(*(aligned(shape, np.dtype("f4")) for _ in _State._fields))

    def clear(start: int, stop: int) -> None:
        for array in state:
            array[start:stop] = 0

    shard.worker.spans(clear, shard.size, _span(shard, state.labels.size, _VALUES_AT_ONCE))
    own = between(injected.vertices, shard.start, shard.stop)
    for array in state:
        array[injected.vertices[own] - shard.start, injected.columns[own]] = injected.weights[own]
    return state, None


def _images(
    shard: Shard,
    edges: Csr,
    neighbours: np.ndarray,
    own: np.ndarray,
    factors: np.ndarray,
    spare: np.ndarray | None = None,
) -> Reported:
    """W times the directions. The report has the two inner products that set α and β."""
    images = aligned(own.shape, own.dtype) if spare is None else spare

    def some(start: int, stop: int) -> tuple:
        multiply_dense(edges, neighbours, start, images[start:stop])
        return scale_images(own[start:stop], images[start:stop], factors[start:stop])

    operations = (len(edges.columns) + shard.size) * max(own.shape[1], WIDTH)
    sums = shard.worker.spans(some, shard.size, _span(shard, operations, _OPERATIONS_AT_ONCE))
    return Reported(images, np.sum(sums, axis=0))


def _advance(
    shard: Shard,
    so_far: tuple[np.ndarray, np.ndarray],
    directions: np.ndarray,
    images: np.ndarray,
    factors: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    floor: float,
) -> tuple[_State, np.ndarray]:
    """Take a step. Beside the state are the four results of `advance` for each span of rows.

    The state is changed in place. A stored one is a private copy, so a retry is safe.
    """
    state = _State(*map(unmapped, (*so_far, directions)))
    numbers = alpha.astype(np.float32), beta.astype(np.float32), np.float32(max(floor, 1e-37))

    def some(start: int, stop: int) -> tuple:
        return advance(*(array[start:stop] for array in (*state, images, factors)), *numbers)

    sums = shard.worker.spans(some, shard.size, _span(shard, images.size, _VALUES_AT_ONCE))
    return state, np.array(sums)


def _span(shard: Shard, work: int, at_once: int) -> int:
    """The number of rows that cuts the shard's `work` into equal parts of at most `at_once`."""
    return shard.size // (work // at_once + 1) + 1
