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
    """Solve with dense rows, or with pruned sparse ones if there are many labels."""
    width = system.width
    if width <= settings.kept_labels:
        # Golub and Varga 1961: for a radius of 0.99, an error then shrinks by 0.87 a round.
        relaxation = (
            2 / (1 + math.sqrt(1 - system.spectral_radius**2)) if system.spectral_radius else 1
        )
        return iterate(
            system,
            settings,
            lambda size: np.zeros((size, width), np.float32),
            _dense_round,
            relaxation,
        )
    pruning = partial(_pruned_round, width=width, settings=settings)
    return iterate(
        system, settings, lambda size: from_dense(np.zeros((size, 0), np.float32)), pruning
    )


def iterate(
    system: System,
    settings: AdsorptionSettings,
    start: Callable[[int], Any],
    advance: Callable[..., Any],
    relaxation: float = 1,
) -> Solution:
    """Repeat `advance(shard, edges, neighbours' labels, injected, round, *terms to add)`.

    Plain rounds start from zero and never lower an entry of L, so a row moves by exactly as much as
    its sum does. That sum, the mass, is computed beside the labels and decides when to stop, so
    pruning or sampling the labels does not disturb the test.

    A `relaxation` ω above 1 over-relaxes: L ← ω·(B + W·L) + (1 - ω)·(L of the round before). All
    errors then oscillate and shrink at one rate, so the mass must settle for two rounds in a row.
    """

    def step(
        shard: Shard, edges: Csr, neighbours: tuple, injected: Csr, *own: tuple, round_: int
    ) -> Reported:
        mass = product(shard.worker, edges, neighbours[0], (1, injected.sums))
        moved, terms = movement(mass - own[0][0], mass, settings), []
        if relaxation > 1:
            mass, terms = (
                relaxation * mass + (1 - relaxation) * own[1][0],
                [(1 - relaxation, own[1][1])],
            )
            edges, injected = (
                rows.reweighed(relaxation * rows.weights) for rows in (edges, injected)
            )
        return Reported(
            (mass, advance(shard, edges, neighbours[1], injected, round_, *terms)), moved
        )

    sharded, movements, depth = system.flow.sharded, [], 1 + (relaxation > 1)
    latest = [sharded.map(lambda shard: (np.zeros(shard.size), start(shard.size)))] * depth
    for round_ in range(settings.rounds):
        rows = system.flow.gather(partial(step, round_=round_), latest[0], system.injected, *latest)
        latest = [rows, *latest][:depth]
        movements.append(max(rows.reports))
        if max(movements[-depth:]) <= settings.tolerance:
            break
        sharded.worker.progress("Adsorption", round_, round_ + _rounds_left(movements, settings))
    return Solution(rows, movements)


def _dense_round(
    shard: Shard, edges: Csr, neighbours: np.ndarray, injected: Csr, _: int, *terms: tuple
) -> np.ndarray:
    labels = product(shard.worker, edges, neighbours, *terms)
    labels[injected.owners, injected.columns] += injected.weights
    return labels


def _pruned_round(
    shard: Shard,
    edges: Csr,
    neighbours: Csr,
    injected: Csr,
    _: int,
    width: int,
    settings: AdsorptionSettings,
) -> Csr:
    def of_span(start: int, stop: int) -> Csr:
        own, base = edges.slice(start, stop), injected.slice(start, stop)
        return multiply_sparse(
            own, neighbours, base, width, settings.kept_labels, settings.threshold
        )

    return stack(shard.worker.spans(of_span, shard.size, _ROWS_AT_ONCE))


def _rounds_left(movements: list[float], settings: AdsorptionSettings) -> float:
    """An estimate of the rounds still needed, at the pace of the last few."""
    left, recent = settings.rounds - len(movements), movements[-5:]
    if not 0 < settings.tolerance < recent[-1] < recent[0]:
        return left
    pace = math.log(recent[-1] / recent[0]) / (len(recent) - 1)
    return min(left, math.log(settings.tolerance / recent[-1]) / pace)
