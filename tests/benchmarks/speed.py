"""Walks, skip-gram and the whole `amble embed` command, beside their peers."""

import os
import sys
from dataclasses import replace

import numpy as np

from amble.config import Settings
from amble.embedding.method import Training
from amble.embedding.skipgram import fit
from amble.kernels.walking import walk, walk_keys
from amble.walks import chains, random_walks
from tests.benchmarks import harness
from tests.benchmarks.harness import amble, load, measure, median, peer, report, scratch, timed
from tests.graphs import ids_of, operator_of, whole
from tests.runs import table

CORES = len(os.sched_getaffinity(0))
WALKS = {"blogcatalog": (10, 80), "com-dblp": (1, 40), "cnr-2000": (1, 40)}
METHODS = {"deepwalk": 1, "node2vec": 0.25}
# PecanPy's fastest exact modes. On BlogCatalog, PreComp's table has 368 million entries.
PECANPY = {("blogcatalog", "node2vec"): "SparseOTF", ("com-dblp", "node2vec"): "SparseOTF"}


def walks():
    with scratch() as folder:
        operator, edges = _operator(folder, "blogcatalog"), _headerless(folder, "blogcatalog")
        starts = np.repeat(np.arange(operator.graph.size.vertices), 10)
        hashes = whole(operator, operator.graph.vertices)["hash"].to_numpy()[starts]
        for method, bias in METHODS.items():
            settings = _settings("blogcatalog", method)
            chain = chains.chain(0, whole(operator, chains.tables(operator, settings)), settings)

            def some(start, stop, chain=chain):
                keys = walk_keys(hashes[start:stop], np.arange(start, stop) % 10, 0)
                walk(chain, starts[start:stop], keys, np.empty((stop - start, 80), np.int32))

            some(0, 1)
            seconds, _ = median(
                lambda: timed(lambda: operator.worker.spans(some, len(starts), 4096))
            )
            ours = len(starts) * 79 / seconds
            report(f"{method} walks, million steps a second", ours / 1e6)
            for mode in dict.fromkeys(["SparseOTF", _mode("blogcatalog", method)]):
                words = ("pecanpy_walks", edges, 1 if mode == "SparseOTF" else 10, 80, bias, mode)
                arrays, lists = median(lambda w=words: list(map(float, peer(*w).output.split())))
                report(
                    f"PecanPy {mode}",
                    arrays / 1e6,
                    f"{ours / arrays:.1f} times; as lists",
                    lists / 1e6,
                )
        values, places = (
            np.arange(2 * 333_983, dtype=np.int32),
            np.random.default_rng(0).integers(2 * 333_983, size=1 << 16),
        )
        seconds, _ = median(
            lambda: timed(
                lambda: operator.worker.parallel(lambda _: values.take(places).size, range(2000))
            )
        )
        report(
            "independent random reads of an array as large, million a second",
            2000 * len(places) / seconds / 1e6,
        )


def training(graphs=("blogcatalog", "com-dblp")):
    """Both trainers get the same walks and the same post-processing."""
    for graph in graphs:
        with scratch() as folder:
            operator = _operator(folder, graph)
            corpus = random_walks(operator.worker, operator.graph, _settings(graph), tasks=CORES)
            fit(operator, Training(_settings(graph, window=1, dimensions=16), corpus))
            for trainer, threads in (("native", CORES), ("native", 1), ("gensim", CORES)):
                operator.worker = replace(operator.worker, threads=threads)
                lesson = Training(_settings(graph, trainer=trainer), corpus)
                seconds, fitted = median(lambda o=operator, t=lesson: timed(lambda: fit(o, t)))
                score = _score(graph, ids_of(operator), whole(operator, fitted.vectors))
                report(graph, trainer, f"{threads} cores", seconds, "s; Micro-F1", score)


