"""Adsorption's accuracy, memory and speed."""

from functools import partial

import numpy as np
import pandas as pd

from amble.adsorption import label
from amble.config import Settings
from tests.benchmarks import harness
from tests.benchmarks.harness import (
    CORES,
    amble,
    forty_labels,
    load,
    peer,
    race,
    report,
    scratch,
    timed,
)
from tests.graphs import ids_of, read, rows, sharded_graph_of, whole
from tests.pipelines import table

DRAWS = 5
CLASSIFIERS = ("Diffusion", "PageRank")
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
            sharded = sharded_graph_of(folder, dict(edges))
            classes = _classes(sharded, truth)
            seeds = [_tenth(classes, draw) for draw in range(DRAWS)]
            files = [
                _problem(folder / f"{draw}.npz", sharded, seeds[draw]) for draw in range(DRAWS)
            ]
            for classifier in CLASSIFIERS:
                peer("scikit_network", classifier, *files)
            scores = []
            for given, file in zip(seeds, files, strict=True):
                found = {"amble": _best(sharded, _label(folder, sharded, given))}
                found |= {who: np.load(f"{file}.{who}.npy") for who in CLASSIFIERS}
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
        sharded = sharded_graph_of(folder, dict(load("com-dblp")), threads=CORES)
        classes = _classes(sharded, forty_labels())
        given = _tenth(classes, 0)
        hidden, file = (classes >= 0) & (given < 0), _problem(folder / "0.npz", sharded, given)
        report("amble's rounds", _label(folder, sharded, given).facts["rounds"])

        def ours(_):
            seconds, result = timed(lambda: _label(folder, sharded, given))
            return seconds, _best(sharded, result)

        def theirs(name, _):
            return float(peer("scikit_network", name, file).output), np.load(f"{file}.{name}.npy")

        runners = {"amble": ours} | {name: partial(theirs, name) for name in CLASSIFIERS}
        race("com-dblp, 40 labels", runners, lambda labels: (labels == classes)[hidden].mean())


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


def _classes(sharded, truth):
    first = truth.drop_duplicates("vertex")
    return (
        pd.Series(pd.factorize(first.label)[0], first.vertex)
        .reindex(ids_of(sharded), fill_value=-1)
        .to_numpy()
    )


def _tenth(classes, draw):
    known = np.random.default_rng(draw).permutation(np.flatnonzero(classes >= 0))
    return np.where(np.isin(np.arange(len(classes)), known[: len(known) // 10]), classes, -1)


def _problem(path, sharded, seeds):
    np.savez(path, seeds=seeds, **whole(sharded, sharded.graph.outgoing)._asdict())
    return path


def _label(folder, sharded, given):
    ids = np.array(ids_of(sharded))[given >= 0]
    seeds = rows(folder, id=ids, label=given[given >= 0], weight=np.ones(len(ids)))
    return label(sharded, seeds, Settings())


def _best(sharded, result):
    found = read(sharded, result.table).to_pandas()
    return found[found["rank"] == 1].set_index("id").label.reindex(ids_of(sharded)).to_numpy()


if __name__ == "__main__":
    harness.run_parts(accuracy, communities, speed)
