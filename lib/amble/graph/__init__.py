"""The graph: numbered vertices, immutable shards of edges, and the operator that works on them."""

from amble.graph.graph import Graph, Size
from amble.graph.matrix import Matrix
from amble.graph.operator import Operator, Reported, Shard

__all__ = ["Graph", "Matrix", "Operator", "Reported", "Shard", "Size"]
