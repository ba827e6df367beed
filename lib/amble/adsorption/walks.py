"""The random-walk form: walk the reversed graph, and average the labels that the walks emit."""

import numpy as np

from amble.adsorption.averaging import iterate
from amble.adsorption.system import Solution, System
from amble.config.adsorption import AdsorptionSettings
from amble.graph import Shard
from amble.kernels.adsorption_walks import DUMMY, prepend_step
from amble.kernels.csr import Csr, from_entries
from amble.kernels.draws import mix

_ROWS_AT_ONCE = 1024


def solve(system: System, settings: AdsorptionSettings, seed: int) -> Solution:
    """Each round makes all walks a step longer, until longer ones would add no mass."""

    def advance(
        shard: Shard, edges: Csr, neighbours: np.ndarray, injected: Csr, round_: int
    ) -> np.ndarray:
        hashes, stream = shard.hashes, np.uint64(mix(np.uint64(seed), round_))

        def of_span(start: int, stop: int) -> np.ndarray:
            own = injected.slice(start, stop), edges.slice(start, stop)
            return prepend_step(*own, neighbours, hashes[start:stop], stream)

        return np.concatenate(shard.worker.spans(of_span, shard.size, _ROWS_AT_ONCE))

    def average(shard: Shard, state: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, Csr]:
        real = state[1] != DUMMY
        starts = np.repeat(np.arange(shard.size, dtype=np.int32), real.sum(axis=1))
        counts = from_entries(starts, state[1][real], np.ones(len(starts), np.float32), shard.size)
        return counts.sums / settings.walks, counts.reweighed(counts.weights / settings.walks)

    emitted, movements = iterate(
        system, settings, lambda size: np.full((size, settings.walks), DUMMY, np.int32), advance
    )
    return Solution(system.flow.sharded.map(average, emitted), movements)
