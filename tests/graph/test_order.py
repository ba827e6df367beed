"""The order by communities: it changes no product, and keeps neighbours on one shard."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csr_array

from amble.communities import geography, ordered
from amble.graph import Matrix
from tests.fitting import array_of
from tests.graphs import communities, ids_of, sharded_graph_of, whole

EDGES = communities(0, count=1200, size=6, inside=3, outside=0) + communities(1, 48, 150, 1, 0)


def groups_of(sharded):
    """The first level's communities, as sets of ids."""
    found = geography(sharded)
    runs = np.split(np.array(ids_of(found.order.sharded)), found.starts[1:-1])
    return [frozenset(run.tolist()) for run in runs]


@pytest.mark.parametrize(("shards", "directed"), [(1, False), (1, True), (3, True)])
def test_a_product_in_the_new_order_is_the_same(tmp_path, shards, directed):
    edges = [(*edge, 1 + at % 3) for at, edge in enumerate(EDGES)]
    sharded = sharded_graph_of(tmp_path, edges, shards, vertices=[-1], directed=directed)
    order, rows = geography(sharded).order, np.random.default_rng(0).normal(size=(7201, 3))
    assert ids_of(order.sharded) != ids_of(sharded)
    for side, stored in zip(order.sharded.graph.sides, sharded.graph.sides, strict=True):
        matrix = csr_array(whole(sharded, stored)[::-1], (7201, 7201))
        found = Matrix(order.sharded, side) @ order.arranged(array_of(sharded, rows))
        np.testing.assert_allclose(whole(sharded, order.restored(found)), matrix @ rows)
        assert (np.diff(whole(sharded, side).cells) >= 0).all()


def test_few_edges_cross_the_shards(tmp_path):
    sharded = geography(sharded_graph_of(tmp_path, EDGES, 4)).order.sharded
    edges = whole(sharded, sharded.graph.outgoing)
    ends = (np.searchsorted(sharded.cuts, end, "right") for end in (edges.owners, edges.columns))
    assert np.not_equal(*ends).mean() < 0.05
    assert np.diff(sharded.cuts) == pytest.approx([1800] * 4, abs=100)


def test_the_communities_are_the_same_in_any_plan(tmp_path):
    one, many, cramped = (sharded_graph_of(tmp_path, EDGES, shards) for shards in (1, 5, 2))
    cramped.worker = replace(cramped.worker, memory=0)
    assert groups_of(one) == groups_of(many) == groups_of(cramped)


def test_new_vertices_leave_far_communities_alone(tmp_path):
    more = [(vertex, 9000 + vertex) for vertex in range(20)]
    before, after = (set(groups_of(sharded_graph_of(tmp_path, EDGES + m))) for m in ([], more))
    assert len(before & after) > 0.95 * len(before)


def test_a_graph_without_communities_keeps_its_order(tmp_path):
    sharded = sharded_graph_of(tmp_path, list(nx.gnm_random_graph(1000, 20_000, seed=0).edges), 2)
    order = geography(sharded).order
    assert order.sharded is sharded
    assert order.arranged(sharded.graph.vertices) is sharded.graph.vertices


def test_one_process_takes_the_order_only_where_it_pays_and_fits(tmp_path):
    pairs = [(first, first + 1) for first in range(0, 40_000, 2)]
    large, small = sharded_graph_of(tmp_path, pairs), sharded_graph_of(tmp_path, EDGES)
    assert ordered(large, 40, 1 << 30).places
    assert not ordered(large, 1, 1 << 30).places
    assert not ordered(large, 40, 1 << 20).places
    assert not ordered(small, 40, 1 << 30).places
