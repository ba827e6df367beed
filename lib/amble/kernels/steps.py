"""One step of a walk, under each rule. Both plans call these, so their walks are the same.

A step's randomness is one hash, `bits`, of the walk and the step's number.
"""

from typing import NamedTuple

import numpy as np

from amble.kernels import inlined, kernel
from amble.kernels.draws import below, mix, unit

ACCEPT, REJECT, CHECK = 0, 1, 2
MIN_TRIALS = 32


class Chain(NamedTuple):
    """A shard of a Markov chain, whose row 0 is vertex `first`.

    Weights are relative to their row's largest, and `running` sums them within the row; both are
    empty when all are 1. `back` and `outward` are node2vec's 1/p and 1/q. The last three are
    empty except under the degree penalty: the chance that a step along an edge ends there, and
    the penalties of the row's columns before and after it.
    """

    first: int
    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    running: np.ndarray
    back: float
    outward: float
    direct: np.ndarray
    before: np.ndarray
    after: np.ndarray


@kernel
def running_sums(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Cumulative sums that start again in each row."""
    sums = values.copy()
    for row in range(len(offsets) - 1):
        for edge in range(offsets[row] + 1, offsets[row + 1]):
            sums[edge] += sums[edge - 1]
    return sums


@kernel
def sums_around(offsets: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of a row's values before and after each. A total less one share can cancel."""
    before, after = np.zeros(len(values)), np.zeros(len(values))
    for row in range(len(offsets) - 1):
        for edge in range(offsets[row] + 1, offsets[row + 1]):
            before[edge] = before[edge - 1] + values[edge - 1]
        for edge in range(offsets[row + 1] - 2, offsets[row] - 1, -1):
            after[edge] = after[edge + 1] + values[edge + 1]
    return before, after


@inlined
def span(chain: Chain, vertex: int) -> tuple[int, int]:
    row = np.uint32(vertex - chain.first)
    return chain.offsets[row], chain.offsets[row + np.uint32(1)]


@inlined
def halve(values: np.ndarray, low: int, size: int, limit: float) -> tuple[int, int]:
    """A step of binary search, with no branch. A stretch of one value stays as it is."""
    half = size >> 1
    return low + half * (values[np.uint64(low + half)] <= limit), size - half


@inlined
def _last_at_most(values: np.ndarray, low: int, high: int, limit: float) -> int:
    """The last place in a rising stretch with a value of at most `limit`, or else `low`."""
    size = high - low
    while size > 1:
        low, size = halve(values, low, size, limit)
    return low


@inlined
def _find(chain: Chain, low: int, high: int, vertex: int) -> int:
    edge = _last_at_most(chain.columns, low, high, vertex)
    return edge if chain.columns[edge] == vertex else -1


@inlined
def _weight(chain: Chain, edge: int) -> float:
    return chain.weights[edge] if len(chain.weights) else 1.0


@inlined
def draw_edge(chain: Chain, low: int, high: int, bits: np.uint64) -> int:
    """An edge of a row, in proportion to its weight."""
    if not len(chain.running):
        return low + below(bits, high - low)
    dart = unit(bits) * chain.running[high - 1]
    edge = _last_at_most(chain.running, low, high, dart)
    return min(edge + (chain.running[edge] <= dart), high - 1)


@inlined
def is_biased(chain: Chain) -> bool:
    return chain.back != 1 or chain.outward != 1


@inlined
def budget(low: int, high: int) -> int:
    """Trials before node2vec weighs every neighbour instead, which by then costs no more."""
    return max(MIN_TRIALS, high - low)


@inlined
def propose(chain: Chain, low: int, high: int, previous: int, bits: np.uint64) -> tuple[int, int]:
    """One trial of node2vec by rejection (Yang et al. 2019): a candidate, and a verdict on it.

    The edge back has an area of its own above the envelope, so a small p rejects nothing more.
    """
    if high - low == 1:
        return chain.columns[low], ACCEPT
    envelope = max(1.0, chain.outward)
    edge = _find(chain, low, high, previous) if chain.back > envelope else -1
    if edge >= 0:
        area = (chain.back - envelope) * _weight(chain, edge)
        total = chain.running[high - 1] if len(chain.running) else high - low
        if unit(mix(bits, 0)) * (area + envelope * total) < area:
            return previous, ACCEPT
    candidate = chain.columns[draw_edge(chain, low, high, bits)]
    height = unit(mix(bits, 1)) * envelope
    if candidate == previous:
        return candidate, ACCEPT if height < chain.back else REJECT
    return candidate, ACCEPT if height < min(1.0, chain.outward) else CHECK


@inlined
def passes(chain: Chain, previous: int, candidate: int) -> bool:
    """Settle a `CHECK`, on the shard of the previous vertex."""
    low, high = span(chain, previous)
    return settles(chain, _find(chain, low, high, candidate) >= 0)


@inlined
def settles(chain: Chain, is_adjacent: bool) -> bool:
    """Whether a `CHECK` passes, given whether the previous vertex has an edge to the candidate."""
    return is_adjacent == (chain.outward < 1)


@inlined
def draw_exactly(
    chain: Chain, previous: int, columns: np.ndarray, weights: np.ndarray, bits: np.uint64
) -> int:
    """node2vec's draw among all of a row's `columns`, on the shard of the previous vertex."""
    low, high = span(chain, previous)
    chosen, total = -1, 0.0
    for at in range(len(columns)):
        bias = 1.0 if _find(chain, low, high, columns[at]) >= 0 else chain.outward
        mass = (chain.back if columns[at] == previous else bias) * (
            weights[at] if len(weights) else 1.0
        )
        total += mass
        if unit(mix(bits, -1 - at)) * total < mass:
            chosen = columns[at]
    return chosen


@inlined
def draw_beyond(chain: Chain, middle: int, origin: int, bits: np.uint64) -> int:
    """The degree penalty's second hop: a neighbour of `middle` other than `origin`."""
    low, high = span(chain, middle)
    edge = _find(chain, low, high, origin)
    dart = unit(mix(bits, 1)) * (chain.before[edge] + chain.after[edge])
    if dart < chain.before[edge] or edge == high - 1:
        return chain.columns[_last_at_most(chain.before, low, edge, dart)]
    dart -= chain.before[edge]
    low, high = edge + 1, high - 1
    while low < high:  # `after` falls, so this finds the first place where it is at most the dart.
        half = (low + high) >> 1
        low, high = (low, half) if chain.after[half] <= dart else (half + 1, high)
    return chain.columns[low]


@inlined
def goes_beyond(chain: Chain, edge: int, bits: np.uint64) -> bool:
    return len(chain.direct) > 0 and unit(mix(bits, 0)) >= chain.direct[edge]
