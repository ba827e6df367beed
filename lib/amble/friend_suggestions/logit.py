"""A conditional logit (McFadden 1974): which of its candidates a vertex chooses as a friend.

P(v | u) ∝ exp(w · x(u, v)). The loss is convex, so the same examples always give the same model.
Boosted trees on the same features ranked no better, and were slower to fit and to apply.
"""

from collections.abc import Callable

import numpy as np
import scipy

from amble.friend_suggestions.evidence import Evidence
from amble.kernels.csr import Csr

FEATURES: dict[str, Callable[[Evidence], np.ndarray]] = {
    "allocation": lambda pair: np.log(pair.allocation + 1e-3),
    "mutual": lambda pair: np.log1p(pair.mutual),
    "any_mutual": lambda pair: pair.mutual > 0,
    "own_share": lambda pair: pair.mutual / pair.own_degree.clip(min=1),
    "their_share": lambda pair: pair.mutual / pair.degree.clip(min=1),
    "outward": lambda pair: np.log(pair.outward * pair.own_degree + 1e-4),
    "inward": lambda pair: np.log(pair.inward * pair.degree + 1e-4),
    "meeting": lambda pair: np.log(pair.meeting + 1e-6),
    "similarity": lambda pair: pair.similarity,
    "own_taste": lambda pair: pair.own_taste,
    "their_taste": lambda pair: pair.their_taste,
    "degree": lambda pair: np.log1p(pair.degree),
    "closure": lambda pair: pair.closure,
    "focus": lambda pair: pair.focus,
    "sway": lambda pair: np.log(pair.sway + 1e-3),
}
# The weights before any learning: rank by resource allocation, and break ties by similarity.
PRIOR = np.array([{"allocation": 1, "similarity": 0.1}.get(name, 0) for name in FEATURES])


def features(evidence: Evidence) -> np.ndarray:
    return np.stack([feature(evidence) for feature in FEATURES.values()], axis=1, dtype=np.float32)


def utilities(examples: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """w · x for each row. Unlike a matrix product, this gives equal rows exactly equal sums."""
    return np.einsum("ij,j->i", examples, weights)


def log_chances(rows: Csr) -> np.ndarray:
    """log P(v | u), from rows of utilities."""
    lengths = rows.lengths[rows.lengths > 0]
    starts = np.cumsum(lengths) - lengths
    shifted = rows.weights - np.repeat(np.maximum.reduceat(rows.weights, starts), lengths)
    return shifted - np.repeat(np.log(np.add.reduceat(np.exp(shifted), starts)), lengths)


def fit(choices: Csr, examples: np.ndarray) -> np.ndarray:
    """The likeliest weights, given how much each entry of `choices` was chosen.

    Each weight has a normal prior about `PRIOR`, of one unit per standard deviation of its feature.
    """
    chosen, totals = choices.weights, choices.sums[choices.owners]
    spreads, count = examples.std(axis=0, dtype=float).clip(min=1e-3), max(chosen.sum(), 1)

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_chances(choices.reweighed(utilities(examples, PRIOR + shift / spreads)))
        slopes = np.einsum("ij,i->j", examples, np.exp(logs) * totals - chosen) / spreads
        return (shift @ shift / 2 - chosen @ logs) / count, (shift + slopes) / count

    best = scipy.optimize.minimize(loss, np.zeros(len(PRIOR)), jac=True, method="L-BFGS-B")
    return PRIOR + best.x / spreads
