"""Friends, neighbours and clusters on public data.

`friends`, `neighbors` and `clusters` score the algorithms, without Spark. `command` times
`amble friends`, from the input file to the published table.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, diags_array
from sklearn.metrics import normalized_mutual_info_score

from amble.config import Settings
from tests.benchmarks.harness import AMBLE, load, measure, path, report, run_parts, scratch, timed
from tests.fitting import fitted, settings_of
from tests.graphs import ids_of, sharded_graph_of, whole
from tests.matching import clusters_of, friends_of, neighbors_of

K = 10


def friends():
    """A fifth of the edges hidden. Recall@10 is the mean over the vertices that lost an edge."""
    report("graph", "amble", "resource allocation", "ratio")
    for graph in ("facebook", "grqc", "blogcatalog"):
        edges = _edges(graph)
        hidden = np.random.default_rng(0).random(len(edges)) < 0.2
        with scratch() as folder:
            lists, _ = friends_of(_operator(folder, edges[~hidden]), Settings())
        ours = _recall(lists[["id", "friend_id"]].to_numpy(), edges[hidden])
        theirs = _recall(_resource_allocation(edges[~hidden]), edges[hidden])
        report(graph, ours, theirs, ours / theirs)


def neighbors():
    """com-DBLP by DeepWalk with one walk of 40, against the exact top 10 of 2,000 vertices."""
    with scratch() as folder:
        sharded = _operator(folder, _edges("com-dblp"))
        vectors = fitted(sharded, settings_of("deepwalk", walks={"count": 1, "length": 40})).vectors
        seconds, (lists, found) = timed(lambda: neighbors_of(sharded, vectors, k=K))
        ids, units = np.array(ids_of(sharded)), whole(sharded, vectors)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    listed, shares = lists.set_index("id").neighbor_id.sort_index(), []
    for rows in np.split(np.random.default_rng(0).choice(len(ids), 2000, replace=False), 20):
        similarities = units[rows] @ units.T
        similarities[np.arange(len(rows)), rows] = -1
        exact = ids[np.argpartition(-similarities, K)[:, :K]]
        shares += [
            np.isin(true, listed[own]).mean() for own, true in zip(ids[rows], exact, strict=True)
        ]
    report("recall", "its own estimate", "seconds on one thread")
    report(np.mean(shares), found.recall, seconds)


def clusters():
    """Default settings. NMI is against the true labels, over the vertices that are not noise."""
    report("graph", "eps", "clusters", "noise", "modularity", "NMI")
    for graph in ("cora", "wiki"):
        with scratch() as folder:
            sharded = _operator(folder, _edges(graph))
            numbers, found = clusters_of(sharded, fitted(sharded, Settings()).vectors)
        truth = load(graph, "labels").set_index("vertex").label[numbers.dropna().index]
        facts = [found.facts[name] for name in ("eps", "clusters", "noise", "modularity")]
        report(graph, *facts, normalized_mutual_info_score(truth, numbers.dropna()))


def command():
    report("graph", "seconds", "peak MiB")
    for graph in ("karate", "blogcatalog"):
        with scratch() as folder:
            run = measure(AMBLE, "friends", path(graph), "--out", folder)
        report(graph, run.seconds, run.peak_bytes >> 20)


def _edges(graph):
    pairs = np.sort(load(graph).to_numpy()[:, :2], axis=1)
    return pd.DataFrame(pairs[pairs[:, 0] != pairs[:, 1]]).drop_duplicates().to_numpy()


def _operator(folder, edges):
    return sharded_graph_of(folder, {"src": edges[:, 0], "dst": edges[:, 1]})


def _resource_allocation(edges):
    """Each vertex's best strangers among all vertices, as pairs. Ties break at random."""
    size, both = edges.max() + 1, np.concatenate([edges, edges[:, ::-1]])
    adjacency = coo_array((np.ones(len(both)), both.T), shape=(size, size)).tocsr()
    shares = diags_array(1 / adjacency.sum(axis=1).clip(min=1)) @ adjacency
    random, pairs = np.random.default_rng(0), []
    for rows in np.array_split(np.arange(size), size // 500):
        scores = (adjacency[rows] @ shares).toarray() + 1e-10 * random.random((len(rows), size))
        scores[adjacency[rows].nonzero()] = scores[np.arange(len(rows)), rows] = -1
        pairs.append(np.column_stack([rows.repeat(K), np.argpartition(-scores, K)[:, :K].ravel()]))
    return np.concatenate(pairs)


def _recall(lists, hidden):
    both = np.concatenate([hidden, hidden[:, ::-1]])
    found = np.isin(both @ [1 << 32, 1], lists @ [1 << 32, 1])
    return float(pd.Series(found).groupby(both[:, 0]).mean().mean())


if __name__ == "__main__":
    run_parts(friends, neighbors, clusters, command)
