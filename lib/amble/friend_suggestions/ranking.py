"""The `friends` table."""

from functools import partial

import numpy as np

from amble.engine import Parquet, ShardedArray
from amble.friend_suggestions import logit
from amble.friend_suggestions.candidates import CIRCLE, Surroundings, survey, width
from amble.friend_suggestions.evidence import judged
from amble.friend_suggestions.training_pairs import Model
from amble.graph import Shard, ShardedGraph, Size
from amble.kernels.csr import Csr
from amble.similarity import lists, neighbors


def by_model(sharded: ShardedGraph, vectors: ShardedArray, model: Model, k: int) -> Parquet:
    """A score is the model's chance that the vertex chooses this one among its candidates."""
    known, candidates = survey(sharded, vectors, k)

    def score(shard: Shard, pairs: Csr) -> Csr:
        utilities = judged(
            shard, pairs, known, lambda pair: logit.utilities(logit.features(pair), model.weights)
        )
        chances = np.exp(logit.log_chances(pairs.reweighed(utilities)))
        return lists.contenders(pairs.reweighed(chances), k)

    return _table(sharded, known, sharded.map(score, candidates), k)


def by_cluster(
    sharded: ShardedGraph, vectors: ShardedArray, clusters: ShardedArray, k: int
) -> Parquet:
    """The candidates in the vertex's own cluster. A score is the cosine of the two vectors."""
    known, candidates = survey(sharded, vectors, k)

    def score(shard: Shard, pairs: Csr) -> Csr:
        own = shard.rows(clusters)[pairs.owners]
        pairs = pairs.where((own >= 0) & (own == clusters.take(shard.worker, pairs.columns)))
        similarities = judged(shard, pairs, known, lambda pair: pair.similarity.clip(-1, 1))
        return lists.contenders(pairs.reweighed(similarities), k)

    return _table(sharded, known, sharded.map(score, candidates), k)


def memory(size: Size, dimensions: int, k: int) -> int:
    """The search, or the pooling of the sources beside three sets of vectors; and the edges."""
    pooling = (12 * dimensions + 8 * CIRCLE + 180 * width(k)) * size.vertices
    return max(neighbors.memory(size, dimensions, width(k)), pooling) + 100 * size.edges


def _table(sharded: ShardedGraph, known: Surroundings, scores: ShardedArray, k: int) -> Parquet:
    ranked = lists.ranked(sharded, scores, k)
    mutual = sharded.map(partial(judged, known=known, judge=lambda pair: pair.mutual), ranked)
    return lists.table(sharded, ranked, "friend", "score", mutual_count=mutual)
