"""Every form of Adsorption solves L = B + W·L, and differs only in B, W or the way there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amble.config.adsorption import AdsorptionSettings
from amble.engine import Block
from amble.graph import Matrix, Operator, Shard
from amble.kernels.sparse import Sparse


@dataclass(frozen=True)
class System:
    """`injected` is B, in sparse rows over `width` labels, and `flow` is W.

    A row of B and W together sums to at most 1, and the rest goes to the dummy label. Solvers
    start from zero, so a vertex that no seed reaches stays there, even where I - W is singular.
    """

    injected: Block
    flow: Matrix
    width: int
    radius: float | None = None
    """A bound on W's eigenvalues, where they are real and it is worth speeding up for."""


class Solution(NamedTuple):
    """A block of (mass, labels), with labels dense or `Sparse`, and the movement in each round."""

    rows: Block
    movements: list[float]


def adsorption(operator: Operator, seeds: Block, chances: Block, width: int) -> System:
    """L_v = inject(v)·Y_v + continue(v)·Σ (w_uv / Σ w_·v)·L_u."""
    flow = operator.map(lambda shard, own: shard.incoming.normalised().scaled(own[1]), chances)
    injected = operator.map(lambda _, rows, own: rows.scaled(own[0]), seeds, chances)
    return System(injected, Matrix(operator, flow), width)


def modified(
    operator: Operator, seeds: Block, chances: Block, width: int, settings: AdsorptionSettings
) -> System:
    """Modified Adsorption (Talukdar, Crammer 2009).

    S_vu = continue(v)·w_vu + continue(u)·w_uv, and
    L_v = (μ₁·inject·Y_v + μ₂·Σ S_vu·L_u) / (μ₁·inject + μ₂·Σ S_vu + μ₃).
    """
    own_weight, neighbour_weight, dummy_weight = settings.mu

    def links(shard: Shard, own: tuple, theirs: tuple) -> Sparse:
        inward = shard.incoming.reweighed(shard.incoming.weights * theirs[1])
        return shard.outgoing.scaled(own[1]).plus(inward)

    def totals(edges: Sparse, own: tuple) -> np.ndarray:
        return own_weight * own[0] + neighbour_weight * edges.sums + dummy_weight

    theirs = Matrix(operator, operator.graph.incoming).at_columns(chances)
    edges = operator.map(links, chances, theirs)
    flow = operator.map(
        lambda _, edges, own: edges.scaled(neighbour_weight / totals(edges, own)), edges, chances
    )
    injected = operator.map(
        lambda _, rows, edges, own: rows.scaled(own_weight * own[0] / totals(edges, own)),
        seeds,
        edges,
        chances,
    )
    return System(injected, Matrix(operator, flow), width)


def movement(change: np.ndarray, mass: np.ndarray, settings: AdsorptionSettings) -> float:
    """The largest change as a share of its vertex's mass, so that far vertices settle too."""
    return float((np.abs(change) / np.maximum(mass, settings.mass_floor)).max(initial=0))
