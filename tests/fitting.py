"""Embedding methods, run on an operator without Spark."""

import numpy as np

from amble.config import Settings
from amble.config.embedding import WALKING_METHODS
from amble.embedding.method import Training, method
from amble.walks import random_walks
from tests.graphs import ids_of, whole


def settings_of(name, seed=0, walks=None, **embedding):
    return Settings.parse(
        {"seed": seed, "walks": walks, "embedding": {"method": name, **embedding}}
    )


def fitted(operator, settings, parent=None):
    name, corpus = settings.embedding.method, None
    if name in WALKING_METHODS:
        corpus = random_walks(operator.worker, operator.graph, settings, operator.shards)
    return method(name).fit(operator, Training(settings, corpus, parent))


def vectors_of(operator, name, **settings):
    """The vectors, in the order of the vertices' numbers."""
    return whole(operator, fitted(operator, settings_of(name, **settings)).vectors)


def by_id(operator, rows):
    return rows[np.argsort(ids_of(operator))]


def block_of(operator, rows):
    """A block of the rows, which are in the order of the vertices' numbers."""
    return operator.map(lambda shard: rows[shard.start : shard.stop])
