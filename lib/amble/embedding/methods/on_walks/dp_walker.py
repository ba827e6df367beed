"""DP-Walker (Feng et al. 2018): skip-gram on walks that avoid hubs."""

from dataclasses import replace

import numpy as np

from amble.embedding import skipgram
from amble.embedding.method import Fit, Training
from amble.embedding.skipgram import memory, one_process
from amble.graph import Shard, ShardedGraph
from amble.walks.degree_penalty import DEGREE_PENALTY

__all__ = ["WALK", "fit", "memory", "one_process"]

WALK = DEGREE_PENALTY


def fit(sharded: ShardedGraph, training: Training) -> Fit:
    """A vertex's vector is the mean of its input and output vectors, with no rescaling.

    Its length reflects the degree: a hub is seldom visited, stays near the origin, and so is near
    to many vertices.
    """
    walked, width = skipgram.fit(sharded, training), training.settings.embedding.dimensions
    assert walked.model is not None

    def mean(_: Shard, model: np.ndarray) -> np.ndarray:
        return (model[:, :width] + model[:, width : 2 * width]) / 2

    return replace(walked, vectors=sharded.map(mean, walked.model))
