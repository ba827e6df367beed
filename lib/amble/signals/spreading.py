"""Adsorption's solution, and what it would be at the watched vertices without their folds.

A hidden seed still ends the walks that it would have injected into, which leaves W unchanged.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from amble.adsorption import averaging, linear, pruned, walks
from amble.adsorption.seeds import Seeds, between, rows_at
from amble.adsorption.system import Convergence, Solution, Sources, System
from amble.communities import ordered
from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray, concatenate, take
from amble.graph import Reported, Shard, ShardedGraph, Size
from amble.graph.order import Order
from amble.graph.strips import by_strips, strip_memory
from amble.kernels.csr import Csr
from amble.kernels.simd import WIDTH
from amble.learning.label_rows import LabelRows, row_sums
from amble.signals.folds import Folds

_STRIP_VALUES, _MOST_REGISTERS = 1 << 24, 4
_OTHER_FORMS = {"walks": walks.solve, "linear": linear.solve}


class Watched(NamedTuple):
    """The watched vertices' `rows` of some evidence, each without its fold.

    `backgrounds` has the usual row of a vertex while each fold is hidden, and then with all seeds.
    Where the rows are sums, `parts` has the watched vertices × groups × labels.
    """

    rows: LabelRows
    backgrounds: np.ndarray
    parts: np.ndarray | None = None

    @classmethod
    def of(cls, versions: Sequence[np.ndarray | Csr], folds: Folds, seeds: Seeds) -> Self:
        """From all the watched vertices' rows without each fold, and then with all seeds."""
        count, others = len(folds.watched), np.flatnonzero(~folds.is_seed)
        own = take(concatenate(versions), folds.hidden % len(versions) * count + np.arange(count))
        usual = [_background(LabelRows.of(take(rows, others)), seeds) for rows in versions]
        return cls(LabelRows.of(own), np.array(usual, np.float32))

    @classmethod
    def of_groups(
        cls, parts: np.ndarray, folds: Folds, seeds: Seeds, trial: int | None = None
    ) -> Self:
        versions = np.abs(np.einsum("fg,vgl->fvl", folds.others(trial), parts))
        return cls.of(list(versions), folds, seeds)._replace(parts=parts)

    def usual(self, hidden: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The background of each entry of some rows, which do not see the folds `hidden`."""
        return self.backgrounds[hidden[:, None], labels] * (labels >= 0)


def spread(
    sharded: ShardedGraph,
    system: System,
    seeds: Seeds,
    folds: Folds,
    settings: AdsorptionSettings,
    seed: int,
) -> tuple[Solution, Watched]:
    """Solve by `settings.method`. Folds are always solved by averaging."""
    own_form = _OTHER_FORMS.get(settings.method)
    if system.injected.width <= settings.kept_labels:
        solution, watched = _by_strips(sharded, system, seeds, folds, settings)
        return own_form(sharded, system, settings, seed) if own_form else solution, watched
    # Pruning is not linear, so the graph is solved once more without each fold.
    versions, groups = [], folds.groups[seeds.rows.owners]
    for fold in range(folds.count):
        labels = np.where(groups == fold, -1, system.injected.columns)
        without = pruned.solve(sharded, system.regrouped(labels, len(seeds.labels)), settings, seed)
        versions.append(rows_at(sharded, without.rows, folds.watched)[1])
        del without
    solution = (own_form or pruned.solve)(sharded, system, settings, seed)
    last = rows_at(sharded, solution.rows, folds.watched)[1]
    last = last if isinstance(last, Csr) else LabelRows.of(last).sparse()
    return solution, Watched.of([*versions, last], folds, seeds)


def added_up(
    sharded: ShardedGraph,
    grouped: ShardedArray,
    count: int,
    watched: np.ndarray,
    sign: np.ufunc = np.abs,
) -> ShardedArray:
    """The sum of each label's `count` groups. Its reports are `watched` × groups × labels.

    `sign` is applied to the sums. A rough solve can leave a tiny amount below 0.
    """

    def add(shard: Shard, columns: np.ndarray) -> Reported:
        parts = columns.reshape(shard.size, count, -1)
        sums = shard.worker.by_rows(lambda rows: sign(np.einsum("vgl->vl", rows)), parts)
        own = watched[between(watched, shard.start, shard.stop)]
        return Reported(sums, parts[own - shard.start])

    return sharded.map(add, grouped)


def strip_labels(size: Size, groups: int) -> int:
    """How many labels to solve at a time. Wide strips are faster, and take more memory."""
    registers = min(max(_STRIP_VALUES // (WIDTH * size.vertices), 1), _MOST_REGISTERS)
    return registers * WIDTH // groups


def _by_strips(
    sharded: ShardedGraph, system: System, seeds: Seeds, folds: Folds, settings: AdsorptionSettings
) -> tuple[Solution, Watched]:
    """Solve with a column for each label and group of seeds, in the order of the communities."""
    (vertices, labels, weights, width), size, count = (
        system.injected,
        sharded.graph.size,
        folds.width,
    )
    at_once, copies = strip_labels(size, count), averaging.ARRAYS * count + 1
    held = strip_memory(size, 0) + 4 * (2 * width + copies * at_once) * size.vertices
    order, edges = Order(sharded, sharded), system.edges
    if edges is sharded.graph.incoming:
        order = ordered(sharded, count * width, sharded.worker.memory - held)
        edges = order.sharded.graph.incoming
    sources, by_place = _rising(order, vertices)
    watched, watched_by_place = _rising(order, folds.watched)
    labels, groups = labels[by_place], folds.groups[seeds.rows.owners[by_place]]
    moved = Sources(sources, labels, weights[by_place], width)
    arranged = replace(system, injected=moved, edges=edges, factors=order.arranged(system.factors))

    def program(sharded: ShardedGraph, strip: slice, _: None) -> tuple[ShardedArray, tuple]:
        width, is_inside = strip.stop - strip.start, (labels >= strip.start) & (labels < strip.stop)
        places = np.where(is_inside, groups * width + labels - strip.start, -1)
        part = arranged.regrouped(places, count * width)
        solved, convergence = averaging.solve(sharded, part, settings)
        sums = added_up(sharded, solved, count, watched)
        return sums, (np.concatenate(sums.reports), convergence)

    solved, reports = by_strips(order.sharded, program, width, None, at_once, copies)
    strips, convergences = zip(*reports, strict=True)
    rows = sharded.map(
        lambda shard, rows: (shard.worker.by_rows(row_sums, rows), rows), order.restored(solved)
    )
    # An unlabelled vertex would also continue the walks that a seed ends by injecting.
    injected = np.bincount(seeds.rows.owners, weights)[folds.held_out]
    parts = np.concatenate(strips, axis=2)[np.argsort(watched_by_place)]
    parts[folds.is_seed] /= np.maximum(1 - injected, 1e-9)[:, None, None]
    convergence = Convergence.slowest(list(convergences))
    return Solution(rows, convergence), Watched.of_groups(parts, folds, seeds)


def _rising(order: Order, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new numbers of some rising `vertices`, sorted, and the permutation that sorts them."""
    places = rows_at(order.source, order.places, vertices) if order.places else vertices
    by_place = np.argsort(places, kind="stable")
    return places[by_place], by_place


def _background(sample: LabelRows, seeds: Seeds) -> np.ndarray:
    """The mean mix of the labels where they compete or, for a single label, its mean amount.

    A vertex counts by the impurity of its mix, so a corner that one label has to itself does not
    make that label seem usual elsewhere. With no such vertex, it is the seeds' mix.
    """
    if len(seeds.labels) == 1:
        return (sample.values.sum(axis=0, dtype=float) + 1e-30) / max(len(sample.values), 1)
    shares = sample.normalised().values
    impurities = row_sums(shares * (1 - shares))
    totals = sample.holding(shares * impurities[:, None]).totals(len(seeds.labels))
    totals += 1e-6 * seeds.totals / seeds.count
    return totals / totals.sum()
