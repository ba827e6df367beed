import numpy as np
import pytest

from amble.config import Settings
from amble.errors import InputError
from amble.evaluation.classification import baseline_scores, class_scores, labelled_vertices
from tests.fitting import array_of
from tests.graphs import ids_of, rows, sharded_graph_of

RING = [(vertex, (vertex + 1) % 600) for vertex in range(600)]


def scores(path, labels, features, shards=1, **evaluate):
    sharded, settings = sharded_graph_of(path, RING, shards), Settings.parse({"evaluate": evaluate})
    ids, names = zip(*labels, strict=True)
    table = rows(path, 2, id=list(map(str, ids)), label=list(names))
    labelled = labelled_vertices(sharded, table.folder, table.files, settings)
    vectors = array_of(sharded, np.array([features(at) for at in ids_of(sharded)], np.float32))
    return (
        class_scores(sharded.worker, labelled, vectors, settings),
        baseline_scores(sharded.worker, labelled, settings),
    )


@pytest.mark.parametrize("shards", [1, 3])
def test_vectors_that_spell_out_several_labels_score_1(tmp_path, shards):
    labels = [(at, factor) for at in range(700) for factor in (2, 3, 5) if at % factor == 0]
    found, _ = scores(tmp_path, labels * 2, lambda at: [at % f == 0 for f in (2, 3, 5)], shards)
    assert found == {"micro_f1": 1, "macro_f1": 1, "labelled": 440}


def test_the_baseline_is_the_largest_class_and_noise_does_not_beat_it(tmp_path):
    labels = [(at, "rare" if at % 4 == 0 else "common") for at in range(600)]
    found, baseline = scores(
        tmp_path, labels, lambda at: np.random.default_rng(at).normal(size=200)
    )
    assert baseline["micro_f1"] == pytest.approx(3 / 4, abs=0.03)
    assert baseline["macro_f1"] == pytest.approx(3 / 7, abs=0.02)
    assert found["micro_f1"] < baseline["micro_f1"]


def test_a_sample_is_bounded_and_the_same_in_any_plan(tmp_path):
    labels = [(at, at % 3) for at in range(600)] + [(0, 99)]
    one, many = (scores(tmp_path, labels, lambda at: [at % 3, 1], n, sample=100) for n in (1, 3))
    assert one == many
    assert 70 < one[0]["labelled"] < 130


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([("x", 1), ("y", 2)], "0 of its ids"), ([(at, 1) for at in range(9)], "two different")],
)
def test_useless_labels_are_refused(tmp_path, labels, cause):
    with pytest.raises(InputError, match=cause):
        scores(tmp_path, labels, lambda at: [at])
