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
from amble.kernels.csr import Csr, from_dense, stack
from amble.kernels.products import multiply_sparse

_ROWS_AT_ONCE = 4096


def solve(system: System, settings: AdsorptionSettings, seed: int) -> Solution:
    width = system.width
    if width <= settings.kept_labels:
        # Golub and Varga 1961: for a radius of 0.99, an error then shrinks by 0.87 a round.
        stride = 2 / (1 + math.sqrt(1 - system.radius**2)) if system.radius else 1
        return iterate(
            system, settings, lambda size: np.zeros((size, width), np.float32), _dense, stride
        )
    pruning = partial(_sparse, width=width, settings=settings)
    return iterate(
        system, settings, lambda size: from_dense(np.zeros((size, 0), np.float32)), pruning
    )


def iterate(
    system: System,
    settings: AdsorptionSettings,
    start: Callable[[int], Any],
    advance: Callable[..., Any],
    stride: float = 1,
) -> Solution:
    """Rounds of `advance(shard, edges, neighbours' labels, injected, round, *terms to add)`.

    From zero no entry of L ever falls, so a row moves by exactly as much as its sum does. That
    sum, the mass, is carried beside the labels, and no pruning or sampling of them disturbs it.
    A `stride` s above 1 overshoots: L ← s·(B + W·L) + (1 - s)·(L of the round before). All errors
    then swing and die away at one rate, so the mass still tells when to stop, over two rounds.
    """

    def step(
        shard: Shard, edges: Csr, around: tuple, injected: Csr, *own: tuple, round_: int
    ) -> Reported:
        mass = product(shard.worker, edges, around[0], (1, injected.sums))
        moved, terms = movement(mass - own[0][0], mass, settings), []
        if stride > 1:
            mass, terms = stride * mass + (1 - stride) * own[1][0], [(1 - stride, own[1][1])]
            edges, injected = (rows.reweighed(stride * rows.weights) for rows in (edges, injected))
        return Reported((mass, advance(shard, edges, around[1], injected, round_, *terms)), moved)

    sharded, movements, depth = system.flow.sharded, [], 1 + (stride > 1)
    latest = [sharded.map(lambda shard: (np.zeros(shard.size), start(shard.size)))] * depth
    for round_ in range(settings.rounds):
        rows = system.flow.gather(partial(step, round_=round_), latest[0], system.injected, *latest)
        latest = [rows, *latest][:depth]
        movements.append(max(rows.reports))
        if max(movements[-depth:]) <= settings.tolerance:
            break
        sharded.worker.progress("Adsorption", round_, round_ + _rounds_left(movements, settings))
    return Solution(rows, movements)


def _dense(
    shard: Shard, edges: Csr, around: np.ndarray, injected: Csr, _: int, *terms: tuple
) -> np.ndarray:
    labels = product(shard.worker, edges, around, *terms)
    labels[injected.owners, injected.columns] += injected.weights
    return labels


def _sparse(
    shard: Shard,
    edges: Csr,
    around: Csr,
    injected: Csr,
    _: int,
    width: int,
    settings: AdsorptionSettings,
) -> Csr:
    def some(start: int, stop: int) -> Csr:
        own, base = edges.slice(start, stop), injected.slice(start, stop)
        return multiply_sparse(own, around, base, width, settings.kept_labels, settings.threshold)

    return stack(shard.worker.spans(some, shard.size, _ROWS_AT_ONCE))


def _rounds_left(movements: list[float], settings: AdsorptionSettings) -> float:
    """At the pace of the last few rounds."""
    left, recent = settings.rounds - len(movements), movements[-5:]
    if not 0 < settings.tolerance < recent[-1] < recent[0]:
        return left
    pace = math.log(recent[-1] / recent[0]) / (len(recent) - 1)
    return min(left, math.log(settings.tolerance / recent[-1]) / pace)
