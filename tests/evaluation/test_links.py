import numpy as np
import pytest

from amble.config import Settings
from amble.engine import concatenate
from amble.errors import InputError
from amble.evaluation import links
from amble.graph import ShardedGraph
from tests.fitting import array_of, vectors_of
from tests.graphs import adjacency, communities, random_edges, sharded_graph_of, whole


def scores(sharded, settings=None):
    split = links.split(sharded, settings or Settings())
    visible = ShardedGraph(sharded.worker, split.graph, sharded.shards)
    vectors = array_of(visible, vectors_of(visible, "prone", dimensions=32))
    worker = sharded.worker
    return links.link_scores(worker, split, vectors, 0), links.baseline_scores(worker, split, 0)


@pytest.mark.parametrize("directed", [False, True])
def test_a_random_graph_stored_both_ways_cannot_be_predicted(tmp_path, directed):
    edges = random_edges(0, 600, 6000)
    both = edges + [(b, a, weight) for a, b, weight in edges]
    found, _ = scores(sharded_graph_of(tmp_path, both, directed=directed))
    assert found["auc"] == pytest.approx(0.5, abs=0.05)


def test_communities_are_predicted_better_than_by_degrees(tmp_path):
    found, baseline = scores(sharded_graph_of(tmp_path, communities(0, count=10)))
    assert found["auc"] > 0.8 > 0.6 > baseline["auc"]


@pytest.mark.parametrize("shards", [1, 4])
def test_no_scored_pair_is_trained_on_and_the_rest_is_unchanged(tmp_path, shards):
    sharded = sharded_graph_of(tmp_path, random_edges(1, 60, 900), shards, directed=True)
    split = links.split(sharded, Settings())
    full, visible = adjacency(sharded), adjacency(ShardedGraph(sharded.worker, split.graph))
    pairs, linked = concatenate(sharded.worker.get_all(split.pairs.parts))
    assert not (visible + visible.T)[tuple(pairs.T)].any()
    np.testing.assert_array_equal((full + full.T)[tuple(pairs.T)] > 0, linked)
    np.testing.assert_array_equal(whole(sharded, split.graph.incoming).dense(60), visible.T)
    for ends in (pairs[linked].T, pairs[linked].T[::-1], np.diag_indices(60)):
        visible[tuple(ends)] = full[tuple(ends)]
    np.testing.assert_array_equal(visible, full)
    assert linked.sum() / np.triu(full + full.T > 0, 1).sum() == pytest.approx(0.2, abs=0.04)


def test_a_sample_is_bounded_and_the_same_in_any_plan(tmp_path):
    settings = Settings.parse({"evaluate": {"sample": 100}})
    one, many = (
        scores(sharded_graph_of(tmp_path, communities(2), at), settings)[1] for at in (1, 3)
    )
    assert one == many
    assert 70 < one["pairs"] < 130


def test_too_few_edges_are_refused(tmp_path):
    with pytest.raises(InputError, match="hidden edges"):
        scores(sharded_graph_of(tmp_path, "a-b b-c c-d d-a"))
