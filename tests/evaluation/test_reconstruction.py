import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import average_precision_score

from amble.config import Settings
from amble.evaluation.power_law import power_law
from amble.evaluation.reconstruction import random_vectors, reconstruction
from tests.fitting import array_of, vectors_of
from tests.graphs import adjacency, communities, sharded_graph_of


@pytest.mark.parametrize("shards", [1, 4])
def test_scores_are_those_of_the_dense_distances(tmp_path, shards):
    sharded = sharded_graph_of(tmp_path, [*communities(0), (3, 3)], shards, directed=True)
    vectors = vectors_of(sharded, "prone", dimensions=16)
    result = reconstruction(sharded, array_of(sharded, vectors), Settings())

    others = ~np.eye(200, dtype=bool)
    edges = (adjacency(sharded) + adjacency(sharded).T > 0) & others
    distances, degrees = squareform(pdist(vectors)), edges.sum(axis=1)
    precisions = [
        average_precision_score(row[kept], -far[kept])
        for row, far, kept in zip(edges, distances, others, strict=True)
    ]
    graphs = [(1 / (1 + np.exp(distances)) >= step / 100) & others for step in range(1, 50)]
    varied = [graph for graph in graphs if graph.sum(axis=1).std()]
    best = max(varied, key=lambda graph: stats.pearsonr(degrees, graph.sum(axis=1))[0])
    expected = {
        "map": np.mean(precisions),
        "pearson": stats.pearsonr(degrees, best.sum(axis=1))[0],
        "spearman": stats.spearmanr(degrees, best.sum(axis=1))[0],
        "kendall": stats.kendalltau(degrees, best.sum(axis=1))[0],
        "edge_precision": edges[best].mean(),
    }
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)
    np.testing.assert_array_equal(result.true_degrees, degrees)
    np.testing.assert_array_equal(result.rebuilt_degrees, best.sum(axis=1))


def test_a_sample_estimates_the_same_map_in_any_plan(tmp_path):
    one, many = (sharded_graph_of(tmp_path, communities(1, count=12), shards) for shards in (1, 3))
    vectors = vectors_of(one, "prone", dimensions=32)
    small = Settings.parse({"evaluate": {"sample": 150}})
    full = reconstruction(one, array_of(one, vectors), Settings())
    first, second = (reconstruction(at, array_of(at, vectors), small) for at in (one, many))
    assert 110 < len(first.true_degrees) < 190
    assert first.scores == second.scores
    assert first.scores["map"] == pytest.approx(full.scores["map"], abs=0.03)


def test_collapsed_and_random_vectors_score_like_chance(tmp_path):
    sharded = sharded_graph_of(tmp_path, [(at, (at + 1) % 200) for at in range(200)])
    collapsed = array_of(sharded, np.full((200, 4), 0.3, np.float32))
    for vectors in (collapsed, random_vectors(sharded, Settings())):
        scores = reconstruction(sharded, vectors, Settings()).scores
        assert scores["map"] < 0.06
        assert "pearson" not in scores
        assert np.isfinite(list(scores.values())).all()


def test_a_graph_of_loops_has_nothing_to_rebuild(tmp_path):
    sharded = sharded_graph_of(tmp_path, "a-a b-b")
    assert reconstruction(sharded, random_vectors(sharded, Settings()), Settings()).scores == {}


def test_the_power_law_s_exponent_is_found_and_a_bell_fits_worse():
    random = np.random.default_rng(0)
    fit = power_law(random.zipf(2.5, 50_000))
    assert fit.exponent == pytest.approx(2.5, abs=0.08)
    assert fit.distance < power_law(random.poisson(20, 1000)).distance / 2
    assert power_law(np.full(100, 3)) is None
