from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse

from amble.errors import InputError
from amble.sources import adopt, vertices_of
from amble.sources.arrow import to_arrow
from amble.sources.kinds import KINDS
from tests.sources.contents import frame_of, rows_of

EDGES = [(0, 1, 2.0), (0, 2, 1.0), (1, 2, 0.5)]
NAMES = ["src", "dst", "weight"]


def converted(data, kind="edges", **columns):
    table, _ = to_arrow(data, KINDS[kind], columns)
    return sorted(tuple(row.values()) for row in table.to_pylist())


def network():
    graph = nx.DiGraph([(0, 1, {"weight": 2}), (0, 2), (1, 2, {"weight": 0.5})])
    graph.add_node(3)
    return graph


def unsorted_matrix():
    return scipy.sparse.csr_array(([1, 1.5, 0.5, 0.5], [2, 1, 1, 2], [0, 3, 4, 4, 4]), (4, 4))


@pytest.mark.parametrize(
    "data",
    [
        EDGES,
        np.array(EDGES),
        pd.DataFrame(EDGES),
        pd.DataFrame(EDGES, columns=["Source", "Target", "Weight"]).assign(other=object()),
        pd.DataFrame(EDGES, columns=NAMES).astype({"src": "category", "dst": float}),
        pd.DataFrame(EDGES, columns=NAMES).set_index(["src", "dst"]),
        pa.table(list(map(list, zip(*EDGES, strict=True))), NAMES),
        network(),
        unsorted_matrix(),
        unsorted_matrix().tocsc(),
        scipy.sparse.coo_matrix(unsorted_matrix()),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_local_form_gives_the_same_edges(data):
    assert repr(converted(data)) == repr(EDGES)


def test_the_callers_matrix_is_unchanged():
    matrix = unsorted_matrix()
    converted(matrix)
    assert (list(matrix.indices), list(matrix.data)) == ([2, 1, 1, 2], [1, 1.5, 0.5, 0.5])


def test_networkx_nodes_of_two_types_become_text_and_parallel_edges_stay():
    graph = nx.MultiGraph([(1, "a", {"cost": 3}), (1, "a")])
    assert converted(graph, weight="cost") == [("1", "a", 1), ("1", "a", 3)]
    assert vertices_of(graph)["id"].to_pylist() == ["1", "a"]


@pytest.mark.parametrize("seeds", [{"a": "x"}, pd.Series({"a": "x"}), [("a", "x")]])
def test_seeds_from_pairs(seeds):
    assert converted(seeds, "seeds") == [("a", "x")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (nx.grid_2d_graph(2, 2), "nested"),
        (nx.Graph([(1, "1")]), "same text"),
        (scipy.sparse.csr_array((2, 3)), "square"),
        (pd.DataFrame({"src": [2.0**53], "dst": [1]}), "too large to be exact"),
        (pd.DataFrame({"a": [1], "b": [2], "c": [3]}), "no column for src and dst"),
        ("edges.csv", "cannot read a str"),
    ],
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        converted(data)


def test_graphs_bring_their_edges_and_vertices(spark, folder):
    edges = spark.sql(f"select * from values {str(EDGES)[1:-1]} as t(src, dst, weight)")
    vertices = spark.range(4).selectExpr("id", "'x' as type", "1 as `geo.city`")
    graphs = [network(), unsorted_matrix(), SimpleNamespace(vertices=vertices, edges=edges)]
    settings = spark.sql("set").collect()
    snapshots = [adopt(spark, graph, "edges", folder.fresh("e [1]")) for graph in graphs]
    assert all(rows_of(snapshot) == EDGES for snapshot in snapshots)
    assert len({snapshot.fingerprint for snapshot in snapshots}) == 1
    assert snapshots[0].notes["directed"] is True
    for graph in graphs:
        listed = adopt(spark, vertices_of(graph), "vertices", folder.fresh("v"))
        assert rows_of(listed) == [(0,), (1,), (2,), (3,)]
    assert vertices_of(edges) is None
    assert spark.sql("set").collect() == settings


def test_a_missing_pandas_id_is_named_by_row_and_column(spark, folder):
    frame = pd.DataFrame({"payer": [1, 2], "payee": [2, None], "memo": ["a", "b"]})
    with pytest.raises(InputError, match=r"row 2: column 'payee' \(dst\) is empty"):
        adopt(spark, frame, "edges", folder, columns={"src": "payer", "dst": "payee"})


def test_an_input_may_be_empty_on_request(spark, folder):
    snapshot = adopt(spark, [], "interactions", folder, may_be_empty=True)
    assert snapshot.rows == frame_of(snapshot, spark).count() == 0
