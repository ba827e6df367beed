"""A warm start: begin at the parent's vectors, and work most where the graph has changed."""

import numpy as np

from amble.embedding.placing import place
from amble.engine import Block
from amble.graph import Matrix, Operator, Shard
from amble.graph.views import undirected
from amble.kernels.sparse import Sparse

SKETCH = 16
BASE_SHARE = 0.1


def sketches(operator: Operator) -> Block:
    """A random projection of each vertex's edges, scaled so that its square length is about 1.

    The square distance between two dates' sketches estimates the share of edges that changed.
    """

    def normalised(shard: Shard) -> Sparse:
        edges = undirected(shard).normalised()
        norms = np.sqrt(edges.reweighed(edges.weights**2).sums * SKETCH)
        return edges.reweighed(edges.weights / norms[edges.owners])

    signs = operator.map(
        lambda shard: np.sign(shard.uniform(0, "sketch", SKETCH) - np.float32(0.5))
    )
    return Matrix(operator, operator.map(normalised)) @ signs


def resume(operator: Operator, parent: Block, cold: Block, sketched: Block) -> tuple[Block, Block]:
    """The vectors to start from, and the share of each vertex's walks to train on."""

    def start(_: Shard, placed: tuple, fresh: tuple[np.ndarray, np.ndarray]) -> tuple:
        known, model = placed
        sides = np.split(model[:, :-SKETCH], 2, axis=1)
        return tuple(np.where(known[:, None], *pair) for pair in zip(sides, fresh, strict=True))

    def share(_: Shard, old: tuple[np.ndarray, np.ndarray], sketch: np.ndarray) -> np.ndarray:
        found, model = old
        changed = ((model[:, -SKETCH:] - sketch) ** 2).sum(axis=1)
        return np.where(found, BASE_SHARE + 2 * changed, 1)

    return operator.map(start, place(operator, parent), cold), operator.map(share, parent, sketched)
