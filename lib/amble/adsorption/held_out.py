"""Cross-validation: the labels that would reach a seed if its own label were hidden.

The seeds are dealt into folds by the hash of their ids. Each fold gets its own copy of the label
columns, in which only the seeds of the other folds inject, so one rough solve serves all folds.
A hidden seed still ends the walks that it would have injected into, which leaves W unchanged.
"""

from dataclasses import dataclass, replace

import numpy as np

from amble.adsorption import averaging
from amble.adsorption.system import System
from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray
from amble.graph import Shard
from amble.kernels.csr import Csr, from_entries

_FEWEST_SEEDS = 10
_ENOUGH_HELD_OUT = 1500
_FEWEST_FOLDS, _MOST_FOLDS = 3, 5
_TOLERANCE = 5e-3
# Folds are added while they fit in a vector register's width, or while the whole solve is small.
_CHEAP_COLUMNS, _CHEAP_VALUES = 16, 1 << 21


@dataclass(frozen=True)
class Folds:
    """The seeds are dealt into `count` folds, of which the first `solved` are held out in turn."""

    count: int
    solved: int
    seed: int

    def of(self, shard: Shard) -> np.ndarray:
        """The fold that each vertex is in, if it is a seed."""
        return (shard.uniform(self.seed, "held-out seeds", 1)[:, 0] * self.count).astype(np.int32)

    def held_out(self, shard: Shard, seeds: Csr) -> np.ndarray:
        """The positions in the shard of the seeds that some solved fold hides."""
        return np.flatnonzero((seeds.lengths > 0) & (self.of(shard) < self.solved))


def affordable_folds(vertices: int, labels: int, settings: AdsorptionSettings) -> int:
    """The most folds that are solved side by side. They never cause rows to be pruned."""
    columns = min(max(_CHEAP_COLUMNS, _CHEAP_VALUES // max(vertices, 1)), settings.kept_labels)
    return min(max(columns // max(labels, 1), 1), _MOST_FOLDS)


def plan_folds(system: System, seeds: int, settings: AdsorptionSettings, seed: int) -> Folds | None:
    """The folds for this many seeds, or None where they are too few to learn from."""
    if seeds < _FEWEST_SEEDS:
        return None
    affordable = affordable_folds(system.flow.sharded.graph.size.vertices, system.width, settings)
    count = max(affordable, _FEWEST_FOLDS, seeds // _ENOUGH_HELD_OUT)
    return Folds(count, min(affordable, -(-_ENOUGH_HELD_OUT * count // seeds)), seed)


def copy_for_each_fold(system: System, seeds: ShardedArray, folds: Folds) -> ShardedArray:
    """Rows in which column `fold * width + label` has the label of each seed outside that fold."""
    width = system.width

    def copy(shard: Shard, rows: Csr) -> Csr:
        owners = rows.owners
        entries, copies = np.nonzero(folds.of(shard)[owners, None] != np.arange(folds.solved))
        columns = copies * width + rows.columns[entries]
        return from_entries(owners[entries], columns, rows.weights[entries], shard.size)

    return system.flow.sharded.map(copy, seeds)


def solve_folds(system: System, folds: Folds, settings: AdsorptionSettings) -> ShardedArray:
    """The (mass, labels) of all folds, with the columns of `copy_for_each_fold`."""
    injected = copy_for_each_fold(system, system.injected, folds)
    rough = settings.model_copy(update={"tolerance": max(settings.tolerance, _TOLERANCE)})
    wide = replace(system, injected=injected, width=folds.solved * system.width)
    return averaging.solve(wide, rough, folds.seed).rows
