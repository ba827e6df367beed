"""What the spectral methods share: from a weight matrix to vectors, with any components."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from amble.config import Settings
from amble.embedding.eigen import TOLERANCE, Product, top_eigenvectors, width_for
from amble.embedding.lengths import unit
from amble.embedding.method import Fit
from amble.graph import Reported, Shard, ShardedGraph, Size
from amble.graph.components import components_of
from amble.kernels.csr import Csr

MAJOR_SHARE = 0.1  # A component with this share of the largest one's vertices must keep a shape.
_MAX_SCALE = 1e12  # Keeps a vertex with next to no weight within float32.


def eigenmap(
    sharded: ShardedGraph,
    settings: Settings,
    weights: Callable[[Shard], tuple[Csr, Product]],
    generalised: bool,
) -> Fit:
    """The top eigenvectors of S^−½ W S^−½, without the trivial one of each component.

    `weights` gives edges with W's components, and the product with W. S has W's row sums.
    Generalised vectors are scaled by S^−½, so that yᵀSy = 1.
    """
    vectors = sharded.map(lambda shard: _solve(shard, settings, *weights(shard), generalised))
    (residuals,) = vectors.reports
    return Fit(vectors, history={"residual": residuals, "converged": residuals[-1] <= TOLERANCE})


def memory(size: Size, settings: Settings) -> int:
    return 72 * size.vertices * width_for(settings.embedding.dimensions) + 64 * size.edges


def _solve(
    shard: Shard, settings: Settings, edges: Csr, multiply: Product, generalised: bool
) -> Reported:
    dimensions, sums = settings.embedding.dimensions, multiply(np.ones((shard.size, 1)))[:, 0]
    scales = np.divide(1, np.sqrt(sums), np.zeros_like(sums), where=sums > 0)[:, None]
    components = components_of(shard, edges)
    start = shard.uniform(settings.seed, "eigenmap", width_for(dimensions)) - 0.5

    def search(among: np.ndarray) -> tuple[np.ndarray, list[float]]:
        trivial = _without_trivial(components, sums)
        return top_eigenvectors(
            lambda rows: scales * multiply(scales * rows),
            lambda rows: trivial(rows) * among[:, None],
            start,
            dimensions,
            shard.worker.progress,
        )

    sizes, linked = np.bincount(components)[components], sums > 0
    major = linked & (sizes >= MAJOR_SHARE * sizes.max())
    vectors, residuals = search(linked)
    # Many short chains have higher eigenvalues than one dense mass, and can take every column.
    if np.sum(vectors[major] ** 2) * linked.sum() < np.sum(vectors**2) * major.sum() / 2:
        vectors, residuals = search(major)
    vectors = _place_left_out(vectors, components, start[:, :dimensions])
    if generalised:
        vectors *= np.minimum(scales, _MAX_SCALE)
    return Reported(vectors.astype(np.float32), residuals)


def _without_trivial(components: np.ndarray, sums: np.ndarray) -> Product:
    """The projection away from √S on each component, whose eigenvalue is 1."""
    volumes = np.bincount(components, sums)[components]
    entries = np.sqrt(np.divide(sums, volumes, np.ones_like(sums), where=volumes > 0))
    trivial = csr_array((entries, (components, np.arange(len(sums)))))
    return lambda vectors: vectors - trivial.T @ (trivial @ vectors)


def _place_left_out(vectors: np.ndarray, components: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Give a component that won no eigenvector a point of its own, in place of the origin."""
    shares = np.bincount(components, np.einsum("ij,ij->i", vectors, vectors))
    left_out = shares[components] < 1e-3
    firsts = np.unique(components, return_index=True)[1]
    length = np.sqrt(max(shares.sum(), 1) / len(vectors))
    vectors[left_out] = unit(draws[firsts[components[left_out]]]) * length
    return vectors
