"""Each vertex's chances to inject its seed labels and to continue. It abandons with the rest."""

from functools import partial

import numpy as np
import pyarrow as pa

from amble.config.adsorption import AdsorptionSettings
from amble.engine import ShardedArray
from amble.errors import InputError
from amble.graph import Shard, ShardedGraph
from amble.graph.attach import attach
from amble.inputs import Snapshot
from amble.kernels.csr import Csr

# `auto`. Long walks classify best once the background is taken out of the scores. With one label
# there is no other to compete with, and only abandoning makes near differ from far.
ABANDON = 0.01
ABANDON_DIRECTED = 0.02  # Its rounds cannot be sped up.
ABANDON_SINGLE = 0.2


def chances(
    sharded: ShardedGraph,
    seeds: ShardedArray,
    settings: AdsorptionSettings,
    single: bool,
    vertices: Snapshot | None = None,
) -> ShardedArray:
    """A block of (inject, continue). A vertex with no incoming edge never continues."""
    if settings.probabilities == "fixed":
        return sharded.map(_fixed, seeds, _given(sharded, settings, vertices))
    if settings.probabilities == "shadow":
        return sharded.map(partial(_shadow, weight=settings.shadow_weight, abandon=0), seeds)
    if settings.probabilities == "entropy" or settings.method == "mad":
        return sharded.map(_entropy, seeds)
    # A shadow weighs as much as two mean edges, so that the weights' unit does not matter.
    mean = sharded.sum(lambda shard: shard.incoming.weights.sum()) / sharded.graph.size.edges
    abandon = ABANDON_SINGLE if single else ABANDON_DIRECTED if sharded.graph.directed else ABANDON
    return sharded.map(partial(_shadow, weight=2 * mean, abandon=abandon), seeds)


def _shadow(shard: Shard, seeds: Csr, weight: float, abandon: float) -> tuple:
    """A seed's labels come from a shadow vertex, along one more incoming edge of `weight`."""
    degrees = shard.incoming.sums
    inject = np.where(seeds.lengths > 0, weight / (weight + degrees), 0)
    return inject, (1 - inject) * (1 - abandon) * (degrees > 0)


def _entropy(shard: Shard, seeds: Csr) -> tuple:
    """Talukdar et al. 2008: the more even a vertex's edges, the less it passes labels on."""
    edges = shard.incoming.normalised()
    shares = np.maximum(edges.weights, np.finfo(float).tiny)
    entropy = edges.reweighed(-shares * np.log(shares)).sums
    onward = np.log(2) / np.log(2 + np.exp(entropy)) * (edges.lengths > 0)
    # By the formula, a seed with one edge would inject nothing. It injects instead of abandoning.
    inject = (1 - onward) * np.where(edges.lengths > 1, np.sqrt(entropy), 1) * (seeds.lengths > 0)
    total = np.maximum(onward + inject, 1)
    return inject / total, onward / total


def _fixed(shard: Shard, seeds: Csr, given: np.ndarray) -> tuple:
    inject, abandon = given[:, 0] * (seeds.lengths > 0), given[:, 1]
    if (inject + abandon > 1 + 1e-9).any():
        raise InputError("a seed's inject and abandon add up to more than 1")
    return inject, np.maximum(1 - inject - abandon, 0) * (shard.incoming.lengths > 0)


def _given(
    sharded: ShardedGraph, settings: AdsorptionSettings, vertices: Snapshot | None
) -> ShardedArray:
    """`inject` and `abandon` from the vertex list's columns, or else from the settings."""

    def arrange(shard: Shard, places: np.ndarray, table: pa.Table) -> np.ndarray:
        given = np.full((shard.size, 2), np.nan)
        for at, name in enumerate(("inject", "abandon")):
            if name in table.column_names:  # Of a vertex listed twice, the larger value counts.
                np.fmax.at(given[:, at], places[places >= 0], table[name].to_numpy()[places >= 0])
        return np.where(np.isnan(given), (settings.inject, settings.abandon), given)

    if vertices is None:
        return sharded.map(lambda shard: arrange(shard, np.empty(0, int), pa.table({})))
    return attach(sharded, vertices.folder, vertices.files, arrange)
