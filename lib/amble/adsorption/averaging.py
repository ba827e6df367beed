"""The averaging form: repeat L ← B + W·L until nothing moves. A round is one MapReduce step."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from amble.adsorption.system import Solution, System, movement
from amble.config.adsorption import AdsorptionSettings
from amble.graph import Reported, Shard
from amble.graph.matrix import product
from amble.kernels.products import multiply_sparse
from amble.kernels.sparse import Sparse, from_dense, stack

Advance = Callable[[Shard, Sparse, Any, Sparse, int], Any]
_ROWS_AT_ONCE = 4096


def solve(system: System, settings: AdsorptionSettings, seed: int) -> Solution:
    width = system.width
    if width <= settings.kept_labels:
        return iterate(system, settings, lambda size: np.zeros((size, width), np.float32), _dense)
    pruning = partial(_sparse, width=width, settings=settings)
    return iterate(
        system, settings, lambda size: from_dense(np.zeros((size, 0), np.float32)), pruning
    )


def iterate(
    system: System, settings: AdsorptionSettings, start: Callable[[int], Any], advance: Advance
) -> Solution:
    """Rounds of `advance(shard, edges, neighbours' labels, injected, round)`.

    From zero no entry of L ever falls, so a row moves by exactly as much as its sum does. That
    sum, the mass, is carried beside the labels, and no pruning or sampling of them disturbs it.
    """

    def step(
        shard: Shard, edges: Sparse, around: tuple, own: tuple, injected: Sparse, round_: int
    ) -> Reported:
        mass = product(shard.worker, edges, around[0], injected.sums)
        labels = advance(shard, edges, around[1], injected, round_)
        return Reported((mass, labels), movement(mass - own[0], mass, settings))

    operator, movements = system.flow.operator, []
    rows = operator.map(lambda shard: (np.zeros(shard.size), start(shard.size)))
    for round_ in range(settings.rounds):
        rows = system.flow.gather(partial(step, round_=round_), rows, rows, system.injected)
        movements.append(max(rows.reports))
        if movements[-1] <= settings.tolerance:
            break
        operator.worker.progress("Adsorption", round_, round_ + _rounds_left(movements, settings))
    return Solution(rows, movements)


def _dense(shard: Shard, edges: Sparse, around: np.ndarray, injected: Sparse, _: int) -> np.ndarray:
    labels = product(shard.worker, edges, around)
    labels[injected.owners, injected.columns] += injected.weights
    return labels


def _sparse(
    shard: Shard,
    edges: Sparse,
    around: Sparse,
    injected: Sparse,
    _: int,
    width: int,
    settings: AdsorptionSettings,
) -> Sparse:
    def some(start: int, stop: int) -> Sparse:
        own, base = edges.slice(start, stop), injected.slice(start, stop)
        return multiply_sparse(own, around, base, width, settings.kept_labels, settings.threshold)

    return stack(shard.worker.spans(some, shard.size, _ROWS_AT_ONCE))


def _rounds_left(movements: list[float], settings: AdsorptionSettings) -> float:
    """At the pace of the last few rounds."""
    left, recent = settings.rounds - len(movements), movements[-5:]
    if not settings.tolerance or recent[-1] >= recent[0]:
        return left
    pace = math.log(recent[-1] / recent[0]) / (len(recent) - 1)
    return min(left, math.log(settings.tolerance / recent[-1]) / pace)
