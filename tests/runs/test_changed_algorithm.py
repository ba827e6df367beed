"""A space that one algorithm began goes on under another. `auto` with walks is another."""

import numpy as np
import pytest

import amble
from amble.embedding.lengths import unit
from amble.errors import CheckError
from amble.output.layout import Output
from tests.days import permuted
from tests.graphs import communities
from tests.pipelines import DAY_1, DAY_2, DAY_3, config_of, vectors

EDGES = communities(0, count=6, size=40, inside=4)


def night(folder, edges, date, **sections):
    config = config_of(folder, edges, embedding={"method": "auto"}, **sections)
    amble.run(config, date)
    return {id: unit(vector[None])[0] for id, vector in vectors(folder / "out").items()}


def likeness(one, other):
    return np.mean([one[id] @ other[id] for id in one.keys() & other.keys()])


def test_the_vectors_stay_on_the_same_graph_and_follow_a_changed_one(tmp_path):
    first = night(tmp_path, EDGES, DAY_1, walks={"count": 10})
    second = night(tmp_path, EDGES, DAY_2)
    assert likeness(first, second) > 0.99
    assert likeness(second, night(tmp_path, EDGES, DAY_3)) > 0.99999
    moved = [edge for edge in EDGES if 0 not in edge]
    moved += [(vertex, friend) for vertex in (0, "new") for friend in range(200, 208)]
    last = night(tmp_path, moved, "2025-03-04")
    groups = np.array([[first[str(40 * at + n)] for n in range(1, 40)] for at in range(6)])
    centres = unit(groups.mean(axis=1))
    for vertex in ("0", "new"):
        assert centres[5] @ last[vertex] > 0.5 > 0 > centres[0] @ last[vertex]


@pytest.mark.parametrize("is_permuted", [False, True])
def test_a_new_revision_keeps_the_vectors_and_still_notices_another_graph(tmp_path, is_permuted):
    manifest = amble.run(config_of(tmp_path, EDGES, embedding={"method": "auto"}), DAY_1)
    first = {id: unit(vector[None])[0] for id, vector in vectors(tmp_path / "out").items()}
    # With no history, the next date takes the seed that is set, and so finds other vectors.
    manifest["stages"]["embed"]["facts"]["history"] = {}
    Output.at(tmp_path / "out").records(DAY_1).write_json("manifest.json", manifest)
    if is_permuted:
        with pytest.raises(CheckError, match="drift"):
            night(tmp_path, permuted(EDGES).tolist(), DAY_2, seed=1)
    else:
        assert likeness(first, night(tmp_path, EDGES, DAY_2, seed=1)) > 0.999


def test_a_second_change_of_algorithm_keeps_the_vectors_too(tmp_path):
    night(tmp_path, EDGES, DAY_1, walks={"count": 10})
    second = night(tmp_path, EDGES, DAY_2)
    assert likeness(second, night(tmp_path, EDGES, DAY_3, walks={"count": 10})) > 0.99


@pytest.mark.slow
def test_it_is_the_same_on_several_shards(tmp_path, spark):
    found = []
    for folder, plan in (
        (tmp_path / "one", {}),
        (tmp_path / "two", {"shards": 2, "plan": "partitioned"}),
    ):
        config = config_of(folder, EDGES, embedding={"method": "svd"})
        manifest = amble.run(config, DAY_1)
        manifest["stages"]["embed"]["facts"]["algorithm"] = "an earlier one"
        Output.at(folder / "out").records(DAY_1).write_json("manifest.json", manifest)
        amble.run(config_of(folder, EDGES[20:], embedding={"method": "svd"}, **plan), DAY_2)
        found.append(vectors(folder / "out"))
    assert all(np.allclose(found[0][id], found[1][id], atol=1e-3) for id in found[0])
