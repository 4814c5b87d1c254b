"""One person's weights after some answers, averaged over the prior's hypotheses.

Each hypothesis is fitted by expectation propagation, and its evidence then sets its share.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import special
from scipy.linalg import lapack

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.graded_sites import GradedSites
from prefelicit.core.links import BlurredLogit
from prefelicit.core.propagation import LATE_SWEEP, Approximation, Thresholds, propagate

_MAX_SWEEPS = 60
_TOLERANCE = 0.02  # of a margin's posterior standard deviation
# From this sweep on, hypotheses this far behind in log-evidence are dropped.
_PRUNE_FROM, _PRUNE_GAP = 4, 7.0
# The widths of a tie and of each further grade, in the prior's unit, until answers say otherwise.
_TIE_WIDTH, _GRADE_WIDTH = 0.25, 1.0


@dataclass(frozen=True)
class Evidence:
    """Answers: each margin is `offsets + design @ weights`."""

    design: Floats  # (n, k)
    offsets: Floats  # (n,)
    grades: Ints  # (n,)


@dataclass(frozen=True)
class WeightPosterior:
    """The mean and covariance of the weights, and each hypothesis's share."""

    mean: Floats
    covariance: Floats
    shares: Floats
    converged: bool = True


def infer(
    evidence: Evidence, variances: Floats, noises: Floats, log_odds: Floats, unit: float
) -> WeightPosterior:
    """Return the posterior, where hypothesis h gives weight j the variance `variances[h, j]`."""
    shares = special.softmax(log_odds)
    if not len(evidence.grades):
        return WeightPosterior(np.zeros(variances.shape[1]), np.diag(shares @ variances), shares)
    mixture = _Mixture(evidence, variances, noises, log_odds)
    thresholds = Thresholds(_usual_thresholds(mixture.sites.likelihood, unit))
    converged = propagate(
        mixture, thresholds, mixture.prune, tol=_TOLERANCE, max_sweeps=_MAX_SWEEPS
    )
    shares = special.softmax(mixture.scores)
    moments = [gaussian.weights() for gaussian in mixture.gaussians]
    means = np.array([mean for mean, _ in moments])
    mean = shares @ means
    covariance = (means - mean).T * shares @ (means - mean)
    for share, (_, own) in zip(shares, moments, strict=True):
        covariance += share * own
    all_shares = np.zeros(len(noises))
    all_shares[mixture.alive] = shares
    return WeightPosterior(mean, covariance, all_shares, converged)


class _Gaussian:
    """One hypothesis's weights under Gaussian sites, solved in the smaller of two spaces.

    With fewer answers than weights it uses the answers' kernel, as a Gaussian process does.
    """

    def __init__(self, design: Floats, variances: Floats) -> None:
        self.sizes = np.sqrt(variances)
        self.design = design * self.sizes
        self.kernel = self.design @ self.design.T if len(design) <= design.shape[1] else None

    def condition(self, precision: Floats, shift: Floats) -> tuple[Floats, Floats]:
        """Return the mean and variance of each answer's `design @ weights`."""
        self.roots = roots = np.sqrt(precision)
        if self.kernel is None:
            weighted = self.design * roots[:, None]
            self._factor(weighted.T @ weighted)
            rooted = self.design @ self.inverse.T
            self.mean = self.inverse.T @ (shift @ rooted)
            return self.design @ self.mean, np.vecdot(rooted, rooted)
        self._factor(self.kernel * roots * roots[:, None])
        pulls = roots * (self.inverse @ (shift / roots) @ self.inverse)
        self.mean = pulls @ self.design
        left = 1 - np.einsum("ij,ij->j", self.inverse, self.inverse)
        return self.kernel @ pulls, np.maximum(left, 0) / precision

    def weights(self) -> tuple[Floats, Floats]:
        """Return the weights' mean and covariance."""
        if self.kernel is None:
            root = self.inverse * self.sizes
            return self.mean * self.sizes, root.T @ root
        explained = (self.inverse * self.roots) @ self.design * self.sizes
        return self.mean * self.sizes, np.diag(self.sizes**2) - explained.T @ explained

    def _factor(self, gram: Floats) -> None:
        gram.flat[:: len(gram) + 1] += 1
        lower, _ = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
        self.half_log_det = np.log(np.diagonal(lower)).sum()
        self.inverse, _ = lapack.dtrtri(lower, lower=True, overwrite_c=True)


