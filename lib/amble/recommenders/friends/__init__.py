"""Likely friends: candidates from the graph and the vectors, ranked by a model or by a rule.

Two vertices are friends if an edge joins them, whatever its direction and weight.
"""

from amble.recommenders.friends.lessons import Model, learn, thinned
from amble.recommenders.friends.ranking import by_cluster, by_model, memory

__all__ = ["Model", "by_cluster", "by_model", "learn", "memory", "thinned"]
