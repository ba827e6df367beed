"""How well a power law fits a list of degrees (Clauset, Shalizi, Newman 2009)."""

from typing import NamedTuple

import numpy as np

LEAST_TAIL = 50


class PowerLaw(NamedTuple):
    """P(d) ∝ d^−exponent from `start` on, and its Kolmogorov–Smirnov distance from the data."""

    distance: float
    exponent: float
    start: int


def power_law(degrees: np.ndarray) -> PowerLaw | None:
    """The fit at the start that gives the least distance; None if there is no tail to fit.

    The exponent is the paper's approximation for whole numbers, 1 + n / Σ ln(d / (start − ½)).
    """
    values, counts = np.unique(degrees[degrees > 0], return_counts=True)
    tails = counts[::-1].cumsum()[::-1]
    starts = np.flatnonzero(tails[:-1] >= min(LEAST_TAIL, counts.sum()))
    return min((_fit(values[at:], counts[at:]) for at in starts), default=None)


def _fit(values: np.ndarray, counts: np.ndarray) -> PowerLaw:
    floor, shares = values[0] - 0.5, counts / counts.sum()
    exponent = 1 + 1 / (shares @ np.log(values / floor))
    reached = shares.cumsum()
    gaps = [
        1 - ((values + side) / floor) ** (1 - exponent) - observed
        for side, observed in ((0.5, reached), (-0.5, reached - shares))
    ]
    return PowerLaw(float(np.abs(gaps).max()), float(exponent), int(values[0]))
