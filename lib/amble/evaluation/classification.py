"""Vertex classification, by the protocol of DeepWalk's paper (Perozzi, Al-Rfou, Skiena 2014).

One logistic regression for each label learns from a share of the labelled vertices. Each of the
others is given as many labels as it truly has.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from amble import identity
from amble.config import Settings
from amble.engine import ShardedArray, Worker, concatenate
from amble.errors import InputError
from amble.graph import Reported, Shard, ShardedGraph
from amble.graph.attach import attach
from amble.storage import Folder

MAX_LABELS = 100
LEAST_EXAMPLES = 4


def labelled_vertices(
    sharded: ShardedGraph, folder: Folder, files: Sequence[str], settings: Settings
) -> ShardedArray:
    """A sample of the labelled vertices, as tables of `row` and `label`."""

    def arrange(shard: Shard, places: np.ndarray, table: pa.Table) -> Reported:
        known = places >= 0
        draws = shard.uniform(settings.seed, "classification", 1)[places[known], 0]
        labels = identity.text(table["label"]).filter(known)
        rows = pa.table({"row": places[known] + shard.start, "label": labels, "draw": draws})
        return Reported(rows, len(np.unique(places[known])))

    labels = attach(sharded, folder, files, arrange)
    share = settings.evaluate.sample / max(1, sum(labels.reports))
    return sharded.map(lambda _, rows: rows.filter(pc.field("draw") < share), labels, keep=True)


def class_scores(
    worker: Worker, labels: ShardedArray, vectors: ShardedArray, settings: Settings
) -> dict[str, float]:
    """Micro-F1 and Macro-F1, as means over the splits."""
    rows, truth = _truth(worker, labels)
    features = vectors.take(worker, rows)

    def predict(train: np.ndarray, test: np.ndarray) -> np.ndarray:
        score = partial(_log_odds, features[train], features[test])
        return np.stack(worker.parallel(score, truth[train].T), axis=1)

    return _f1(truth, predict, settings)


def baseline_scores(worker: Worker, labels: ShardedArray, settings: Settings) -> dict[str, float]:
    """The same scores for predicting the most frequent labels for every vertex."""
    _, truth = _truth(worker, labels)
    return _f1(truth, lambda train, test: np.tile(truth[train].sum(0), (len(test), 1)), settings)


def _truth(worker: Worker, labels: ShardedArray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that have any of the most frequent labels, and a vertices × labels mask."""
    table = concatenate(worker.get_all(labels.parts)).sort_by("label")
    if (count := len(table["row"].unique())) < LEAST_EXAMPLES:
        raise InputError(
            f"input.labels: {count} of its ids are in the graph, and classification needs "
            f"{LEAST_EXAMPLES}"
        )
    codes = table["label"].combine_chunks().dictionary_encode().indices.to_numpy()
    frequent = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MAX_LABELS])
    if len(frequent) < 2:
        raise InputError("input.labels: classification needs at least two different labels")
    kept = np.isin(codes, frequent)
    rows, places = np.unique(table["row"].to_numpy()[kept], return_inverse=True)
    truth = np.zeros((len(rows), len(frequent)), bool)
    truth[places, np.searchsorted(frequent, codes[kept])] = True
    return rows, truth


def _log_odds(train: np.ndarray, test: np.ndarray, truth: np.ndarray) -> np.ndarray:
    if truth.all() or not truth.any():
        return np.full(len(test), np.inf if truth.any() else -np.inf)
    return LogisticRegression(solver="liblinear").fit(train, truth).decision_function(test)


def _f1(
    truth: np.ndarray, predict: Callable[[np.ndarray, np.ndarray], np.ndarray], settings: Settings
) -> dict[str, float]:
    scores = []
    for train, test in _splits(len(truth), settings):
        ranks = np.argsort(np.argsort(-predict(train, test), kind="stable"))
        given = ranks < truth[test].sum(axis=1, keepdims=True)
        f1 = partial(f1_score, truth[test], given, zero_division=np.nan)
        scores.append([f1(average="micro"), f1(average="macro")])
    micro, macro = np.mean(scores, axis=0).tolist()
    return {"micro_f1": micro, "macro_f1": macro, "labelled": len(truth)}


def _splits(count: int, settings: Settings) -> Iterator[list[np.ndarray]]:
    random = np.random.default_rng(settings.seed)
    cut = int(np.clip(round(count * settings.evaluate.train_share), 1, count - 1))
    for _ in range(settings.evaluate.splits):
        yield np.split(random.permutation(count), [cut])
