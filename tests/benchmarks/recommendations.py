"""Recommendations on public data.

`gowalla`, `movielens` and `backtests` score the algorithm, without Spark. The other parts time
whole commands, from the input file to the written lists, which pytrec_eval then scores.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytrec_eval

from tests.benchmarks.harness import AMBLE, PEERS, load, measure, path, report, run_parts, scratch
from tests.interactions import run

PEER_SCRIPT = Path(__file__).with_name("recommendation_peers.py")


def gowalla():
    """The given split, with default settings."""
    test = load("gowalla", "test")
    with scratch() as folder:
        result = run(folder, load("gowalla", "train"), test=test)
    report("amble, by pytrec_eval", *_scores(result.rows, test), result.notes["chosen"])
    _report_metrics(result.metrics, "")


def movielens():
    """The last fifth of all ratings is the test, scored on the users who have a history."""
    with scratch() as folder:
        result = run(folder, load("movielens-latest-small", "interactions"), split="time")
    report("test users, with or without a history", result.metrics["test.users"])
    _report_metrics(result.metrics, "with_history.")


def backtests():
    """Few users span MovieLens's one cut, so here are the means over five earlier ones."""
    rows, results = load("movielens-latest-small", "interactions"), []
    for share in (0.3, 0.4, 0.5, 0.6, 0.7):
        cut, end = rows.timestamp.quantile([share, min(share + 0.2, 0.8)])
        later = rows[(rows.timestamp > cut) & (rows.timestamp <= end)]
        with scratch() as folder:
            results.append(run(folder, rows[rows.timestamp <= cut], test=later).metrics)
    _report_metrics(pd.DataFrame(results).mean(), "with_history.")


def command():
    with scratch() as folder:
        _amble(
            "amble, to fill numba's cache", path("movielens-latest-small", "interactions"), folder
        )
        lists = _amble("amble", path("gowalla", "train"), folder)
    report("amble", *_scores(lists, load("gowalla", "test")))


def partitioned():
    with scratch() as folder:
        plan = "--set", "plan=partitioned", "--set", "shards=4"
        lists = _amble("amble, 4 shards", path("gowalla", "train"), folder, *plan)
    report("amble, 4 shards", *_scores(lists, load("gowalla", "test")))


def peers():
    for name, python in (
        ("implicit-als", PEERS),
        ("implicit-bm25", PEERS),
        ("mllib", sys.executable),
    ):
        with scratch() as folder:
            arguments = name, path("gowalla", "train"), folder / "lists"
            env = {"OPENBLAS_NUM_THREADS": "1", "SPARK_LOCAL_IP": "127.0.0.1"}
            taken = measure(python, PEER_SCRIPT, *arguments, env=env)
            lists = pd.concat(map(pd.read_csv, (folder / "lists").glob("*.csv")))
        scores = _scores(
            lists.set_axis(["user_id", "item_id", "rank"], axis=1), load("gowalla", "test")
        )
        report(name, taken.seconds, "s", taken.peak_bytes / 2**30, "GiB", *scores)


def scale():
    """Compare with `command`."""
    with scratch() as folder:
        more_users(load("gowalla", "train"), 10).to_parquet(folder / "ten.parquet")
        _amble("amble, ten times the users", folder / "ten.parquet", folder)


def more_users(rows, times):
    """Copies of every user, each with a fifth of the items swapped for others at random.

    So degrees stay as they were, and an item's co-views grow more varied with its users.
    """
    random = np.random.default_rng(0)
    users = (rows.user.to_numpy() + np.arange(times)[:, None] * (rows.user.max() + 1)).ravel()
    items = np.tile(rows.item.to_numpy(), times)
    swapped = random.random(len(items)) < 0.2
    items[swapped] = random.permutation(items[swapped])
    return pd.DataFrame({"user": users, "item": items})


def _amble(title, interactions, folder, *options):
    out = folder / str(len(list(folder.iterdir())))
    taken = measure(AMBLE, "recommend", interactions, "--out", out, *options)
    report(title, taken.seconds, "s", taken.peak_bytes / 2**30, "GiB")
    return pd.read_parquet(out / "recommendations", columns=["user_id", "item_id", "rank"])


def _scores(lists, test):
    relevant = {str(u): dict.fromkeys(map(str, items), 1) for u, items in test.groupby("user").item}
    ranked = {}
    for user, item, rank in zip(lists.user_id, lists.item_id, lists["rank"], strict=True):
        ranked.setdefault(str(user), {})[str(item)] = -rank
    scores = pytrec_eval.RelevanceEvaluator(relevant, {"recall_20", "ndcg_cut_20"}).evaluate(ranked)
    means = pd.DataFrame(scores.values()).sum() / len(relevant)
    return "Recall@20", float(means.recall_20), "NDCG@20", float(means.ndcg_cut_20)


def _report_metrics(metrics, users):
    for method in ("adsorption", "coview", "popularity"):
        names = [f"{users}{name}@20" for name in ("precision", "recall", "ndcg")] + ["coverage@20"]
        report(
            method, *(cell for name in names for cell in (name, metrics[f"test.{method}.{name}"]))
        )


if __name__ == "__main__":
    run_parts(gowalla, movielens, backtests, command, partitioned, peers, scale)
