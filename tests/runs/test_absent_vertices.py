import numpy as np

import amble
from tests.graphs import communities
from tests.pipelines import DAY_1, DAY_2, DAY_3, config_of, vectors

EDGES = communities(0, count=8, size=25, inside=4)


def test_their_places_outlive_retention_and_a_rerun(tmp_path):
    def run(edges, date):
        manifest = amble.run(config_of(tmp_path, edges, keep_dates=1, checks=checks), date)
        return manifest["stages"]["embed"]["facts"], vectors(tmp_path / "out")

    checks, without = {"max_shrink": None}, [edge for edge in EDGES if min(edge) >= 50]
    _, first = run(EDGES, DAY_1)
    for edges in (without, without[1:], without[1:]):
        facts, found = run(edges, DAY_2)
        assert (facts["remembered"], len(found)) == (50, 150)
    facts, last = run(EDGES, DAY_3)
    assert facts["shared"] == 200
    cosines = [first[vertex] @ last[vertex] / 4 for vertex in map(str, range(50))]
    assert np.mean(cosines) > 0.95
