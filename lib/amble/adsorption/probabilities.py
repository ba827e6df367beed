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

# The chances to abandon under `auto`. Long walks classify best, since scores are measured against
# the background. With a single label, only abandoning tells near from far.
_ABANDON, _ABANDON_SINGLE_LABEL = 0.01, 0.05


def auto_abandon(labels: int, directed: bool) -> float:
    """The chance is doubled on a directed graph, whose rounds cannot be over-relaxed."""
    return (_ABANDON_SINGLE_LABEL if labels == 1 else _ABANDON) * (2 if directed else 1)


def chances(
    sharded: ShardedGraph,
    seeds: ShardedArray,
    settings: AdsorptionSettings,
    labels: int,
    vertices: Snapshot | None = None,
) -> ShardedArray:
    """Each vertex's (inject, continue). A vertex with no incoming edge never continues."""
    if settings.probabilities == "fixed":
        return sharded.map(_fixed, seeds, _listed_chances(sharded, settings, vertices))
    if settings.probabilities == "shadow":
        return sharded.map(partial(_shadow, weight=settings.shadow_weight, abandon=0), seeds)
    if settings.probabilities == "entropy" or settings.method == "mad":
        return sharded.map(_entropy, seeds)
    # A shadow weighs as much as two mean edges, so that the weights' unit does not matter.
    mean = sharded.sum(lambda shard: shard.incoming.weights.sum()) / sharded.graph.size.edges
    abandon = auto_abandon(labels, sharded.graph.directed)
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
    continuing = np.log(2) / np.log(2 + np.exp(entropy)) * (edges.lengths > 0)
    # By the formula, a seed with one edge would inject nothing. It injects with 1 - continue.
    inject = (
        (1 - continuing) * np.where(edges.lengths > 1, np.sqrt(entropy), 1) * (seeds.lengths > 0)
    )
    total = np.maximum(continuing + inject, 1)
    return inject / total, continuing / total


def _fixed(shard: Shard, seeds: Csr, given: np.ndarray) -> tuple:
    inject, abandon = given[:, 0] * (seeds.lengths > 0), given[:, 1]
    if (inject + abandon > 1 + 1e-9).any():
        raise InputError("a seed's inject and abandon add up to more than 1")
    return inject, np.maximum(1 - inject - abandon, 0) * (shard.incoming.lengths > 0)


def _listed_chances(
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
