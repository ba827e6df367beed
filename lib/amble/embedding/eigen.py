"""The top eigenvectors of a normalised graph, in one process.

The solver is Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago, Chelikowsky 2006). Unlike
Lanczos it finds every copy of a repeated eigenvalue, which graphs are full of, and its time is
bounded where the spectrum has no gap.
"""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.linalg
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from amble.config import Settings
from amble.embedding.factors import signed, unit
from amble.embedding.method import Fit
from amble.graph import Operator, Reported, Shard, Size
from amble.kernels.sparse import Sparse

log = logging.getLogger(__name__)

Product = Callable[[np.ndarray], np.ndarray]
TOLERANCE = 1e-4
MAX_ROUNDS = 30
_MAX_DEGREE = 40
_MAX_SCALE = 1e12  # Keeps a vertex with next to no weight within float32.
_MAX_GAIN = 1e7  # How much one round may favour a direction before the others drown in rounding.


def eigenmap(
    operator: Operator,
    settings: Settings,
    weights: Callable[[Shard], tuple[Sparse, Product]],
    generalised: bool,
) -> Fit:
    """The top eigenvectors of S^−½ W S^−½, without the trivial one of each component.

    `weights` gives edges with W's components, and the product with W. S has W's row sums.
    Generalised vectors are scaled by S^−½, so that yᵀSy = 1.
    """

    def solve(shard: Shard) -> Reported:
        edges, multiply = weights(shard)
        sums = multiply(np.ones((shard.size, 1)))[:, 0]
        scales = np.divide(1, np.sqrt(sums), np.zeros_like(sums), where=sums > 0)[:, None]
        graph = csr_array((edges.weights, edges.columns, edges.offsets), (shard.size,) * 2)
        components = connected_components(graph, directed=False)[1]
        dimensions = settings.embedding.dimensions
        start = shard.uniform(settings.seed, "eigenmap", width_for(dimensions)) - 0.5
        vectors, residuals = top_eigenvectors(
            lambda rows: scales * multiply(scales * rows),
            _without_trivial(components, sums),
            start * (scales > 0),
            dimensions,
            shard.worker.progress,
        )
        vectors = _place_left_out(vectors, components, start[:, :dimensions])
        if generalised:
            vectors *= np.minimum(scales, _MAX_SCALE)
        return Reported(vectors.astype(np.float32), residuals)

    block = operator.map(solve)
    history: dict[str, Any] = {"residual": block.reports[0]}
    history["converged"] = history["residual"][-1] <= TOLERANCE
    if not history["converged"]:
        log.warning("The eigenvectors are approximate: a residual is %.1g.", block.reports[0][-1])
    return Fit(block, history=history)


def width_for(dimensions: int) -> int:
    """Spare vectors widen the gap that the iteration has to resolve."""
    return dimensions + max(16, dimensions // 4)


def memory(size: Size, settings: Settings) -> int:
    return 72 * size.vertices * width_for(settings.embedding.dimensions) + 64 * size.edges


def top_eigenvectors(
    multiply: Product, project: Product, start: np.ndarray, count: int, progress: Callable
) -> tuple[np.ndarray, list[float]]:
    """`count` columns, and the largest residual of each round.

    `multiply` is symmetric, with eigenvalues in [−1, 1]. `project` keeps the invariant subspace to
    search in. Columns are zero once the eigenvalues above −1 run out.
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


def _amplified(multiply: Product, block: np.ndarray, cut: float) -> np.ndarray:
    """The block through a Chebyshev polynomial that stays within ±1 from −1 up to `cut`."""
    centre, radius = (cut - 1) / 2, (cut + 1) / 2
    growth = np.arccosh(max((1 - centre) / radius, 1 + 1e-9))
    previous, current = block, (multiply(block) - centre * block) / radius
    for _ in range(min(_MAX_DEGREE, int(np.log(_MAX_GAIN) / growth)) - 1):
        following = multiply(current)
        following -= centre * current
        following *= 2 / radius
        following -= previous
        previous, current = current, following
    return current


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """A basis of the columns' span, which is narrower than the block on a small graph."""
    basis, triangle, _ = scipy.linalg.qr(block, mode="economic", pivoting=True, overwrite_a=True)
    return np.ascontiguousarray(basis[:, np.abs(triangle.diagonal()) > 1e-10])


def _without_trivial(components: np.ndarray, sums: np.ndarray) -> Product:
    """The projection away from √S on each component, whose eigenvalue is 1."""
    volumes = np.bincount(components, sums)[components]
    entries = np.sqrt(np.divide(sums, volumes, np.ones_like(sums), where=volumes > 0))
    trivial = csr_array((entries, (components, np.arange(len(sums)))))
    return lambda block: block - trivial.T @ (trivial @ block)


def _place_left_out(vectors: np.ndarray, components: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Give a component that won no eigenvector a point of its own, in place of the origin."""
    shares = np.bincount(components, np.einsum("ij,ij->i", vectors, vectors))
    left_out = shares[components] < 1e-3
    firsts = np.unique(components, return_index=True)[1]
    length = np.sqrt(max(shares.sum(), 1) / len(vectors))
    vectors[left_out] = unit(draws[firsts[components[left_out]]]) * length
    return vectors
