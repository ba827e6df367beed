"""Steps on many shards are put off and fused, and still act as if each had run at once."""

import numpy as np
import pytest

from amble.config import Settings
from amble.engine import Engine
from amble.engine.worker import ROUNDS_IN_A_JOB
from amble.errors import InputError
from amble.graph import Matrix, ShardedGraph, on_shards
from tests.counting import remote_worker_in
from tests.graphs import adjacency, random_edges, sharded_graph_of, whole


@pytest.fixture
def counted(tmp_path):
    worker, counts = remote_worker_in(tmp_path)
    return ShardedGraph(worker, sharded_graph_of(tmp_path, random_edges(0), 3).graph, 3), counts


def noise(sharded, width=4):
    return sharded.map(lambda shard: shard.uniform(0, "test", width) - 0.5)


def scaled_powers(sharded, times):
    """The result of products with steps between them, and the same by dense matrices."""
    matrix, dense = Matrix(sharded, sharded.graph.outgoing), adjacency(sharded)
    vectors = noise(sharded)
    expected = whole(sharded, matrix @ vectors)
    vectors = matrix @ vectors
    for turn in range(1, times):
        vectors = matrix @ sharded.map(lambda _, rows: rows / (9 + turn), vectors)  # noqa: B023
        expected = dense @ expected / (9 + turn)
    return whole(sharded, vectors), expected


def test_products_and_the_steps_between_them_share_a_job(counted):
    sharded, counts = counted
    np.testing.assert_allclose(*scaled_powers(sharded, 2 * ROUNDS_IN_A_JOB), 1e-4, 1e-6)
    assert counts["jobs"] == 4  # Two of them for the matrix and the first product.


def test_only_what_is_still_in_use_is_stored(counted):
    sharded, counts = counted
    doubled = sharded.map(lambda _, rows: 2 * rows, noise(sharded, 1000))
    total = sharded.sum(lambda _, rows: rows.sum(), doubled)
    assert total == pytest.approx(whole(sharded, doubled).sum(), abs=1e-2)
    assert counts["jobs"] == 1
    assert counts["written"] == pytest.approx(30 * 4000, rel=0.01)


def test_a_dropped_file_lasts_until_the_steps_that_may_read_it_have_run(counted, tmp_path):
    sharded, _ = counted
    found = sharded.map_with(lambda shard, value: np.repeat(value, shard.size), np.array([7]))
    assert whole(sharded, found).tolist() == [7] * 30
    del found
    assert not list((tmp_path / "scratch").iterdir())


def test_an_overwritten_array_is_not_stored_and_says_so_if_it_is_read(counted):
    sharded, counts = counted
    first = noise(sharded, 1000)
    second = sharded.overwrite(lambda _, rows: np.abs(rows, rows), first)
    assert whole(sharded, second).min() >= 0
    assert counts["written"] == pytest.approx(30 * 4000, rel=0.01)
    with pytest.raises(RuntimeError, match="used up"):
        whole(sharded, first)


def test_an_overwritten_array_is_not_stored_beside_a_result_that_is_kept(counted):
    sharded, counts = counted
    first = noise(sharded, 1000)
    sharded.overwrite(lambda _, rows: np.abs(rows, rows), first, keep=True)
    assert counts["written"] == pytest.approx(30 * 4000, rel=0.01)


def test_the_shards_of_one_process_share_an_opened_array_and_do_not_copy_it(tmp_path):
    built = sharded_graph_of(tmp_path, random_edges(0), 3)
    executor = Engine(Settings(engine="local")).executor(built.worker.root)
    opened = executor.opened(executor.put(np.arange(1000)))
    seen = ShardedGraph(executor, built.graph, 3).collect(lambda shard: shard.worker.get(opened))
    assert [np.shares_memory(rows, executor.get(opened)) for rows in seen] == [True] * 3


def test_halved_rows_are_near_and_take_half_the_bytes(counted):
    sharded, counts = counted
    sizes = sharded.map(lambda shard: 10 ** (40 * shard.uniform(0, "size", 1) - 20))
    vectors = sharded.map(lambda _, rows, size: rows * size, noise(sharded, 512), sizes)
    rows, dense, sent = whole(sharded, vectors), adjacency(sharded), []
    for halved in (False, True):
        counts.clear()
        found = whole(sharded, Matrix(sharded, sharded.graph.outgoing, halved) @ vectors)
        sent.append(counts["shuffled"])
    assert (abs(found - dense @ rows).max(axis=1) < dense @ abs(rows).max(axis=1) / 60_000).all()
    assert sent[1] < 0.55 * sent[0]


def test_on_spark_the_fused_steps_are_right_and_an_unread_one_still_refuses(spark, tmp_path):
    built = sharded_graph_of(tmp_path, random_edges(0), 3)
    executor = Engine(Settings(engine="spark")).executor(built.worker.root)
    np.testing.assert_allclose(*on_shards(executor, built.graph, 3, scaled_powers, 4), 1e-4, 1e-6)

    def refuse(_):
        raise InputError("the cause")

    with pytest.raises(InputError, match=r"^the cause$"):
        on_shards(executor, built.graph, 3, lambda sharded: bool(sharded.map(refuse)))
