"""Walks and factorisation together, since each of them wins on some graphs.

Skip-gram's vectors and ProNE's factors go through ProNE's filter, and one SVD reduces the two to
the wanted dimensions. That favours the directions on which they agree. A second pass of the filter
then removes noise that the SVD let through.
"""

from dataclasses import replace

import numpy as np

from amble.config import Settings
from amble.embedding import skipgram
from amble.embedding.factors import OVERSAMPLING, principal, with_gram
from amble.embedding.filters import filtered
from amble.embedding.lengths import unit
from amble.embedding.method import Fit, Training
from amble.embedding.methods.prone import factorise, propagate
from amble.embedding.skipgram import one_process
from amble.graph import Reported, Shard, ShardedGraph, Size

__all__ = ["fit", "memory", "one_process", "sent_width"]

FACTORS_PER_DIMENSION = 2
ROUNDS = 4
LENGTH = 1.5  # Suits a linear model with its default regularisation.


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    """The model and history are skip-gram's, so the next date starts warm."""
    dimensions, seed = training.settings.embedding.dimensions, training.settings.seed
    walked = skipgram.fit(sharded, training)
    width = FACTORS_PER_DIMENSION * dimensions
    vectors = filtered(sharded, factorise(sharded, width, seed, ROUNDS))
    vectors = sharded.map(_side_by_side, filtered(sharded, walked.vectors), vectors)
    vectors = sharded.map(lambda _, rows: unit(rows), principal(sharded, vectors, dimensions))
    return replace(walked, vectors=propagate(sharded, vectors, dimensions, LENGTH))


def memory(size: Size, settings: Settings) -> int:
    """Skip-gram's peak, or its three results beside the filter's five copies of the factors."""
    floats = settings.embedding.dimensions * (3 + 5 * FACTORS_PER_DIMENSION) + 5 * OVERSAMPLING
    return max(skipgram.memory(size, settings), 4 * floats * size.vertices + 96 * size.edges)


def sent_width(settings: Settings) -> int:
    return FACTORS_PER_DIMENSION * settings.embedding.dimensions


def _side_by_side(shard: Shard, *parts: np.ndarray) -> Reported:
    return with_gram(shard, np.hstack([unit(part) for part in parts]))
