"""Signals of the seeds' labels, which are held out at the watched vertices."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from amble.adsorption.seeds import Seeds, between, rows_at
from amble.adsorption.system import Solution, Sources
from amble.engine import ShardedArray
from amble.graph import Matrix, Shard, ShardedGraph
from amble.graph.matrix import product
from amble.kernels.csr import Csr, unit_weights
from amble.learning.label_rows import LabelRows, row_sums
from amble.signals.columns import Columns, plain
from amble.signals.folds import Folds
from amble.signals.neighbourhoods import Neighbourhood
from amble.signals.spreading import Watched, added_up

MOST_LABELS = 32
"""With more labels than this, a column for each costs too much, and is learned from too few."""
DISTANCES = 3
_LINKED_ENTRIES, _LINK_PENALTY = 1 << 21, 1.0


def contrasts(rows: LabelRows, backgrounds: np.ndarray) -> np.ndarray:
    """How far each label's share is from the usual one, as √share - √usual, or 0 with no evidence.

    Long walks forget where they began, so every vertex gets nearly the same mix of labels, and only
    the contrast tells about the vertex. The root gives rare and common labels the same noise.
    """
    found = np.sqrt(rows.normalised().values) - np.sqrt(backgrounds)
    found[row_sums(rows.values) == 0] = 0
    return found


def adsorbed(
    sharded: ShardedGraph, solution: Solution, watched: Watched, seeds: Seeds, folds: Folds
) -> Columns:
    def dense(_: Shard, solved: tuple, width: int = len(seeds.labels)) -> np.ndarray:
        return solved[1].dense(width) if isinstance(solved[1], Csr) else solved[1]

    assert watched.parts is not None
    return _columns(
        sharded, sharded.map(dense, solution.rows), watched.parts, seeds, folds, "adsorption"
    )


def at_distances(
    sharded: ShardedGraph, kinds: Sequence[Neighbourhood], seeds: Seeds, folds: Folds
) -> list[Columns]:
    """The labels of the seeds at the ends of short walks. Only the first kind has the longest."""
    blocks, grouped = [], _grouped(sharded, seeds, folds)
    for kind in kinds:
        walked = grouped
        for distance in range(1, DISTANCES + (kind is kinds[0])):
            walked = kind.mean(walked)
            sums = added_up(sharded, walked, folds.width, folds.watched)
            parts, signal = np.concatenate(sums.reports), f"at_{distance}{kind.suffix}"
            blocks.append(_columns(sharded, sums, parts, seeds, folds, signal))
    return blocks


def _grouped(sharded: ShardedGraph, seeds: Seeds, folds: Folds) -> ShardedArray[np.ndarray]:
    """The seeds' labels, with a column for each group and label."""
    sources = Sources.of(seeds)
    columns = folds.groups[seeds.rows.owners] * sources.width + sources.columns
    sources = Sources(
        sources.vertices, columns, sources.weights.astype("f4"), folds.width * sources.width
    )
    return sharded.map(lambda shard: sources.rows(shard.start, shard.stop).dense(sources.width))


