"""What `probabilities: auto` promises, on generated graphs whose classes are known."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from amble.communities import geography
from amble.graph.order import Order
from tests.graphs import communities
from tests.labels.planted import (
    ACCOUNTS,
    calibration_error,
    draw_seeds,
    fraud_rings,
    personalised_pagerank,
    plain_propagation,
    planted_classes,
)
from tests.labels.problems import Problem

METHODS = ["averaging", "linear", "walks", "mad"]


def all_scores(problem, seeds, **options):
    found = problem.table(problem.label(seeds, **options))
    return found.set_index(["id", "label"]).score.sort_index()


def rare_class(problem, seeds):
    """The number predicted in class 1 as a multiple of the true number, and its recall."""
    hidden = problem.is_hidden(seeds)
    predicted = problem.best(problem.label(seeds)).label.to_numpy()[hidden] == 1
    true = problem.by_row(problem.classes)[hidden] == 1
    return predicted.sum() / true.sum(), predicted[true].mean()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("many", "few", "others"), [(5, 1, 1), (5, 1, 50), (3, 1, 1), (20, 4, 50)])
def test_a_clear_majority_of_neighbours_wins(tmp_path, method, many, few, others):
    seeds = pd.Series({f"a{at}": "A" for at in range(many)} | {f"b{at}": "B" for at in range(few)})
    edges = [("x", seed) for seed in seeds.index]
    edges += [(f"y{other}", seed) for other in range(others) for seed in ("a0", "a1")]
    scores = all_scores(Problem(tmp_path, edges, seeds), seeds, method=method, walks=200)
    assert scores["x", "A"] > 0.8
    assert scores["y0", "A"] > 0.9


def test_the_label_with_more_seeds_does_not_win_everywhere_when_seeds_are_few(tmp_path):
    problem = Problem(tmp_path, communities(0, count=2), pd.Series(np.arange(100) // 50))
    seeds = draw_seeds(problem.classes, {0: 4, 1: 2}, 0)
    assert problem.accuracy(problem.best(problem.label(seeds)).label, seeds) > 0.9


@pytest.mark.parametrize("counts", [0.1, {0: 20, 1: 20}])
@pytest.mark.parametrize("directed", [False, True])
def test_a_rare_class_is_predicted_near_its_true_share(tmp_path, counts, directed):
    graph = planted_classes(4000, (95, 5), 24 if directed else 12, 0.3)
    problem = Problem(tmp_path, *graph, directed=directed)
    figures = [rare_class(problem, draw_seeds(problem.classes, counts, draw)) for draw in range(3)]
    ratio, recall = np.mean(figures, axis=0)
    assert 1 / 1.5 < ratio < 1.5
    assert recall > 0.7


def test_fraud_stays_near_its_true_share_although_the_seeds_overstate_it(tmp_path):
    problem = Problem(tmp_path, *fraud_rings(0, size=30, links=5))
    draws = [draw_seeds(problem.classes, {0: 400, 1: 40}, draw) for draw in range(3)]
    ratio, recall = np.mean([rare_class(problem, seeds) for seeds in draws], axis=0)
    assert 1 / 1.5 < ratio < 1.5
    assert recall > 0.3


def test_a_closed_community_does_not_tilt_the_rest_of_the_graph(tmp_path):
    """Part of class 0 is nearly cut off, so its seeds there add little to the rest of the graph."""
    edges, classes = planted_classes(2000, (1, 1, 1, 1), 20, 0.3)
    closed = [(2000 + a, 2000 + b) for a, b in communities(0, 1, 400)] + [(0, 2000)]
    classes = classes.reindex(range(2400), fill_value=0)
    problem = Problem(tmp_path, [*zip(edges["src"], edges["dst"], strict=True), *closed], classes)
    for draw in range(3):
        seeds = draw_seeds(problem.classes, dict.fromkeys(range(4), 20), draw)
        plain = plain_propagation(problem.matrix, problem.by_row(seeds))
        ours = problem.best(problem.label(seeds)).label
        assert problem.accuracy(ours, seeds) >= problem.accuracy(plain, seeds)


@pytest.mark.parametrize("seeds_each", [1, 3])
def test_hundreds_of_labels_with_few_seeds_each_match_plain_propagation(tmp_path, seeds_each):
    problem = Problem(tmp_path, communities(0, 600, 12, 3, 1), pd.Series(np.arange(7200) // 12))
    seeds = draw_seeds(problem.classes, dict.fromkeys(range(600), seeds_each), 0)
    ours = problem.best(problem.label(seeds, kept_labels=16)).label
    plain = plain_propagation(problem.matrix, problem.by_row(seeds))
    assert problem.accuracy(ours, seeds) > problem.accuracy(plain, seeds) - 0.005


@pytest.mark.parametrize("options", [{}, {"method": "mad"}, {"kept_labels": 4}])
@pytest.mark.parametrize("noise", [0.3, 0.6])
def test_a_score_is_the_chance_that_the_label_is_right(tmp_path, noise, options):
    problem = Problem(tmp_path, *planted_classes(4000, (5, 4, 3, 2, 1), 10, noise, hubs=True))
    seeds = draw_seeds(problem.classes, 0.15, 0)
    best, hidden = problem.best(problem.label(seeds, **options)), problem.is_hidden(seeds)
    is_right = best.label == problem.by_row(problem.classes)
    assert calibration_error(best.score[hidden], is_right[hidden]) < 0.07


@pytest.mark.parametrize(("size", "links"), [(10, 2), (20, 3)])
def test_hubs_do_not_drown_a_single_label(tmp_path, size, links):
    problem = Problem(tmp_path, *fraud_rings(0, size, links, hubs=True))
    seeds = draw_seeds(problem.classes, {0: 0, 1: 40}, 0)
    ours = problem.best(problem.label(seeds)).score
    theirs = personalised_pagerank(problem.matrix, problem.by_row(seeds) >= 0)
    hidden = problem.is_hidden(seeds)
    is_fraud = problem.by_row(problem.classes)[hidden] == 1
    precision = average_precision_score(is_fraud, ours[hidden])
    assert precision >= average_precision_score(is_fraud, theirs[hidden])
    assert ours.nlargest(300).index.max() < ACCOUNTS


@pytest.mark.parametrize("degree_is_evidence", [False, True])
def test_a_single_label_learns_whether_degree_is_evidence(tmp_path, degree_is_evidence):
    """A ring's members have extra edges, and a community's members have the usual ones."""
    edges, classes = (
        fraud_rings(0) if degree_is_evidence else planted_classes(4000, (9, 1), 10, 0.4, hubs=True)
    )
    problem = Problem(tmp_path, edges, classes)
    facts = problem.label(draw_seeds(problem.classes, {0: 0, 1: 100}, 0)).facts
    share = sum(own for name, own in facts["drivers"].items() if name.startswith("log_degree"))
    assert (share > 0.4) == degree_is_evidence


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("labels", "options"), [(1, {}), (4, {}), (4, {"kept_labels": 3})])
def test_shards_and_row_order_do_not_change_fitted_scores(tmp_path, labels, options, directed):
    edges, classes = communities(0, inside=4, outside=2), pd.Series(np.arange(200) // 50)
    seeds = draw_seeds(classes, dict.fromkeys(range(labels), 15), 0)
    options |= {"rounds": 30}
    one = all_scores(Problem(tmp_path, edges, classes, directed=directed), seeds, **options)
    shuffled = Problem(tmp_path, edges[::-1], classes, directed=directed, shards=3)
    pd.testing.assert_series_equal(all_scores(shuffled, seeds[::-1], **options), one, atol=1e-6)


@pytest.mark.parametrize("shards", [1, 3])
def test_the_order_of_communities_does_not_change_the_scores(tmp_path, monkeypatch, shards):
    edges = communities(0, count=1200, size=6, inside=3, outside=0) + communities(1, 4, 1800, 1, 0)
    problem = Problem(tmp_path, edges, pd.Series(np.arange(7200) // 1800), shards=shards)
    seeds = draw_seeds(problem.classes, dict.fromkeys(range(4), 15), 0)
    assert geography(problem.sharded).order.places
    found = []
    for choice in (lambda own, *_: geography(own).order, lambda own, *_: Order(own, own)):
        monkeypatch.setattr("amble.signals.spreading.ordered", choice)
        found.append(all_scores(problem, seeds))
    pd.testing.assert_series_equal(*found, atol=1e-5)


@pytest.mark.parametrize("labels", [1, 2, 12])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("step", [1, 2])
def test_seeds_that_teach_nothing_still_label_their_neighbours(tmp_path, labels, directed, step):
    """On separate pairs, either no seed reaches another or every vertex is a seed."""
    classes = pd.Series(np.arange(24) // 2 % labels)
    edges = [(first, first + 1) for first in range(0, 24, 2)]
    problem = Problem(tmp_path, edges, classes, directed=directed, shards=2)
    best = problem.best(problem.label(classes[::step]))
    assert best.label.tolist() == problem.by_row(classes).tolist()
    assert best.score.between(0.01 * (labels > 1), 1, "right").all()


# MAD depends on the weights' scale: beside 1e200, its seeds rightly count for nothing.
@pytest.mark.parametrize(
    ("method", "usual", "faint"),
    [("averaging", 1, 1e-60), ("averaging", 1e200, 1e200), ("mad", 1, 1e-60)],
)
def test_weights_beyond_float32_give_the_same_labels(tmp_path, method, usual, faint):
    edges = [(*pair, usual) for pair in communities(0, count=2)] + [(100, 0, faint)]
    problem = Problem(tmp_path, edges, pd.Series(np.arange(100) // 50))
    seeds = draw_seeds(problem.classes, {0: 8, 1: 8}, 0)
    best = problem.best(problem.label(seeds, method=method))
    assert np.isfinite(best.mass).all() and problem.accuracy(best.label, seeds) > 0.9
