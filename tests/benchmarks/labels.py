"""Adsorption's accuracy, memory and speed."""

import json
import os

import numpy as np
import pandas as pd

from amble.adsorption import label
from amble.config import Settings
from tests.benchmarks import harness
from tests.benchmarks.harness import amble, load, median, peer, report, scratch, timed
from tests.graphs import ids_of, operator_of, read, rows, whole
from tests.runs import table

DRAWS = 5
# Vertices, classes, mean degree, share of edges that ignore class, skew of class sizes, and hubs.
GENERATED = {
    "sparse": (5000, 6, 3, 0.15, 0, False),
    "dense": (2000, 3, 80, 0.75, 0.5, False),
    "many classes": (6000, 60, 10, 0.35, 0.6, False),
    "many classes, hubs": (6000, 60, 10, 0.35, 0.6, True),
    "uneven classes": (3000, 4, 12, 0.4, 1.5, True),
}


def accuracy():
    """10% seeds. A vertex keeps its first true label, and one given no label counts as wrong."""
    public = {
        name: (load(name), load(name, "labels"))
        for name in ("cora", "polblogs", "wiki", "blogcatalog")
    }
    for name, (edges, truth) in (public | {n: _planted(*s) for n, s in GENERATED.items()}).items():
        with scratch() as folder:
            operator = operator_of(folder, dict(edges))
            classes = _classes(operator, truth)
            seeds = [_tenth(classes, draw) for draw in range(DRAWS)]
            files = [
                _problem(folder / f"{draw}.npz", operator, seeds[draw]) for draw in range(DRAWS)
            ]
            peer("scikit_network", *files)
            scores = []
            for given, file in zip(seeds, files, strict=True):
                found = {"amble": _best(operator, _label(folder, operator, given))}
                found |= np.load(file.with_name(f"{file.stem}-answers.npz"))
                hidden = (classes >= 0) & (given < 0)
                scores.append(
                    {who: (labels == classes)[hidden].mean() for who, labels in found.items()}
                )
            report(name, *(cell for pair in pd.DataFrame(scores).mean().items() for cell in pair))


def communities():
    with scratch() as folder:
        truth = load("com-dblp", "labels")
        truth.groupby("label").sample(frac=0.1, random_state=0).to_csv(
            folder / "some.csv", index=False
        )
        seeds = pd.concat([pd.read_csv(folder / "some.csv"), truth.drop_duplicates("label")])
        seeds.drop_duplicates().to_csv(folder / "seeds.csv", index=False)
        run = amble(
            "label", harness.path("com-dblp"), "--seeds", folder / "seeds.csv", "--out", folder
        )
        found = table(folder, "labels")
        counts = f"{found.label.nunique():,} labels on {found.id.nunique():,} vertices"
        report("com-DBLP's communities", counts, run.seconds, "s", f"{run.peak_bytes / 1e9:.2f} GB")


def speed():
    """From a built graph and seeds to labels. The comparison with joins is in `scale`."""
    with scratch() as folder:
        operator = operator_of(folder, dict(load("com-dblp")), threads=len(os.sched_getaffinity(0)))
        classes = _classes(operator, forty_labels())
        given = _tenth(classes, 0)
        hidden = (classes >= 0) & (given < 0)
        _label(folder, operator, given, rounds=1)
        seconds, result = median(lambda: timed(lambda: _label(folder, operator, given)))
        right = (_best(operator, result) == classes)[hidden].mean()
        report(f"amble, {result.facts['rounds']} rounds", seconds, "s; accuracy", right)
        timings = json.loads(
            peer("scikit_network", _problem(folder / "0.npz", operator, given)).output
        )
        for name, labels in np.load(folder / "0-answers.npz").items():
            report(name, timings[name], "s; accuracy", (labels == classes)[hidden].mean())


def forty_labels():
    truth = load("com-dblp", "labels")
    return truth[truth.label.isin(truth.label.value_counts().index[:40])]


def _planted(vertices, count, degree, noise, skew, hubs):
    random = np.random.default_rng(1)
    sizes = np.arange(1, count + 1.0) ** -skew
    classes = random.choice(count, vertices, p=sizes / sizes.sum())
    weights = random.pareto(1.8, vertices) + 1 if hubs else np.ones(vertices)
    starts, ends = random.choice(vertices, (2, vertices * degree // 2), p=weights / weights.sum())
    inside = random.random(len(starts)) > noise
    for kind in np.unique(classes):
        own, chosen = weights * (classes == kind), inside & (classes[starts] == kind)
        ends[chosen] = random.choice(vertices, chosen.sum(), p=own / own.sum())
    return pd.DataFrame({"src": starts, "dst": ends}), pd.DataFrame(
        {"vertex": range(vertices), "label": classes}
    )


def _classes(operator, truth):
    first = truth.drop_duplicates("vertex")
    return (
        pd.Series(pd.factorize(first.label)[0], first.vertex)
        .reindex(ids_of(operator), fill_value=-1)
        .to_numpy()
    )


def _tenth(classes, draw):
    known = np.random.default_rng(draw).permutation(np.flatnonzero(classes >= 0))
    return np.where(np.isin(np.arange(len(classes)), known[: len(known) // 10]), classes, -1)


def _problem(path, operator, seeds):
    np.savez(path, seeds=seeds, **whole(operator, operator.graph.outgoing)._asdict())
    return path


def _label(folder, operator, given, **options):
    ids = np.array(ids_of(operator))[given >= 0]
    seeds = rows(folder, id=ids, label=given[given >= 0], weight=np.ones(len(ids)))
    return label(operator, seeds, Settings.parse({"adsorption": options}))


def _best(operator, result):
    found = read(operator, result.table).to_pandas()
    return found[found["rank"] == 1].set_index("id").label.reindex(ids_of(operator)).to_numpy()


if __name__ == "__main__":
    harness.run_parts(accuracy, communities, speed)
