"""The linear form: solve (I - W)·L = B by BiCGSTAB (van der Vorst 1992), all labels at once."""

from functools import partial

import numpy as np

from amble.adsorption.system import Solution, System, movement
from amble.config.adsorption import AdsorptionSettings
from amble.graph import Reported, Shard
from amble.graph.matrix import product
from amble.kernels.csr import Csr


def solve(system: System, settings: AdsorptionSettings, seed: int) -> Solution:
    """The residual is what an averaging round would move, so the same test ends both forms."""
    sharded, width = system.flow.sharded, system.width
    movements: list[float] = []

    def begin(shard: Shard, injected: Csr) -> Reported:
        residual = injected.dense(width)
        return Reported((np.zeros_like(residual), residual), _shadow_residual(shard) @ residual)

    def finish(
        shard: Shard, state: tuple, *steps: np.ndarray, alpha: np.ndarray, omega: np.ndarray
    ) -> Reported:
        direction, half, half_image = steps
        labels, residual = state[0] + alpha * direction + omega * half, half - omega * half_image
        moved = movement(np.abs(residual).sum(axis=1), labels.sum(axis=1), settings)
        return Reported((labels, residual), (_shadow_residual(shard) @ residual, moved))

    state = sharded.map(begin, system.injected)
    rho, direction = state.total, sharded.map(lambda _, state: state[1], state)
    while len(movements) < settings.rounds:
        image = system.flow.gather(_apply, direction, direction)
        alpha = _ratio(rho, image.total[0])
        half = sharded.map(partial(_half_step, alpha=alpha), state, image)
        half_image = system.flow.gather(_apply, half, half)
        omega = _ratio(*half_image.total[1:])
        state = sharded.map(
            partial(finish, alpha=alpha, omega=omega), state, direction, half, half_image
        )
        rhos, moved = zip(*state.reports, strict=True)
        movements.append(max(moved))
        if movements[-1] <= settings.tolerance:
            break
        previous, rho = rho, np.sum(rhos, axis=0)
        beta = _ratio(rho, previous) * _ratio(alpha, omega)
        direction = sharded.map(
            partial(_next_direction, beta=beta, omega=omega), state, direction, image
        )
    return Solution(sharded.map(_clipped, state), movements)


def _shadow_residual(shard: Shard) -> np.ndarray:
    """BiCGSTAB's shadow residual. The usual one, B itself, breaks down on directed graphs."""
    return shard.uniform(0, "probe", 1)[:, 0] + np.float64(0.5)


def _apply(shard: Shard, edges: Csr, neighbours: np.ndarray, own: np.ndarray) -> Reported:
    """(I - W)·X, and its products with the shadow residual, with X and with itself."""
    image = own - product(shard.worker, edges, neighbours)
    dots = [_shadow_residual(shard) @ image, (image * own).sum(axis=0), (image * image).sum(axis=0)]
    return Reported(image, np.array(dots))


def _half_step(_: Shard, state: tuple, image: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return state[1] - alpha * image


def _next_direction(
    _: Shard,
    state: tuple,
    direction: np.ndarray,
    image: np.ndarray,
    beta: np.ndarray,
    omega: np.ndarray,
) -> np.ndarray:
    return state[1] + beta * (direction - omega * image)


def _clipped(_: Shard, state: tuple) -> tuple[np.ndarray, np.ndarray]:
    labels = np.maximum(state[0], 0)
    return labels.sum(axis=1), labels


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient for each label, or zero for a label that is already solved."""
    return np.divide(numerator, denominator, out=np.zeros_like(numerator), where=denominator != 0)
