"""DP-Spectral (Feng, Yang, Hu, Wu, Zhuang 2018): an eigenmap that keeps hubs apart.

With A undirected and 0/1, and D its degrees, W = D^−β (A² − diag(A²) + A) D^−β. The vectors are
the eigenvectors of S^−½ W S^−½ as they are. The paper's text scales them by S^−½, but its table
comes from unscaled ones.
"""

from functools import partial

import numpy as np

from amble.config import Settings
from amble.embedding.eigen import Product
from amble.embedding.eigenmap import eigenmap, memory
from amble.embedding.method import Fit, Training
from amble.graph import Shard, ShardedGraph
from amble.graph.views import simple
from amble.kernels.csr import Csr
from amble.kernels.two_hops import two_hops

__all__ = ["fit", "memory", "one_process"]

_STRIP = 32  # Columns for one thread.


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    weights = partial(penalised, penalty=training.settings.embedding.degree_penalty)
    return eigenmap(sharded, training.settings, weights, generalised=False)


def one_process(settings: Settings) -> bool:
    return True


def penalised(shard: Shard, penalty: float) -> tuple[Csr, Product]:
    """A, and the product with W, which is never formed."""
    edges = simple(shard)
    factors = np.maximum(edges.lengths, 1)[:, None] ** -float(penalty)

    def multiply(rows: np.ndarray) -> np.ndarray:
        def strip(start: int, stop: int) -> np.ndarray:
            return factors * two_hops(edges, factors * rows[:, start:stop])

        return np.hstack(shard.worker.spans(strip, rows.shape[1], _STRIP))

    return edges, multiply
