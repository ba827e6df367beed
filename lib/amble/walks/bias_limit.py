"""The limit on node2vec's p and q, past which rejection sampling would take hours at the hubs."""

import numpy as np

from amble.config.graph import WalkSettings
from amble.engine import Executor
from amble.errors import InputError
from amble.graph import Graph, Shard, ShardedGraph, on_shards

MAX_TRIALS_PER_STEP = 200
FEW_TRIALS = 2e10
"""So many trials take a few minutes, and are allowed however they are spread over the steps."""


def refuse_extreme_bias(executor: Executor, graph: Graph, walks: WalkSettings, shards: int) -> None:
    """Raise if the walks could need too many trials, judged by the worst case at each vertex."""
    envelope = max(1, 1 / walks.q)
    least_chance, back_chance = min(1, 1 / walks.q) / envelope, min(1 / walks.p / envelope, 1)
    if min(least_chance, back_chance) * MAX_TRIALS_PER_STEP >= 1:
        return

    def weighted_trials(shard: Shard) -> float:
        """A vertex is visited in proportion to its degree, and takes at most that many trials."""
        edges = shard.outgoing.normalised()
        back_share = edges.peaks if back_chance < least_chance else 0
        accepted = (1 - back_share) * least_chance + back_share * back_chance
        return float(shard.incoming.lengths @ np.minimum(edges.lengths, 1 / accepted))

    trials = on_shards(executor, graph, shards, ShardedGraph.sum, weighted_trials)
    trials /= graph.size.edges
    steps = graph.size.vertices * walks.count * walks.length
    if trials > MAX_TRIALS_PER_STEP and trials * steps > FEW_TRIALS:
        raise InputError(
            f"with p={walks.p:g} and q={walks.q:g}, a step on this graph's hubs could take "
            f"{trials:,.0f} trials on average, and the limit is {MAX_TRIALS_PER_STEP}; bring "
            "walks.p and walks.q nearer to 1, or set graph.max_degree"
        )
