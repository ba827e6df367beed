"""Smooth random vectors over the graph, from its communities down: see `Diffusion`.

The same random start gives nearly the same vectors on a slightly changed graph. So a date takes
over its parent's seed and numbers of rounds, and needs no model.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from amble.communities import ORDER_BYTES, geography
from amble.config import Settings
from amble.embedding.dense import noise
from amble.embedding.diffusion.rounds import Diffusion
from amble.embedding.method import Fit, Training
from amble.graph import Shard, ShardedGraph, Size
from amble.graph.views import symmetric
from amble.inputs import Snapshot
from amble.kernels.csr import Csr
from amble.kernels.tempering import tempered_weights

LENGTH = 1.5  # Suits a linear model with its default regularisation.
_SAME_COVERAGE = 0.05  # Within this, a date keeps the coverage that set its parent's rounds.


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    diffusion = diffusion_for(sharded, training)
    seed, width = diffusion.seed, diffusion.width
    vectors = diffusion.smoothed(diffusion.sharded.map(lambda at: noise(at, seed, "start", width)))
    history = {"warm_start": "seed" in training.parent_history}
    return completed(diffusion, Fit(vectors, history=history), training.features)


def diffusion_for(sharded: ShardedGraph, training: Training) -> Diffusion:
    parent, found = training.parent_history, geography(symmetric(_tempered(sharded)))
    found = found._replace(order=replace(found.order, source=sharded))  # It frees the copy.
    pa.system_memory_pool().release_unused()  # NumPy's small arrays are of no use for vectors.
    is_alike = abs(parent.get("coverage", math.inf) - found.coverage) < _SAME_COVERAGE
    return Diffusion(
        found,
        parent["coverage"] if is_alike else found.coverage,
        training.settings.embedding.dimensions,
        parent.get("seed", training.settings.seed),
    )


def completed(diffusion: Diffusion, fit: Fit, tables: Sequence[Snapshot]) -> Fit:
    """Add what the features in `tables` tell to the smoothed vectors, and finish them."""
    found = {"seed": diffusion.seed, "coverage": diffusion.coverage}
    fit = replace(fit, history=fit.history | found)
    if tables:
        from amble.embedding.diffusion.attributes import with_features  # It is slow to import.

        if described := with_features(diffusion, fit, tables, LENGTH):
            return described
    return replace(fit, vectors=diffusion.finished(fit.vectors, LENGTH))


def _tempered(sharded: ShardedGraph) -> ShardedGraph:
    """The graph without weights that dwarf all of their vertex's others.

    Means hardly ever leave such a pair or loop, so each would take up a direction of its own. The
    weight that balancing gives to a relation is never damped.
    """
    graph = sharded.graph
    if not graph.has_weights:
        return sharded
    floor = max(graph.relations.weights.values()) if graph.relations else 0.0

    def temper(shard: Shard, edges: Csr) -> Csr:
        return edges.reweighed(tempered_weights(*edges, shard.start, floor))

    sides = [sharded.map(temper, side) for side in graph.sides]
    graph = replace(graph, outgoing=sides[0], incoming=sides[-1])
    return ShardedGraph(sharded.worker, graph, sharded.shards)


def memory(size: Size, settings: Settings) -> int:
    """Two arrays of vectors, or one and three of the communities'; and the graph in two orders."""
    columns = 11 * settings.embedding.dimensions // 4 + 40
    return 4 * columns * size.vertices + ORDER_BYTES * size.edges


def uses_strips(settings: Settings) -> bool:
    return True
