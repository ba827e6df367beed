"""The graph: numbered vertices, immutable shards of edges, and the operator that works on them."""

from amble.graph.graph import Graph, Size
from amble.graph.matrix import Matrix
from amble.graph.operator import Operator, Reported, Shard, on_shards

__all__ = ["Graph", "Matrix", "Operator", "Reported", "Shard", "Size", "on_shards"]
