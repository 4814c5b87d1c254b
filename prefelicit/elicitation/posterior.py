"""One person's weights after some answers, averaged over the prior's hypotheses.

Each hypothesis is fitted by the expectation propagation that learns a model's personal tastes,
as if it were a user of its own. Its evidence then sets its share.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.linalg import lapack

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import GradedLikelihood
from prefelicit.core.links import LINKS, BlurredLogit, Link
from prefelicit.core.tastes import Tastes

_MAX_ROUNDS = 60
_LATE = 12  # from this round on, steps are shorter
_TOLERANCE = 0.02  # of a margin's posterior standard deviation
# From this round on, hypotheses this far behind in log-evidence are dropped.
_PRUNE_FROM, _HOPELESS = 3, 7.0
# The widths of a tie and of each further grade, in the prior's unit, until answers say otherwise.
_TIE_WIDTH, _GRADE_WIDTH = 0.25, 1.0
_LEAST_PRECISION = 1e-7


@dataclass(frozen=True)
class Evidence:
    """Answers: each margin is `offsets + design @ weights`."""

    design: Floats  # (n, k)
    offsets: Floats  # (n,)
    grades: Ints  # (n,)


@dataclass(frozen=True)
class Posterior:
    """The mean and covariance of the weights, and each hypothesis's share."""

    mean: Floats
    covariance: Floats
    shares: Floats
    converged: bool = True


def infer(
    evidence: Evidence, variances: Floats, noises: Floats, log_odds: Floats, unit: float
) -> Posterior:
    """Return the posterior, where hypothesis h gives weight j the variance `variances[h, j]`."""
    shares = special.softmax(log_odds)
    if not len(evidence.grades):
        return Posterior(np.zeros(variances.shape[1]), np.diag(shares @ variances), shares)
    alive = np.arange(len(noises))
    sites = _Sites(evidence, [_Gaussian(evidence.design, each) for each in variances], noises)
    widths = _Widths(sites.likelihood, unit)
    converged = False
    for round_ in range(_MAX_ROUNDS):
        before, late = sites.personal.copy(), round_ >= _LATE
        slopes = sites.step(widths.thresholds, 0.5 if late else 1.0)
        scores = log_odds[alive] + sites.log_evidence(widths.thresholds)
        shares = special.softmax(scores)
        moved = widths.step(slopes, shares)
        if converged := bool(max(shares @ sites.movement(before, late), moved) < _TOLERANCE):
            break
        keep = scores > scores.max() - _HOPELESS
        if round_ >= _PRUNE_FROM and not keep.all():
            alive, sites, shares = alive[keep], sites.only(keep), special.softmax(scores[keep])
    moments = [gaussian.weights() for gaussian in sites.gaussians]
    means = np.array([mean for mean, _ in moments])
    mean = shares @ means
    covariance = (means - mean).T * shares @ (means - mean)
    for share, (_, own) in zip(shares, moments, strict=True):
        covariance += share * own
    all_shares = np.zeros(len(noises))
    all_shares[alive] = shares
    return Posterior(mean, covariance, all_shares, converged)


class _Gaussian:
    """One hypothesis's weights under Gaussian sites, solved by answers or weights: the fewer."""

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


class _NoisyLogit(BlurredLogit):
    """A blurred logit whose logistic noise has its own scale in each row."""

    def __init__(self, variance: Floats, noise: Floats) -> None:
        super().__init__(variance / noise**2)
        self.noise = noise

    def take(self, rows: Ints | slice) -> "_NoisyLogit":
        return _NoisyLogit(self.variance[rows] * self.noise[rows] ** 2, self.noise[rows])

    def _components(self) -> list[tuple[float, Floats]]:
        return [(share, rate / self.noise) for share, rate in super()._components()]


class _NoisyLikelihood(GradedLikelihood):
    def __init__(self, levels: Ints, noise: Floats) -> None:
        super().__init__(LINKS["logit"], levels)
        self.noise = noise

    def take(self, rows: Ints | slice, link: Link | None = None) -> GradedLikelihood:
        assert isinstance(link, BlurredLogit)
        return super().take(rows, _NoisyLogit(link.variance, self.noise[rows]))


