"""Random walks: DeepWalk's, node2vec's and the degree penalty's."""

from amble.walks.corpus import Corpus
from amble.walks.generation import memory, random_walks

__all__ = ["Corpus", "memory", "random_walks"]
