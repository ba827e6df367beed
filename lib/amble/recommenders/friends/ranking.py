"""The `friends` table."""

from functools import partial

import numpy as np

from amble.engine import Block, Parquet
from amble.graph import Operator, Shard, Size
from amble.kernels.sparse import Sparse
from amble.recommenders import lists, neighbors
from amble.recommenders.friends import logit
from amble.recommenders.friends.candidates import CIRCLE, Surroundings, survey, width
from amble.recommenders.friends.evidence import judged
from amble.recommenders.friends.lessons import Model


def by_model(operator: Operator, vectors: Block, model: Model, k: int) -> Parquet:
    """A score is the model's chance that the vertex chooses this one among its candidates."""
    known, candidates = survey(operator, vectors, k)

    def score(shard: Shard, pairs: Sparse) -> Sparse:
        utilities = judged(
            shard, pairs, known, lambda pair: logit.utilities(logit.features(pair), model.weights)
        )
        chances = np.exp(logit.log_chances(pairs.reweighed(utilities)))
        return lists.contenders(pairs.reweighed(chances), k)

    return _table(operator, known, operator.map(score, candidates), k)


def by_cluster(operator: Operator, vectors: Block, clusters: Block, k: int) -> Parquet:
    """The candidates in the vertex's own cluster. A score is the cosine of the two vectors."""
    known, candidates = survey(operator, vectors, k)

    def score(shard: Shard, pairs: Sparse) -> Sparse:
        own = shard.rows(clusters)[pairs.owners]
        pairs = pairs.where((own >= 0) & (own == clusters.take(shard.worker, pairs.columns)))
        similarities = judged(shard, pairs, known, lambda pair: pair.similarity.clip(-1, 1))
        return lists.contenders(pairs.reweighed(similarities), k)

    return _table(operator, known, operator.map(score, candidates), k)


def memory(size: Size, dimensions: int, k: int) -> int:
    """The search, or the pooling of the sources beside three sets of vectors; and the edges."""
    pooling = (12 * dimensions + 8 * CIRCLE + 180 * width(k)) * size.vertices
    return max(neighbors.memory(size, dimensions, width(k)), pooling) + 100 * size.edges


def _table(operator: Operator, known: Surroundings, scores: Block, k: int) -> Parquet:
    ranked = lists.ranked(operator, scores, k)
    mutual = operator.map(partial(judged, known=known, judge=lambda pair: pair.mutual), ranked)
    return lists.table(operator, ranked, "friend", "score", mutual_count=mutual)
