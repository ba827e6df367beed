"""The vertices with most neighbours, which are often junk such as `unknown`."""

from dataclasses import replace

import numpy as np

from amble.graph.graph import Graph
from amble.graph.identity import readable
from amble.graph.operator import Operator, Shard
from amble.graph.subgraph import subgraph
from amble.graph.views import simple


def hubs(operator: Operator, count: int = 10) -> dict[str, int]:
    """The ids with most neighbours, and how many each has."""

    def largest(shard: Shard) -> list[tuple[str, int]]:
        degrees = simple(shard).lengths
        rows = np.argsort(-degrees, kind="stable")[:count]
        keys = shard.keys.take(rows).to_pylist()
        return list(zip(map(readable, keys), degrees[rows].tolist(), strict=True))

    found = [hub for some in operator.collect(largest) for hub in some]
    return dict(sorted(found, key=lambda hub: -hub[1])[:count])


def without_hubs(operator: Operator, max_degree: int) -> Graph:
    dropped = {name: degree for name, degree in hubs(operator).items() if degree > max_degree}
    kept = operator.map(lambda shard: simple(shard).lengths <= max_degree)
    return replace(subgraph(operator, kept, "max_degree"), dropped_hubs=dropped)