def command(graphs=("blogcatalog",)):
    for graph in graphs:
        for method, bias in METHODS.items():
            _report_amble(graph, method)
            report(graph, method, "PecanPy", *_peer(graph, "pecanpy", bias, _mode(graph, method)))
            report(graph, method, "fastnode2vec", *_peer(graph, "fastnode2vec", bias))


def command_dblp():
    command(["com-dblp"])


def gensim_command():
    _report_amble("blogcatalog", "deepwalk", "embedding.trainer=gensim")


def large():
    _report_amble("com-dblp", "deepwalk")
    _report_amble("cnr-2000", "deepwalk", "graph.directed=true")


def graphframes():
    def trial():
        with scratch() as folder:
            words = (
                "graphframes_word2vec",
                harness.path("blogcatalog"),
                folder / "out.npz",
                folder / "work",
            )
            seconds = measure(sys.executable, "-m", "tests.benchmarks.spark_peers", *words).seconds
            return seconds, dict(np.load(folder / "out.npz"))

    seconds, found = median(trial)
    report(
        "GraphFrames' walks and MLlib's Word2Vec",
        seconds,
        "s; Micro-F1",
        _score("blogcatalog", **found),
    )


def start():
    def trial(*words):
        with scratch() as folder:
            return measure(*words, folder / "out")

    baseline = (sys.executable, "-m", "tests.benchmarks.spark_peers", "one_row")
    karate = (harness.AMBLE, "embed", harness.path("karate"), "--out")
    trial(*karate)
    ours, theirs = (
        median(lambda words=words: trial(*words)).seconds for words in (karate, baseline)
    )
    report("34 vertices", ours, "s; Spark writes one row", theirs, ours / theirs)
    report("amble --help", median(lambda: amble("--help")).seconds)


def _report_amble(graph, method, *extra):
    (count, length), bias = WALKS[graph], METHODS[method]
    settings = [f"walks={{count: {count}, length: {length}, p: {bias}, q: {bias}}}", *extra]

    def trial():
        with scratch() as out:
            run = amble(
                "embed", harness.path(graph), "--out", out, "--method", method, settings=settings
            )
            return run.seconds, run.peak_bytes, table(out, "embeddings")

    seconds, peak, rows = median(trial)
    assert set(rows.id) == set(map(str, np.unique(load(graph))))
    score = _score(graph, rows.id, np.stack(rows.embedding)) if graph != "cnr-2000" else ""
    report(
        graph,
        method,
        " ".join(["amble", *extra]),
        seconds,
        "s; Micro-F1",
        score,
        f"{peak / 1e9:.2f} GB, {len(rows):,} rows",
    )


def _peer(graph, name, *options):
    with scratch() as folder:
        edges, out = _headerless(folder, graph), folder / "out.npz"
        seconds = median(lambda: peer(name, edges, out, *WALKS[graph], *options)).seconds
        return seconds, "s; Micro-F1", _score(graph, **np.load(out))


def _mode(graph, method):
    return PECANPY.get((graph, method), "FirstOrderUnweighted")


def _settings(graph, method="deepwalk", **embedding):
    (count, length), bias = WALKS[graph], METHODS[method]
    walks = {"count": count, "length": length, "p": bias, "q": bias}
    return Settings.parse({"walks": walks, "embedding": {"method": method, **embedding}})


def _operator(folder, graph):
    return operator_of(folder, dict(load(graph)), threads=CORES)


def _headerless(folder, graph):
    load(graph).to_csv(folder / "edges.edg", header=False, index=False)
    return folder / "edges.edg"


def _score(graph, ids, vectors):
    labels = load(graph, "labels")
    if graph == "com-dblp":  # Its 40 largest communities, on a sample that liblinear can take.
        labels = labels[
            labels.label.isin(labels.label.value_counts().index[:40]) & (labels.vertex % 5 == 0)
        ]
    return harness.micro_f1(ids, vectors, labels)


if __name__ == "__main__":
    harness.run_parts(
        walks, training, command, command_dblp, gensim_command, large, graphframes, start
    )