class _Sites(Tastes):
    """Every answer's site under every hypothesis, one hypothesis after another."""

    def __init__(self, evidence: Evidence, gaussians: list[_Gaussian], noises: Floats) -> None:
        n, count = len(evidence.grades), len(noises)
        likelihood = _NoisyLikelihood(np.tile(evidence.grades, count), np.repeat(noises, n))
        users = np.repeat(np.arange(count), n)
        super().__init__(likelihood, np.empty((n * count, 0)), users, np.empty((0, 0)))
        self.evidence, self.gaussians, self.noises = evidence, gaussians, noises
        self.margins = np.tile(evidence.offsets, count)
        self._variance = np.concatenate([np.vecdot(g.design, g.design) for g in gaussians])

    def step(self, thresholds: Floats, size: float) -> Floats:
        """Refit the sites once. Return the loss's slopes by the thresholds, for each row."""
        precision, shift = self.site_precision.copy(), self.site_shift.copy()
        terms = self.match_sites(self.margins, thresholds)
        self.site_precision = np.maximum(
            precision + size * (self.site_precision - precision), _LEAST_PRECISION
        )
        self.site_shift = shift + size * (self.site_shift - shift)
        self.condition(self.margins)
        slopes = np.concatenate([each.threshold_slopes for each in terms])
        return slopes.reshape(len(self.noises), len(self.evidence.grades), len(thresholds))

    def condition(self, margins: Floats) -> None:
        shifts = self._apart(self.site_shift - self.site_precision * margins)
        each = zip(self.gaussians, self._apart(self.site_precision), shifts, strict=True)
        moments = [gaussian.condition(precision, shift) for gaussian, precision, shift in each]
        self.personal, self._variance = np.concatenate(moments, axis=1)

    def log_evidence(self, thresholds: Floats) -> Floats:
        """Return each hypothesis's log-probability of the answers."""
        precision, mean, variance = self.site_precision, self.personal, self._variance
        shift = self.site_shift - precision * self.margins
        kept = np.maximum(1 - precision * variance, 1e-9)
        cavity = (mean - shift * variance) / kept
        link = BlurredLogit(variance / kept)
        fits = self.likelihood.take(slice(None), link).log_probability(
            self.margins + cavity, thresholds
        )
        rows = fits - 0.5 * np.log(kept) + 0.5 * cavity * (precision * mean - shift)
        return self._apart(rows).sum(axis=1) - [each.half_log_det for each in self.gaussians]

    def movement(self, before: Floats, but_for_stretch: bool) -> Floats:
        """Return how far each hypothesis's margins have moved, in standard deviations.

        With exact grades, margins and thresholds stretch together for long, and reorder nothing.
        """
        errors = np.sqrt(self._variance + 1e-9)
        moves = self._apart((self.personal - before) / errors)
        if but_for_stretch:
            margins = self._apart((self.margins + self.personal) / errors)
            stretch = np.vecdot(moves, margins) / (np.vecdot(margins, margins) + 1e-300)
            moves -= stretch[:, None] * margins
        return np.abs(moves).max(axis=1)

    def only(self, keep: np.ndarray) -> "_Sites":
        gaussians = [self.gaussians[index] for index in np.flatnonzero(keep)]
        kept, rows = _Sites(self.evidence, gaussians, self.noises[keep]), keep[self.users]
        kept.site_precision, kept.site_shift = self.site_precision[rows], self.site_shift[rows]
        kept.personal, kept._variance = self.personal[rows], self._variance[rows]
        return kept

    def _apart(self, rows: Floats) -> Floats:
        return rows.reshape(len(self.noises), -1)


class _Widths:
    """The thresholds between grades, whose gaps have a log-normal prior."""

    def __init__(self, likelihood: GradedLikelihood, unit: float) -> None:
        graded = [_GRADE_WIDTH / np.sqrt(max(likelihood.top - 1, 1))] * (likelihood.top - 1)
        self.usual = np.log(unit * np.array([_TIE_WIDTH] * likelihood.ties + graded))
        self.logs = self.usual.copy()
        self._last, self._size = np.zeros(len(self.logs)), 1.0

    @property
    def thresholds(self) -> Floats:
        return np.exp(self.logs).cumsum()

    def step(self, slopes: Floats, shares: Floats) -> float:
        """Take a scoring step, given (hypotheses, n, thresholds) slopes; return its length."""
        if not len(self.logs):
            return 0.0
        by_log = slopes[..., ::-1].cumsum(axis=-1)[..., ::-1] * np.exp(self.logs)
        information = np.tensordot(shares, by_log.mT @ by_log, 1) + np.eye(len(self.logs))
        slope = shares @ by_log.sum(axis=1) + self.logs - self.usual
        step = np.clip(np.linalg.solve(information, slope), -0.5, 0.5)
        # The sites lag behind the thresholds, which can make both swing.
        self._size *= 0.6 if step @ self._last < 0 else 1.0
        self._last = step = step * self._size
        self.logs -= step
        return float(np.abs(step).max())
