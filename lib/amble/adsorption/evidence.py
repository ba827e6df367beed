"""Scores for a single label, such as known fraud, where every normalised score would be 1."""

import numpy as np

from amble.adsorption import averaging, probabilities, system
from amble.adsorption.seeds import Seeds
from amble.config.adsorption import AdsorptionSettings
from amble.graph import Shard, ShardedGraph
from amble.kernels.csr import Csr

POWERS = (0.0, 0.5, 1.0)
_LEAST_SEEDS, _MOST_HELD, _HELD_SHARE = 10, 2000, 0.3
_DEPTH = 5  # Recall is taken among this many vertices for each seed held out.


def lift(shard: Shard, power: float) -> np.ndarray:
    """What a vertex's mass is multiplied by, at most 1.

    Mass is the share of a vertex's own walks that reach a seed, which favours quiet vertices.
    Times the degree it is personalised PageRank, which favours busy ones.
    """
    return (np.maximum(shard.incoming.lengths, 1) / shard.graph.counts["max_degree"]) ** power


def choose_power(
    sharded: ShardedGraph, seeds: Seeds, settings: AdsorptionSettings, seed: int
) -> float:
    """The power of the degree that best finds seeds that are hidden from the propagation."""
    if seeds.count < _LEAST_SEEDS:
        return POWERS[0]
    share = min(_HELD_SHARE, _MOST_HELD / seeds.count)
    depth = _DEPTH * round(share * seeds.count)

    def hidden(shard: Shard) -> np.ndarray:
        return shard.uniform(seed, "held-out seeds", 1)[:, 0] < share

    def leaders(shard: Shard, solved: tuple, all_seeds: Csr) -> np.ndarray:
        """For each power, (score, is a seed) of the best vertices that were not given."""
        is_seed = all_seeds.lengths > 0
        open_ = (~is_seed | hidden(shard)) & (solved[0] > 0)
        pairs = [np.column_stack([solved[0] * lift(shard, power), is_seed]) for power in POWERS]
        return np.array([_best(pair[open_], depth) for pair in pairs])

    given = sharded.map(lambda shard, rows: rows.where(~hidden(shard)[rows.owners]), seeds.rows)
    chances = probabilities.chances(sharded, given, settings, single=True)
    solved = averaging.solve(system.adsorption(sharded, given, chances, 1), settings, seed)
    candidates = np.concatenate(sharded.collect(leaders, solved.rows, seeds.rows), axis=1)
    return POWERS[int(np.argmax([_best(pairs, depth)[:, 1].sum() for pairs in candidates]))]


def _best(pairs: np.ndarray, count: int) -> np.ndarray:
    return pairs[np.argsort(-pairs[:, 0], kind="stable")[:count]]
