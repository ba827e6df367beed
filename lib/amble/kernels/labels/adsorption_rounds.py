"""The two passes of a round of conjugate gradients on (I - W)·L = B, with W = diag(factors)·A.

Each column is a system of its own. For a symmetric A, W is self-adjoint in the inner product that
weighs a vertex by 1 / factor, so the sums here are weighted that way.
"""

import numpy as np

from amble.kernels import kernel

# The compiler vectorises only a long loop, so narrow rows are taken in runs of this many values.
_RUN = 256


@kernel
def scale_images(directions: np.ndarray, images: np.ndarray, factors: np.ndarray) -> tuple:
    """Turn A·p into W·p in place. With q = p - W·p, return each column's (p, q) and (q, q)."""
    width = images.shape[1]
    slopes, squares = np.zeros(width), np.zeros(width)
    for row in range(len(images)):
        factor, weight = np.float32(factors[row]), 1 / factors[row] if factors[row] else 0.0
        for at in range(width):
            image = factor * images[row, at]
            change = np.float64(directions[row, at] - image)
            images[row, at] = image
            slopes[at] += weight * change * directions[row, at]
            squares[at] += weight * change * change
    return slopes, squares


@kernel
def advance(
    labels: np.ndarray,
    residuals: np.ndarray,
    directions: np.ndarray,
    images: np.ndarray,
    factors: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    floor: np.float32,
) -> tuple:
    """Step by `alpha` in place, and turn the directions by `beta`. The arrays are contiguous.

    `labels` is the iterate plus its residual, which is one plain round further at no cost. A
    vertex's movement is its residual as a share of its label, and at most 1. The result has each
    column's (r, r), its number of vertices reached, and their total and largest movement.
    """
    height, width, one = *labels.shape, np.float32(1)
    rows = -(-_RUN // width)
    alpha, beta = _for_rows(alpha, rows), _for_rows(beta, rows)
    squares = np.zeros(width)
    reached, total, largest = np.zeros_like(alpha), np.zeros_like(alpha), np.zeros_like(alpha)
    x, r, p, image = labels.ravel(), residuals.ravel(), directions.ravel(), images.ravel()
    for first in range(0, height, rows):
        start, size = np.uint64(first * width), np.uint64(min(rows, height - first) * width)
        for at in range(size):
            gain = alpha[at] * image[start + at]
            residual = r[start + at] - alpha[at] * p[start + at] + gain
            x[start + at] += gain
            r[start + at] = residual
            p[start + at] = residual + beta[at] * p[start + at]
        for at in range(size):
            label, residual = x[start + at], r[start + at]
            moved = min(abs(residual) / max(label, floor), one)
            reached[at] += np.float32(abs(label) > floor)
            total[at] += moved
            largest[at] = max(largest[at], moved)
        for row in range(first, min(first + rows, height)):
            weight = 1 / factors[row] if factors[row] else 0.0
            for at in range(width):
                squares[at] += weight * residuals[row, at] * residuals[row, at]
    for at in range(len(alpha) - 1, width - 1, -1):
        reached[at - width] += reached[at]
        total[at - width] += total[at]
        largest[at - width] = max(largest[at - width], largest[at])
    return squares, reached[:width], total[:width], largest[:width]


@kernel
def _for_rows(values: np.ndarray, rows: int) -> np.ndarray:
    """A value for each column, repeated for so many rows end to end."""
    return values[np.arange(rows * len(values)) % len(values)]
