"""The `friends` table."""

from functools import partial

import numpy as np

from amble.engine import Parquet, ShardedArray
from amble.friend_suggestions import logit
from amble.friend_suggestions.candidates import TWO_HOP_SIZE, Surroundings, survey, width
from amble.friend_suggestions.evidence import evaluate_pairs
from amble.friend_suggestions.training_pairs import FriendModel
from amble.graph import Shard, ShardedGraph, Size
from amble.kernels.csr import Csr
from amble.similarity import lists, neighbors


def by_model(sharded: ShardedGraph, vectors: ShardedArray, model: FriendModel, k: int) -> Parquet:
    """A score is the model's chance that the vertex chooses this one among its candidates."""
    known, candidates = survey(sharded, vectors, k)

    def score(shard: Shard, pairs: Csr) -> Csr:
        utilities = evaluate_pairs(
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
        similarities = evaluate_pairs(shard, pairs, known, lambda pair: pair.similarity.clip(-1, 1))
        return lists.contenders(pairs.reweighed(similarities), k)

    return _table(sharded, known, sharded.map(score, candidates), k)


def memory(size: Size, dimensions: int, k: int) -> int:
    """The larger of the neighbour search and the merging of candidates, plus the edges.

    Merging holds three sets of vectors beside the sources' lists.
    """
    pooling = (12 * dimensions + 8 * TWO_HOP_SIZE + 180 * width(k)) * size.vertices
    return max(neighbors.memory(size, dimensions, width(k)), pooling) + 100 * size.edges


def _table(sharded: ShardedGraph, known: Surroundings, scores: ShardedArray, k: int) -> Parquet:
    ranked = lists.ranked(sharded, scores, k)
    mutual = sharded.map(
        partial(evaluate_pairs, known=known, function=lambda pair: pair.mutual), ranked
    )
    return lists.table(sharded, ranked, "friend", "score", mutual_count=mutual)
