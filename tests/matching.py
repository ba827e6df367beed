"""Neighbours, clusters and friends, made on an operator without Spark."""

import numpy as np

from amble.config import Settings
from amble.graph import Operator
from amble.recommenders import clusters, friends, neighbors
from tests.fitting import block_of, fitted
from tests.graphs import ids_of, read


def vectors_by_id(operator, vectors):
    """A block, from an array or a mapping that the ids index."""
    return block_of(operator, np.array([vectors[name] for name in ids_of(operator)], np.float32))


def neighbors_of(operator, vectors, **settings):
    found = neighbors.neighbors(
        operator, vectors, Settings.parse({"neighbors": settings}).neighbors
    )
    return read(operator, found.table).to_pandas(), found


def clusters_of(operator, vectors, k=10, **settings):
    lists = neighbors_of(operator, vectors, k=k)[1].lists
    found = clusters.clusters(operator, lists, Settings.parse({"clusters": settings}))
    return read(operator, found.table).to_pandas().set_index("id").cluster.sort_index(), found


def friends_of(operator, settings):
    """The table and the model, by the steps that a run takes."""
    k, model = settings.friends.k, friends.Model()
    if visible := friends.thinned(operator, settings.seed):
        vectors = fitted(Operator(operator.worker, visible, operator.shards), settings).vectors
        model = friends.learn(operator, visible, vectors, k, settings.seed)
    table = friends.by_model(operator, fitted(operator, settings).vectors, model, k)
    return read(operator, table).to_pandas(), model
