import numpy as np
import pytest

from amble.graph import Matrix, Operator
from amble.graph.attach import attach
from tests.graphs import adjacency, ids_of, operator_of, random_edges, rows, whole


def multiplied(operator):
    block = operator.map(lambda shard: shard.uniform(0, "test", 5))
    result = Matrix(operator, operator.graph.outgoing) @ block
    return whole(operator, block), whole(operator, result)


def test_product_is_right_and_the_same_on_any_cut(tmp_path):
    one = operator_of(tmp_path, random_edges(0), directed=True, threads=2)
    block, result = multiplied(one)
    np.testing.assert_allclose(result, adjacency(one) @ block, rtol=1e-5)
    built = operator_of(tmp_path, random_edges(0), 3, directed=True)
    for shards in (1, 2, 7, 100):
        assert np.array_equal(multiplied(Operator(built.worker, built.graph, shards))[1], result)


def test_scratch_files_go_with_their_blocks(tmp_path):
    operator = operator_of(tmp_path, random_edges(0), 3)
    multiplied(operator)
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("shards", [1, 5])
def test_attach_matches_text_with_integers(tmp_path, shards):
    operator = operator_of(tmp_path, random_edges(0), shards)
    table = rows(tmp_path, 2, id=["3", "29", "unknown"], value=[0.5, 2.0, 9.0])

    def arrange(shard, places, found):
        known = places >= 0
        return np.bincount(places[known], found["value"].to_numpy()[known], shard.size)

    values = whole(operator, attach(operator, table.folder, table.files, arrange))
    assert {v: x for v, x in zip(ids_of(operator), values, strict=True) if x} == {3: 0.5, 29: 2}


def test_take_reads_rows_across_parts(tmp_path):
    operator = operator_of(tmp_path, random_edges(0), 4)
    wanted = np.array([29, 0, 7, 7, 15])
    taken = operator.graph.outgoing.take(operator.worker, wanted)
    assert np.array_equal(taken.dense(30), adjacency(operator)[wanted])
