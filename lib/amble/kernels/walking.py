"""Whole walks on a graph that is all here."""

import numpy as np

from amble.kernels import inlined, kernel, steps
from amble.kernels.draws import mix
from amble.kernels.steps import Chain

INTERLEAVED = 64  # Walks that step together, so that their cache misses overlap.


@kernel
def walk_keys(hashes: np.ndarray, numbers: np.ndarray, seed: int) -> np.ndarray:
    """Each walk's source of randomness, from its start's hash and its number."""
    keys = np.empty(len(hashes), np.uint64)
    for at in range(len(keys)):
        keys[at] = mix(mix(hashes[at], seed), numbers[at])
    return keys


@kernel
def walk(chain: Chain, starts: np.ndarray, keys: np.ndarray, paths: np.ndarray) -> None:
    """Fill a row of `paths` for each start, with -1 after a vertex that has no way out."""
    paths[:, 0] = starts
    biased = steps.is_biased(chain)
    for group in range(0, len(starts), INTERLEAVED):
        for step in range(1, paths.shape[1]):
            lanes = range(group, min(group + INTERLEAVED, len(starts)))
            if biased and step > 1:
                for lane in lanes:
                    previous, current = paths[lane, step - 2], paths[lane, step - 1]
                    paths[lane, step] = _biased(chain, previous, current, mix(keys[lane], step))
            else:
                for lane in lanes:
                    paths[lane, step] = _plain(chain, paths[lane, step - 1], mix(keys[lane], step))


@inlined
def _plain(chain: Chain, current: int, bits: np.uint64) -> int:
    low, high = steps.span(chain, current) if current >= 0 else (0, 0)
    if low == high:
        return -1
    edge = steps.draw_edge(chain, low, high, bits)
    if steps.goes_beyond(chain, edge, bits):
        return steps.draw_beyond(chain, chain.columns[edge], current, bits)
    return chain.columns[edge]


@inlined
def _biased(chain: Chain, previous: int, current: int, bits: np.uint64) -> int:
    low, high = steps.span(chain, current) if current >= 0 else (0, 0)
    if low == high:
        return -1
    for trial in range(steps.budget(low, high)):
        candidate, verdict = steps.propose(chain, low, high, previous, mix(bits, trial))
        if verdict == steps.ACCEPT or (
            verdict == steps.CHECK and steps.passes(chain, previous, candidate)
        ):
            return candidate
    return steps.draw_exactly(
        chain, previous, chain.columns[low:high], chain.weights[low:high], bits
    )
