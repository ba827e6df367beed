"""Laplacian eigenmap (Belkin, Niyogi 2003): the smoothest solutions of (D − A)y = λDy."""

from functools import partial

from amble.config import Settings
from amble.embedding.eigen import Product
from amble.embedding.eigenmap import eigenmap, memory
from amble.embedding.method import Fit, Training
from amble.graph import Shard, ShardedGraph
from amble.graph.matrix import product
from amble.graph.views import undirected
from amble.kernels.csr import Csr

__all__ = ["fit", "memory", "one_process"]


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    return eigenmap(sharded, training.settings, _adjacency, generalised=True)


def one_process(settings: Settings) -> bool:
    return True


def _adjacency(shard: Shard) -> tuple[Csr, Product]:
    """In units of the heaviest edge, so that the vectors fit float32 whatever the weights."""
    edges = undirected(shard)
    edges = edges.reweighed(edges.weights / edges.weights.max())
    return edges, partial(product, shard.worker, edges)
