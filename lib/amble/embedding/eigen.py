"""The top eigenvectors of a symmetric matrix, in one process.

The solver is Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago, Chelikowsky 2006). Unlike
Lanczos it finds every copy of a repeated eigenvalue, which graphs are full of, and its time is
bounded where the spectrum has no gap.
"""

from collections.abc import Callable

import numpy as np
import scipy.linalg

from amble.embedding.factors import signed
from amble.engine.progress import Progress

Product = Callable[[np.ndarray], np.ndarray]
TOLERANCE = 1e-4
MAX_ROUNDS = 30
_MAX_DEGREE = 40
_MAX_GAIN = 1e7  # How much one round may favour a direction before the others drown in rounding.


def width_for(dimensions: int) -> int:
    """The columns to iterate on. The spare ones widen the gap that has to be resolved."""
    return dimensions + max(16, dimensions // 4)


def top_eigenvectors(
    multiply: Product, project: Product, start: np.ndarray, count: int, progress: Progress
) -> tuple[np.ndarray, list[float]]:
    """The top `count` eigenvectors as columns, and the largest residual of each round.

    `multiply` is the product with a symmetric matrix whose eigenvalues lie in [−1, 1]. `project`
    maps onto the invariant subspace to search in. `start` is vertices × `width_for(count)`. Columns
    are zero once the eigenvalues above −1 run out.
    """
    basis, residuals = _orthonormal(project(start.astype(float))), []
    while True:
        image = multiply(basis)
        values, rotation = np.linalg.eigh(basis.T @ image)
        wanted = np.flatnonzero(values > TOLERANCE - 1)[::-1][:count]
        vectors = basis @ rotation[:, wanted]
        errors = image @ rotation[:, wanted] - vectors * values[wanted]
        residuals.append(float(np.linalg.norm(errors, axis=0).max(initial=0)))
        progress("Finding eigenvectors", len(residuals), MAX_ROUNDS)
        if residuals[-1] <= TOLERANCE or len(residuals) == MAX_ROUNDS:
            return np.pad(signed(vectors), ((0, 0), (0, count - len(wanted)))), residuals
        # A cut among equal eigenvalues would not tell them from those below.
        cut = max(min(values[0], values[wanted[-1]] - 0.02 * (1 - values[0])), -0.99)
        basis = _orthonormal(project(_amplified(multiply, basis @ rotation, cut)))


def _amplified(multiply: Product, columns: np.ndarray, cut: float) -> np.ndarray:
    """p(M) @ columns, for a Chebyshev polynomial p that stays within ±1 from −1 up to `cut`."""
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    growth = np.arccosh(max((1 - centre) / radius, 1 + 1e-9))
    previous, current = columns, (multiply(columns) - centre * columns) / radius
    for _ in range(min(_MAX_DEGREE, int(np.log(_MAX_GAIN) / growth)) - 1):
        following = multiply(current)
        following -= centre * current
        following *= 2 / radius
        following -= previous
        previous, current = current, following
    return current


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns' span. On a small graph it has fewer columns."""
    basis, triangle, _ = scipy.linalg.qr(columns, mode="economic", pivoting=True, overwrite_a=True)
    return np.ascontiguousarray(basis[:, np.abs(triangle.diagonal()) > 1e-10])
