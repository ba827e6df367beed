"""A small model that turns a vertex's shares of the labels into probabilities.

Long walks forget where they began, so every vertex gets nearly the same mix of labels, called the
background. The evidence about a vertex is its contrast with that mix, x = √share - √background, and
the votes of the seeds among its own neighbours. By Bayes' rule, label c then has

    P(c) ∝ prior(c) · exp(a · x(c) / t + b · x(c) / (|x| + t / 5) + v · votes(c) + offset(c))

where t is the median length |x|. The weight a trusts a contrast by its size, and b by its direction
alone. A vertex that looks like the background keeps the prior.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy

from amble.kernels.csr import Csr

# The weights a, b and v for two labels, where no seeds are held out.
_DEFAULT_WEIGHTS = np.array([1.0, 1.0, 4.0])
# The fit gives the weights a log-normal prior, with these medians and this standard deviation.
_MEDIAN_WEIGHTS, _WEIGHT_SPREAD = np.array([0.6, 0.9, 3.0]), 0.7
# It gives the offsets a normal prior, with any of these standard deviations.
_OFFSET_SPREADS = (0.0, 0.7, 3.0)
# It adds this many seeds to each label, since a small label's count is mostly chance.
_EXTRA_SEEDS = 5
# This share of the vertices is taken to follow the prior whatever their neighbours are, so that a
# few wrong seeds cannot flatten the fit.
_NOISE = 0.05
_PRIOR_ROUNDS = 30
# In the estimate of the prior, the seeds' mix counts as at least this many vertices for each label.
_ANCHOR_VERTICES = 20
# The seeds pass as a random sample while their chi-squared for each label is under this.
_CHANCE_DIFFERENCE = 1.5


class Evidence(NamedTuple):
    """The contrasts of the labels that reached each vertex, and the votes at the same entries.

    `norms` has each vertex's |x| over all labels, which is √2 times a Hellinger distance.
    """

    contrasts: Csr
    votes: Csr
    norms: np.ndarray

    def take(self, vertices: np.ndarray) -> "Evidence":
        return Evidence(
            self.contrasts.take(vertices), self.votes.take(vertices), self.norms[vertices]
        )


def evidence_of(labels: Csr, votes: Csr, background: np.ndarray) -> Evidence:
    """The evidence in rows of L whose entries are positive."""
    shares = labels.reweighed(labels.weights.astype(float)).normalised()
    roots, background_roots = np.sqrt(shares.weights), np.sqrt(background)[labels.columns]
    overlap = labels.reweighed(roots * background_roots).sums
    return Evidence(
        labels.reweighed(roots - background_roots),
        labels.reweighed(values_at(labels, votes)),
        np.sqrt(np.maximum(2 - 2 * overlap, 0)),
    )


def values_at(rows: Csr, other: Csr) -> np.ndarray:
    """For each entry of `rows`, the weight that `other` has in the same cell, or 0."""
    cells, wanted = np.append(rows.cells, -1), other.cells
    positions, values = np.searchsorted(cells[:-1], wanted), np.zeros(len(rows.columns))
    found = cells[positions] == wanted
    values[positions[found]] = other.weights[found]
    return values


@dataclass(frozen=True)
class Calibration:
    """The model's prior, t, (a, b, v) and offsets.

    Until it `is_fitted`, nothing shows how far a contrast can be trusted. The contrast then counts
    only for the share of a vertex's neighbours that are not seeds, and the votes decide the rest.
    """

    prior: np.ndarray
    typical_norm: float
    weights: np.ndarray
    offsets: np.ndarray
    is_fitted: bool = False

    def features(self, evidence: Evidence) -> np.ndarray:
        """What a, b and v multiply, with a column for each entry."""
        contrasts, typical = evidence.contrasts, self.typical_norm
        trust = np.ones(contrasts.height) if self.is_fitted else 1 - evidence.votes.sums
        size = contrasts.scaled(trust / typical)
        direction = contrasts.scaled(trust / (evidence.norms + typical / 5))
        return np.stack([size.weights, direction.weights, evidence.votes.weights])

    def posterior(self, rows: Csr, features: np.ndarray) -> Csr:
        """P for each entry of `rows`, before any allowance for noise."""
        logits = (np.log(self.prior) + self.offsets)[rows.columns]
        logits += np.einsum("f,fe->e", self.weights, features)
        lengths = rows.lengths
        peaks = np.maximum.reduceat(logits, rows.offsets[:-1][lengths > 0])
        return rows.reweighed(np.exp(logits - np.repeat(peaks, lengths[lengths > 0]))).normalised()

    def probabilities(self, evidence: Evidence) -> Csr:
        """Each vertex's distribution over the labels that reached it."""
        rows = self.posterior(evidence.contrasts, self.features(evidence))
        noise = _NOISE * self.prior[rows.columns]
        return rows.reweighed((1 - _NOISE) * rows.weights + noise).normalised()


def default_calibration(seed_counts: np.ndarray, sample: Evidence) -> Calibration:
    """The model before it has seen any held-out seed, given a sample of the reached vertices."""
    typical = float(np.median(sample.norms)) if len(sample.norms) else 0
    mix, bits = seed_counts / seed_counts.sum(), np.log2(len(seed_counts))
    weights = _DEFAULT_WEIGHTS * (bits, bits, 1)  # One label among many needs more evidence.
    # The floor keeps rounding errors from counting as a direction.
    return Calibration(mix, max(typical, 1e-4), weights, np.zeros(len(mix)))