class _Mixture(Approximation):
    """Every answer's margin under every hypothesis, one hypothesis after another."""

    sites: GradedSites

    def __init__(
        self, evidence: Evidence, variances: Floats, noises: Floats, log_odds: Floats
    ) -> None:
        self._offsets, self._log_odds = evidence.offsets, log_odds
        self.alive, self.scores = np.arange(len(noises)), log_odds
        self.gaussians = [_Gaussian(evidence.design, each) for each in variances]
        self.mean = np.tile(evidence.offsets, len(noises))
        self.variance = np.concatenate([np.vecdot(g.design, g.design) for g in self.gaussians])
        link = BlurredLogit(np.zeros(len(self.mean)), np.repeat(noises, len(evidence.grades)))
        self.sites = GradedSites(GradedLikelihood(link, np.tile(evidence.grades, len(noises))))

    def condition(self) -> None:
        precisions = self._by_hypothesis(self.sites.precision)
        shifts = self._by_hypothesis(self.sites.shift) - precisions * self._offsets
        each = zip(self.gaussians, precisions, shifts, strict=True)
        moments = [gaussian.condition(precision, shift) for gaussian, precision, shift in each]
        means, variances = np.swapaxes(moments, 0, 1)
        self.mean, self.variance = (means + self._offsets).ravel(), variances.ravel()

    def row_shares(self, thresholds: Floats) -> Floats:
        """Score the hypotheses by their evidence; a row counts by its hypothesis's share."""
        self.scores = self._log_odds[self.alive] + self._log_evidence(thresholds)
        return np.repeat(special.softmax(self.scores), len(self._offsets))

    def movement(self, before: Floats, sweep: int) -> float:
        """Return the mean, over hypotheses, of the largest move in standard deviations."""
        errors = np.sqrt(self.variance + 1e-9)
        moves = self._by_hypothesis((self.mean - before) / errors)
        if sweep >= LATE_SWEEP:
            # With noise-free grades, margins and thresholds keep growing in proportion. That
            # changes no order, so it is projected out.
            margins = self._by_hypothesis(self.mean / errors)
            growth = np.vecdot(moves, margins) / (np.vecdot(margins, margins) + 1e-300)
            moves -= growth[:, None] * margins
        return float(special.softmax(self.scores) @ np.abs(moves).max(axis=1))

    def prune(self, sweep: int) -> bool:
        """Drop the hypotheses that are far behind, to save their sweeps."""
        keep = self.scores > self.scores.max() - _PRUNE_GAP
        if sweep >= _PRUNE_FROM and not keep.all():
            rows = np.repeat(keep, len(self._offsets))
            self.alive, self.scores = self.alive[keep], self.scores[keep]
            self.gaussians = list(compress(self.gaussians, keep))
            self.sites = self.sites.take(rows)
            self.mean, self.variance = self.mean[rows], self.variance[rows]
        return True

    def _log_evidence(self, thresholds: Floats) -> Floats:
        """Return expectation propagation's estimate of each log-probability of the answers."""
        sites, offsets = self.sites, np.tile(self._offsets, len(self.alive))
        cavity_mean, cavity_variance = sites.cavity(self.mean, self.variance)
        averaged = sites.likelihood.take(slice(None), cavity_variance)
        rows = averaged.log_probability(cavity_mean, thresholds)
        rows += 0.5 * np.log1p(sites.precision * cavity_variance)
        rows += 0.5 * (cavity_mean - offsets) * (sites.precision * self.mean - sites.shift)
        log_dets = [gaussian.half_log_det for gaussian in self.gaussians]
        return self._by_hypothesis(rows).sum(axis=1) - log_dets

    def _by_hypothesis(self, rows: Floats) -> Floats:
        return rows.reshape(len(self.alive), -1)


def _usual_thresholds(likelihood: GradedLikelihood, unit: float) -> Floats:
    n_grades = likelihood.top - 1
    gaps = [_TIE_WIDTH] * likelihood.ties + [_GRADE_WIDTH / np.sqrt(max(n_grades, 1))] * n_grades
    return unit * np.cumsum(gaps)
