"""Likely friends: candidates from the graph and the vectors, ranked by a model or by a rule.

Two vertices are friends if an edge joins them, whatever its direction and weight.
"""

from amble.friend_suggestions.ranking import by_cluster, by_model, memory
from amble.friend_suggestions.training_pairs import FriendModel, learn, without_hidden_edges

__all__ = ["FriendModel", "by_cluster", "by_model", "learn", "memory", "without_hidden_edges"]