def _columns(
    sharded: ShardedGraph,
    amounts: ShardedArray[np.ndarray],
    parts: np.ndarray,
    seeds: Seeds,
    folds: Folds,
    signal: str,
) -> Columns:
    """Each label's contrast or, for a single label, log(1 + its amount / the usual amount)."""
    kept = _distinct(seeds)

    def signals(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
        if values.shape[1] == 1:
            return np.log1p(values / usual, dtype=np.float32)
        return contrasts(LabelRows.of(values), usual)[:, kept]

    versions = [Watched.of_groups(parts, folds, seeds, trial) for trial in _trials(folds)]
    step = partial(signals, usual=versions[-1].backgrounds[-1])
    values = sharded.map(lambda shard, rows: shard.worker.by_rows(step, rows), amounts)
    held_out = np.array(
        [signals(own.rows.values, own.backgrounds[folds.hidden]) for own in versions]
    )
    return Columns(_names(seeds, signal), values, held_out)


def _trials(folds: Folds) -> list[int | None]:
    return [*range(folds.trials), None]


def _distinct(seeds: Seeds) -> np.ndarray:
    """The labels that need a column. Of two, the rarer says all."""
    count = len(seeds.labels)
    return np.array([seeds.rarest]) if count == 2 else np.arange(count)


def _names(seeds: Seeds, signal: str) -> list[str]:
    return [f"label_{name}_{signal}" for name in plain(map(seeds.name, _distinct(seeds)))]


def linked(sharded: ShardedGraph, around: Neighbourhood, seeds: Seeds, folds: Folds) -> Columns:
    """LINK (Zheleva, Getoor 2009): a ridge regression of the labels on whom a vertex links to.

    It finds vertices that have the same neighbours, even where neighbours themselves differ. Rows
    are scaled to length 1, and it is fitted on as many seeds as have `_LINKED_ENTRIES` edges. A
    hidden seed stays in the fit with the mean label, which keeps the fit linear in the folds. That
    draws its own score towards 0 by its leverage, which is made up for by the mean leverage.
    """
    import scipy.sparse.linalg

    lengths = rows_at(
        sharded, sharded.map(lambda _, own: own.lengths, around.edges), seeds.vertices
    )
    used = np.arange(np.count_nonzero(np.cumsum(lengths) <= _LINKED_ENTRIES) or 1)
    rows = rows_at(sharded, around.edges, seeds.vertices[used])
    rows = rows.reweighed(np.repeat(rows.lengths.clip(1) ** -0.5, rows.lengths))
    ends, places = np.unique(rows.columns, return_inverse=True)
    matrix = scipy.sparse.csr_array((rows.weights, places, rows.offsets), (len(used), len(ends)))
    given, kept = seeds.rows.take(used).dense(len(seeds.labels)), _distinct(seeds)
    given = given[:, kept] - seeds.totals[kept] / seeds.count
    targets = (
        (folds.groups[used, None] == np.arange(folds.width))[..., None] * given[:, None]
    ).ravel()

    def image(duals: np.ndarray) -> np.ndarray:
        return (matrix @ (matrix.T @ duals.reshape(len(used), -1))).ravel() + _LINK_PENALTY * duals

    operator = scipy.sparse.linalg.LinearOperator((len(targets),) * 2, image, dtype=float)
    duals = scipy.sparse.linalg.cg(operator, targets, rtol=0.01)[0]
    weights = (matrix.T @ duals.reshape(len(used), -1)).astype(np.float32)

    def placed(shard: Shard, known: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        own = between(known[0], shard.start, shard.stop)
        found = np.zeros((shard.size, known[1].shape[1]), np.float32)
        found[known[0][own] - shard.start] = known[1][own]
        return found

    def scores(shard: Shard, edges: Csr, theirs: np.ndarray) -> np.ndarray:
        return product(
            shard.worker,
            edges.reweighed(unit_weights(len(edges.columns))),
            theirs,
            factors=edges.lengths.clip(1) ** -0.5,
        )

    grouped = Matrix(sharded, around.edges).gather(
        scores, sharded.map_with(placed, (ends, weights))
    )
    values = added_up(sharded, grouped, folds.width, folds.watched, np.positive)
    parts = np.concatenate(values.reports)
    if targets.any():  # Early seeds may all have one label.
        unexplained = _LINK_PENALTY * (duals @ targets) / (targets @ targets)  # 1 - mean leverage
        parts[np.isin(folds.watched, seeds.vertices[used])] /= unexplained
    held_out = [
        np.einsum("vg,vgl->vl", folds.others(t)[folds.hidden], parts) for t in _trials(folds)
    ]
    return Columns(_names(seeds, "link"), values, np.array(held_out))
