"""Inputs at the edge of what the methods can do get the truth, or a quick refusal."""

import numpy as np
import pandas as pd
import pytest

import amble

STAR = pd.DataFrame({"src": 0, "dst": np.arange(1, 100_001)})


def test_a_vector_of_zeros_is_never_called_trained():
    edges = [(2 * at, 2 * at + 1, 10.0**power) for at, power in enumerate(range(-30, 31, 10))]
    rows = amble.Embedder(method="svd", dimensions=4).fit(edges).to_pandas()
    has_vector = np.stack(rows.embedding).any(axis=1)
    assert set(rows.status[has_vector]) == {"trained"}
    assert set(rows.status[~has_vector]) == {"unfitted"}


@pytest.mark.parametrize(("p", "q"), [(1e6, 1e6), (1, 1e-6), (1, 1e4)])
def test_a_bias_that_could_take_hours_at_a_hub_is_refused(p, q):
    with pytest.raises(amble.InputError, match="nearer to 1"):
        amble.Embedder(method="node2vec", p=p, q=q).fit(STAR)


@pytest.mark.parametrize(("edges", "p", "q"), [(STAR, 1e6, 1), (STAR[:300], 1e6, 1e6)])
def test_a_strong_bias_is_walked_where_that_is_cheap(edges, p, q):
    model = amble.Embedder(method="node2vec", p=p, q=q, dimensions=2, count=1, length=6).fit(edges)
    assert len(model.to_arrow()) == len(edges) + 1
