"""SDNE (Wang, Cui, Zhu 2016): the codes of an autoencoder over adjacency rows, on JAX."""

import importlib.util
import uuid

from amble.config import Settings
from amble.embedding.method import Fit, Training
from amble.errors import InputError
from amble.graph import Operator, Reported, Shard, Size
from amble.graph.views import undirected


def fit(operator: Operator, training: Training) -> Fit:
    if not all(map(importlib.util.find_spec, ("jax", "optax"))):
        raise InputError("embedding.method: sdne needs JAX; install amble[sdne] where tasks run")
    from amble.embedding.autoencoder import train
    from amble.embedding.encoder import Encoder

    settings, seed = training.settings.embedding, training.settings.seed

    def learn(shard: Shard) -> Reported:
        worker = shard.worker
        parameters, vectors, curve = train(
            undirected(shard), settings.dimensions, settings.sdne, seed, worker.progress
        )
        keys = [key.decode(errors="surrogateescape") for key in shard.keys.to_pylist()]
        name = f"{worker.area}/{uuid.uuid4().hex}.npz"
        with worker.root.create(name) as file:
            Encoder(keys, parameters).save(file)
        return Reported(vectors, (curve, name))

    vectors = operator.map(learn)
    ((curve, name),) = vectors.reports
    return Fit(vectors, history={"loss": curve}, files={"encoder.npz": name})


def memory(size: Size, settings: Settings) -> int:
    """Two layers have a row per vertex, each with a gradient, two moments and a batch's copies."""
    embedding = settings.embedding
    first = [*embedding.sdne.hidden, embedding.dimensions][0]
    return size.vertices * (56 * first + 16 * embedding.dimensions) + 64 * size.edges


def one_process(settings: Settings) -> bool:
    return True
