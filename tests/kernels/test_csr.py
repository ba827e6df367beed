import numpy as np
import pytest

from amble.kernels.csr import from_dense


@pytest.mark.parametrize("seed", range(5))
def test_sparse_rows_act_like_dense_ones(seed):
    random = np.random.default_rng(seed)
    one, other = random.random((2, 12, 7)) * (random.random((2, 12, 7)) < seed / 5)
    rows, picked = from_dense(one), random.integers(12, size=3 * seed)
    for found, expected in (
        (rows.plus(from_dense(other)), one + other),
        (rows.take(picked), one[picked]),
    ):
        assert all(map(np.array_equal, found, from_dense(expected)))
    assert np.array_equal(rows.peaks, one.max(axis=1))
    assert np.array_equal(rows.places, (np.cumsum(one > 0, axis=1) - 1)[one > 0])
