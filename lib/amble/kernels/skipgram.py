"""Skip-gram with negative sampling (Mikolov et al. 2013), on one cell of pairs from `windows`."""

import numpy as np

from amble.kernels import inlined, kernel
from amble.kernels.draws import below, mix
from amble.kernels.simd import WIDTH, add, broadcast, fma, hadd, load, prefetch, store

NEGATIVES = 5  # `_score` and `_update` are unrolled for this many, to keep them in registers.
BATCH = 10  # Pairs that share their negatives, and are scored before any of them is trained.
_SLOT = 8  # The room for a pair's scores: its own, then one per negative.
_SATURATED = np.float32(12)  # Past this score no step is taken, so vectors cannot run away.
_LOW = 0xFFFFFFFF


@kernel
def train(
    inputs: np.ndarray,
    outputs: np.ndarray,
    first_input: int,
    first_output: int,
    pairs: np.ndarray,
    rate: float,
    stream: np.uint64,
) -> None:
    """Run SGD on −log σ(x·y) − Σ log σ(−x·n) for each pair of input x and output y, in batches.

    Row 0 of `inputs` is vertex `first_input`, and likewise for `outputs`; their width is a
    multiple of 16. A negative n is the output of a random pair of this cell, which follows the
    vertices' frequency with no table, and touches no vector outside the cell.

    A batch takes its pairs from far apart. Consecutive ones repeat when a walk is caught in a
    loop, and ten stale steps on one vector overshoot.
    """
    width = inputs.shape[1]
    # Two sets of flat row offsets, so that the next batch loads while this one is worked on.
    rows = np.zeros((2, 2 * BATCH + NEGATIVES), np.int64)
    scores = np.zeros(BATCH * _SLOT + WIDTH, np.float32)
    targets = (np.arange(BATCH * _SLOT) % _SLOT == 0).astype(np.float32)
    batches = -(-len(pairs) // BATCH)
    for batch in range(-1, batches if batches else -1):
        now, coming, start = rows[batch & 1], rows[~batch & 1], (batch + 1) * BATCH
        for at in range(BATCH):
            pair = pairs[min(at * batches + batch + 1, len(pairs) - 1)]
            coming[at] = ((pair >> 32) - first_input) * width
            coming[BATCH + at] = ((pair & _LOW) - first_output) * width
        for at in range(NEGATIVES):
            pair = pairs[below(mix(stream, start + at), len(pairs))]
            coming[2 * BATCH + at] = ((pair & _LOW) - first_output) * width
        if batch < 0:  # No rows are chosen yet, and row 0 may be another thread's.
            continue
        size = -((batch - len(pairs)) // batches)
        _score(inputs, outputs, now, coming, size, scores)
        for at in range(BATCH * _SLOT):
            step = np.float32(rate) * (targets[at] - _sigmoid(scores[at]))
            scores[at] = step if abs(scores[at]) < _SATURATED else np.float32(0)
        _drop_repeats(now, scores)
        _update(inputs, outputs, now, coming, size, scores)


@inlined
def _drop_repeats(rows: np.ndarray, steps: np.ndarray) -> None:
    """A negative counts once in a batch, and not for a pair whose output it is, as in word2vec.

    A hub that fills its bucket would otherwise take 50 stale steps at once, and diverge.
    """
    for negative in range(NEGATIVES):
        row, repeated = rows[2 * BATCH + negative], False
        for earlier in range(negative):
            repeated |= rows[2 * BATCH + earlier] == row
        for pair in range(BATCH):
            if repeated or rows[BATCH + pair] == row:
                steps[pair * _SLOT + 1 + negative] = 0


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    """By a Padé approximant of tanh, within 5e-5, which vectorises where `exp` does not."""
    f = np.float32
    y = min(max(x * f(0.5), f(-4.97)), f(4.97))
    s = y * y
    above = y * (f(135135) + s * (f(17325) + s * (f(378) + s)))
    return f(0.5) + f(0.5) * above / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28))))


@inlined
def _score(
    inputs: np.ndarray,
    outputs: np.ndarray,
    rows: np.ndarray,
    coming: np.ndarray,
    size: int,
    scores: np.ndarray,
) -> None:
    """Each input's dot products with its output and with the negatives."""
    n1, n2, n3, n4, n5 = rows[-5], rows[-4], rows[-3], rows[-2], rows[-1]
    for pair in range(size):
        own, positive = rows[pair], rows[BATCH + pair]
        s0 = s1 = s2 = s3 = s4 = s5 = broadcast(np.float32(0))
        for at in range(0, inputs.shape[1], WIDTH):
            prefetch(inputs, coming[pair] + at)
            prefetch(outputs, coming[BATCH + pair] + at)
            x = load(inputs, own + at)
            s0 = fma(x, load(outputs, positive + at), s0)
            s1 = fma(x, load(outputs, n1 + at), s1)
            s2 = fma(x, load(outputs, n2 + at), s2)
            s3 = fma(x, load(outputs, n3 + at), s3)
            s4 = fma(x, load(outputs, n4 + at), s4)
            s5 = fma(x, load(outputs, n5 + at), s5)
        last = hadd(s4, s5)
        halves = hadd(hadd(hadd(s0, s1), hadd(s2, s3)), hadd(last, last))
        store(scores, pair * _SLOT, hadd(halves, halves))


@inlined
def _update(
    inputs: np.ndarray,
    outputs: np.ndarray,
    rows: np.ndarray,
    coming: np.ndarray,
    size: int,
    steps: np.ndarray,
) -> None:
    """Move both vectors of every product toward each other by its step."""
    r1, r2, r3, r4, r5 = rows[-5], rows[-4], rows[-3], rows[-2], rows[-1]
    for at in range(0, inputs.shape[1], WIDTH):
        for negative in range(NEGATIVES):
            prefetch(outputs, coming[2 * BATCH + negative] + at)
        n1, n2, n3 = load(outputs, r1 + at), load(outputs, r2 + at), load(outputs, r3 + at)
        n4, n5 = load(outputs, r4 + at), load(outputs, r5 + at)
        d1 = d2 = d3 = d4 = d5 = broadcast(np.float32(0))
        for pair in range(size):
            own, positive, slot = rows[pair] + at, rows[BATCH + pair] + at, pair * _SLOT
            g0, g1, g2 = (
                broadcast(steps[slot]),
                broadcast(steps[slot + 1]),
                broadcast(steps[slot + 2]),
            )
            g3, g4, g5 = (
                broadcast(steps[slot + 3]),
                broadcast(steps[slot + 4]),
                broadcast(steps[slot + 5]),
            )
            x, y = load(inputs, own), load(outputs, positive)
            pushed = fma(g1, n1, fma(g2, n2, fma(g3, n3, fma(g4, n4, fma(g5, n5, x)))))
            store(inputs, own, fma(g0, y, pushed))
            store(outputs, positive, fma(g0, x, y))
            d1, d2, d3 = fma(g1, x, d1), fma(g2, x, d2), fma(g3, x, d3)
            d4, d5 = fma(g4, x, d4), fma(g5, x, d5)
        for row, change in ((r1, d1), (r2, d2), (r3, d3), (r4, d4), (r5, d5)):
            store(outputs, row + at, add(load(outputs, row + at), change))
