"""Whole walks on a graph that is all here."""

import numpy as np

from amble.kernels import inlined, kernel, steps
from amble.kernels.draws import mix
from amble.kernels.steps import Chain

INTERLEAVED = 256  # Walks that step together, so that their cache misses overlap.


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
    group = np.empty((paths.shape[1], INTERLEAVED), np.int32)  # A row for each step.
    bits, room = np.empty(INTERLEAVED, np.uint64), np.empty((5, INTERLEAVED), np.int64)
    for first in range(0, len(starts), INTERLEAVED):
        size = min(INTERLEAVED, len(starts) - first)
        group[0, :size], own = starts[first : first + size], keys[first : first + size]
        for step in range(1, len(group)):
            for lane in range(size):
                bits[lane] = mix(own[lane], step)
            if step > 1 and steps.is_biased(chain):
                _biased(chain, group[step - 2], group[step - 1], group[step], bits[:size], room)
            else:
                _plain(chain, group[step - 1], group[step], bits[:size], room[0])
        for lane in range(size):
            for step in range(len(group)):
                paths[np.uint64(first + lane), step] = group[step, lane]


@inlined
def _span(chain: Chain, vertex: int) -> tuple[int, int]:
    return steps.span(chain, vertex) if vertex >= 0 else (0, 0)


@inlined
def _plain(
    chain: Chain, current: np.ndarray, chosen: np.ndarray, bits: np.ndarray, edges: np.ndarray
) -> None:
    """A first-order step of each walk. Its two reads are in two loops, so that neither waits."""
    for lane in range(len(bits)):
        low, high = _span(chain, current[lane])
        edges[lane] = steps.draw_edge(chain, low, high, bits[lane]) if low < high else -1
    for lane in range(len(bits)):
        chosen[lane] = chain.columns[np.uint64(edges[lane])] if edges[lane] >= 0 else -1
    for lane in range(len(bits) if len(chain.direct) else 0):
        if edges[lane] >= 0 and steps.goes_beyond(chain, edges[lane], bits[lane]):
            chosen[lane] = steps.draw_beyond(chain, chosen[lane], current[lane], bits[lane])


@inlined
def _biased(
    chain: Chain,
    previous: np.ndarray,
    current: np.ndarray,
    chosen: np.ndarray,
    bits: np.ndarray,
    room: np.ndarray,
) -> None:
    """A node2vec step of each walk, a trial at a time.

    Verdicts are random, so they move a list's end instead of choosing a branch.
    """
    trying, checking, count, trial = room[0], room[1], len(bits), 0
    for lane in range(count):
        trying[lane] = lane
    while count:
        tried, count, checks = trying[:count], 0, 0
        for lane in tried:
            low, high = _span(chain, current[lane])
            if low == high:
                chosen[lane] = -1
            elif trial == steps.budget(low, high):
                row = chain.columns[low:high], chain.weights[low:high]
                chosen[lane] = steps.draw_exactly(chain, previous[lane], *row, bits[lane])
            else:
                draw = mix(bits[lane], trial)
                chosen[lane], verdict = steps.propose(chain, low, high, previous[lane], draw)
                trying[count] = checking[checks] = lane
                count, checks = count + (verdict == steps.REJECT), checks + (verdict == steps.CHECK)
        lows, sizes, wanted = room[2, :checks], room[3, :checks], room[4, :checks]
        for at, lane in enumerate(checking[:checks]):
            low, high = steps.span(chain, previous[lane])
            lows[at], sizes[at], wanted[at] = low, high - low, chosen[lane]
        _search(chain.columns, lows, sizes, wanted)
        for at, lane in enumerate(checking[:checks]):
            trying[count] = lane
            count += not steps.settles(chain, chain.columns[np.uint64(lows[at])] == wanted[at])
        trial += 1


@inlined
def _search(columns: np.ndarray, lows: np.ndarray, sizes: np.ndarray, wanted: np.ndarray) -> None:
    """Move each of `lows` to where its vertex would be. The searches halve in step, as vectors."""
    most = 0
    for size in sizes:
        most = max(most, size)
    while most > 1:
        for at in range(len(lows)):
            lows[at], sizes[at] = steps.halve(columns, lows[at], sizes[at], wanted[at])
        most -= most >> 1
