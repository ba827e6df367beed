"""Scale rows to a chosen Euclidean length. A row of zeros stays as it is."""

import numpy as np


def unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=float))
    return rows / np.maximum(lengths, np.finfo(np.float32).tiny).astype(rows.dtype)[:, None]


def stretched(rows: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    return unit(rows) * np.asarray(lengths, rows.dtype)[..., None]
