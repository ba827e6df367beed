import networkx as nx
import numpy as np
import pytest

from amble.embedding.pooling import graph_embeddings
from tests.graphs import read, sharded_graph_of


def pooled(path, graphs, shards=1, dimensions=16):
    rows = [(name, *edge) for name, graph in graphs.items() for edge in graph.edges()]
    columns = dict(zip(("graph", "src", "dst"), map(list, zip(*rows, strict=True)), strict=True))
    sharded = sharded_graph_of(path, columns, shards)
    table = read(sharded, graph_embeddings(sharded, dimensions))
    assert table.column_names == ["graph_id", "embedding"]
    assert sorted(table["graph_id"].to_pylist()) == sorted(graphs)
    return {row["graph_id"]: np.array(row["embedding"]) for row in table.to_pylist()}


@pytest.mark.parametrize("shards", [1, 5])
def test_a_vector_depends_on_its_graph_s_shape_alone(tmp_path, shards):
    club = nx.karate_club_graph()
    renamed = nx.relabel_nodes(club, {vertex: 100 - vertex for vertex in club})
    vectors = pooled(tmp_path, {1: club, 2: renamed, 3: nx.path_graph(34)}, shards)
    np.testing.assert_allclose(vectors[2], vectors[1], atol=1e-6)
    np.testing.assert_allclose(pooled(tmp_path, {"alone": club})["alone"], vectors[1], atol=1e-6)
    assert np.linalg.norm(vectors[3] - vectors[1]) > 0.5


def test_it_is_the_mean_characteristic_function(tmp_path):
    graph = nx.lollipop_graph(4, 3)
    edges = nx.to_numpy_array(graph)
    degrees = edges.sum(axis=1)
    angles = 8 * np.log1p(degrees)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    hops = [np.linalg.matrix_power(edges / degrees[:, None], hop) @ waves for hop in range(3)]
    expected = [np.log(7), *np.hstack(hops).mean(axis=0)]
    np.testing.assert_allclose(pooled(tmp_path, {0: graph}, 2, 7)[0], expected, atol=1e-6)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 128])
def test_any_length(tmp_path, dimensions):
    assert len(pooled(tmp_path, {0: nx.path_graph(3)}, dimensions=dimensions)[0]) == dimensions