def fit_calibration(
    seed_counts: np.ndarray,
    sample: Evidence,
    is_seed: np.ndarray,
    held_out: Evidence,
    truth: np.ndarray,
) -> Calibration:
    """The model fitted to held-out seeds, whose own share of each entry's label is `truth`.

    Offsets mend labels whose seeds spread unusually far or little. A few seeds for each label would
    fit noise, so fits with no, small and large offsets are averaged by their marginal likelihood.
    """
    start = default_calibration(seed_counts + _EXTRA_SEEDS, sample)
    start = replace(start, weights=_MEDIAN_WEIGHTS, is_fitted=True)
    losses, fits = zip(*(_fit(start, held_out, truth, s) for s in _OFFSET_SPREADS), strict=True)
    shares = scipy.special.softmax(-np.array(losses))
    model = replace(
        start,
        weights=shares @ [fit.weights for fit in fits],
        offsets=shares @ [fit.offsets for fit in fits],
    )
    unlabelled = sample.take(np.flatnonzero(~is_seed & (sample.contrasts.lengths > 0)))
    return _with_population_prior(model, held_out, truth, unlabelled)


def _fit(
    start: Calibration, held_out: Evidence, truth: np.ndarray, spread: float
) -> tuple[float, Calibration]:
    """The most probable model, after its negative log marginal likelihood by Laplace's method."""
    rows, features, width = held_out.contrasts, start.features(held_out), len(start.prior)
    noise, count = _NOISE * start.prior[rows.columns], len(features)

    def model_at(point: np.ndarray) -> Calibration:
        """Each coordinate of `point` has a standard normal prior."""
        weights = start.weights * np.exp(_WEIGHT_SPREAD * point[:count])
        return replace(start, weights=weights, offsets=spread * point[count:])

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        model = model_at(point)
        posterior = model.posterior(rows, features)
        likelihood = (1 - _NOISE) * posterior.weights + noise
        credit = truth * (1 - noise / likelihood)
        errors = posterior.scaled(rows.reweighed(credit).sums).weights - credit
        by_weights = _WEIGHT_SPREAD * model.weights * (features * errors).sum(axis=1)
        by_offsets = spread * np.bincount(rows.columns, errors, width)
        loss = point @ point / 2 - (truth * np.log(likelihood)).sum()
        return loss, point + np.append(by_weights, by_offsets)

    best = scipy.optimize.minimize(
        loss_and_gradient,
        np.zeros(count + width),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-6, 6)] * (count + width),
    )
    model = model_at(best.x)
    chances = model.posterior(rows, features).weights
    # Adding one number to all offsets changes nothing, so they have one degree of freedom less.
    free = 1 - 1 / width
    curvature = np.bincount(rows.columns, chances * (1 - chances), width) / free
    return best.fun + free * np.log1p(spread**2 * curvature).sum() / 2, model


def _with_population_prior(
    model: Calibration, held_out: Evidence, truth: np.ndarray, unlabelled: Evidence
) -> Calibration:
    """The model with the labels' shares among all vertices as its prior (Saerens et al. 2002).

    Seeds are often not a random sample. But the estimate drifts where the graph says little about
    the labels, so each round of expectation-maximisation is anchored to the seeds' mix. The anchor
    is heavy unless the model explains the held-out seeds and they differ from the other vertices.
    """
    seed_mix, width = model.prior, len(model.prior)
    loss_of_prior = -truth @ np.log(seed_mix[held_out.contrasts.columns])
    if not unlabelled.contrasts.height or not loss_of_prior:
        return model
    unexplained = -truth @ np.log(model.probabilities(held_out).weights) / loss_of_prior
    of_seeds, of_others = (
        model.posterior(rows.contrasts, model.features(rows)) for rows in (held_out, unlabelled)
    )
    by_chance = _CHANCE_DIFFERENCE * width / max(_chi_squared(of_seeds, of_others, width), 1)
    doubt = min(max(unexplained, by_chance), 1) ** 2
    sampled = of_others.height / (of_others.height + _ANCHOR_VERTICES * width)
    anchor, prior = 1 - (1 - doubt) * sampled, seed_mix
    for _ in range(_PRIOR_ROUNDS):
        rows = of_others.reweighed(of_others.weights * (prior / seed_mix)[of_others.columns])
        prior = (1 - anchor) * _mean_row(rows.normalised(), width) + anchor * seed_mix
    return replace(model, prior=prior)


def _chi_squared(sample: Csr, population: Csr, width: int) -> float:
    """How far the sample's mean row is from the population's, in squared standard errors."""
    gaps = _mean_row(sample, width) - _mean_row(population, width)
    squares = _mean_row(population.reweighed(population.weights**2), width)
    return float(np.count_nonzero(sample.lengths) * (gaps**2 / (squares + 1e-12)).sum())


def _mean_row(rows: Csr, width: int) -> np.ndarray:
    """The mean of the rows that are not empty."""
    return np.bincount(rows.columns, rows.weights, width) / np.count_nonzero(rows.lengths)
