"""Posteriors where levels are continuous and experts are biased: expectation propagation.

    score = round(middle + gain · (level - middle) + offset + spread · noise), kept within the scale
    level = author's level + a deviation that may be skewed and heavy-tailed

A Gaussian message is kept as its precision and its shift, which is precision × mean.
"""

import numpy as np
from scipy.special import ndtr

from prefelicit.core.arrays import Floats
from prefelicit.panel.estimates import Estimates, SmoothPredictor, blend
from prefelicit.panel.jury import Jury, blocks
from prefelicit.panel.laws import density, rounded_mean
from prefelicit.panel.population import DAMPING, WEIGHTS, Population, Spreads, Width, step_size
from prefelicit.panel.subjuries import offset_variances

# A project's deviation is a Gaussian mixture, in units of p: usual, far worse and far better.
_COMPONENT_MEANS = np.array([0.0, -2.0, 2.0])[:, None]
_COMPONENT_VARIANCES = np.array([1.0, 4.0, 4.0])[:, None]
_PSEUDO_PROJECTS = np.array([20.0, 0.5, 0.5])
# Huber's threshold: beyond this many standard deviations a score's influence is constant.
_HUBER = 3.0
_MESSAGE_DAMPING = 0.8
_LEAST_GAIN = 0.05
_UNBOUNDED = 1e6


class SmoothBeliefs:
    """Messages between scores, projects, authors and experts' offsets and gains."""

    def __init__(self, jury: Jury) -> None:
        self.jury = jury
        total, within = jury.rough_spreads()
        between = np.sqrt(max(total**2 - within**2, total**2 / 10))
        centre = jury.scores.mean()
        self.spreads = Spreads(jury.n_experts, np.sqrt(max(within**2 - 1 / 12, within**2 / 2)))
        self.offsets = Population(0.0, total, Width(0.4 * within))
        self.gains = Population(1.0, 0.1, Width(0.1, 0.7))
        self.offset_levels: Floats = np.zeros((2, jury.n_experts))
        self.middle = centre
        self._step_size = 1.0
        self.has_authors = jury.n_named_authors > 0
        self.authors = Population(centre, 3 * total, Width(0.6 * between))
        self.p = Width(0.8 * between, 0.7)
        self.mixture_weights = _PSEUDO_PROJECTS / _PSEUDO_PROJECTS.sum()
        self.log_score = -np.inf

        self._below = np.where(jury.scores < 0.5, -_UNBOUNDED, jury.scores - 0.5)
        self._above = np.where(jury.scores > jury.top - 0.5, _UNBOUNDED, jury.scores + 0.5)
        precision = np.full(len(jury.scores), within**-2)
        # Each score's site on level + offset, and its messages to the level, offset and gain.
        self._sites = np.array([precision, precision * jury.scores])
        self._to_level = self._sites.copy()
        self._to_offset = np.zeros_like(self._sites)
        self._to_gain = np.zeros_like(self._sites)
        self._gain_cavity = np.outer([1, 0], np.ones(len(precision)))
        self._to_author = np.zeros((2, jury.n_projects))
        self._level_cavity = np.empty_like(self._sites)
        self._offset_cavity = np.outer([0, self.offsets.width.value**2], np.ones(len(precision)))
        self._pass_through_authors(learn=False)

    def sweep(self, learn: bool = True) -> None:
        """Update every message once and, with `learn`, the spreads and the priors."""
        self._step_size = step_size(learn)
        self._pass_through_gains(learn)
        self._pass_through_experts(learn)
        self._match_scores(learn)
        self._pass_through_authors(learn)

    def progress(self) -> Floats:
        """Return the means and variances that the convergence test watches."""
        return self.levels + np.array([[self.offset_levels[0].mean()], [0]])

    def estimates(self) -> Estimates:
        """Report a level as the score to expect from an expert drawn from the panel."""
        offset, noise = self._new_expert()
        deviation, scatter = self._deviation()
        projects, authors = self.levels.copy(), self._author_levels()
        offsets = self.offset_levels - np.array([[offset], [0]])
        author_variance = self.authors.width.value**2 if self.has_authors else 1e-6 * scatter
        offset_variance = self.offsets.width.value**2
        gain, gain_variance = self.gain_levels
        precision = self._sites[0] * gain[self.jury.expert] ** 2
        weight, shift = self._from_scores
        pulls = (shift - weight * self.levels[0]) / np.maximum(weight, 1e-300)
        priors = offset_variance, scatter, author_variance
        extra = offset_variances(self.jury, precision, pulls, *priors)
        projects[1] += extra[0]
        authors[1] += extra[1]
        offsets[1] = extra[2]
        return Estimates(
            projects=self._on_scale(projects, offset, noise),
            authors=self._on_scale(authors, offset + deviation, noise + scatter),
            # Divide the spread by the gain: compressing the scale adds no precision.
            log_spreads=np.array(
                [
                    self.spreads.mean - np.log(gain),
                    self.spreads.variance + np.log1p(gain_variance / gain**2),
                ]
            ),
            offsets=offsets,
        )

    def predictor(self) -> SmoothPredictor:
        anyone = [[self.authors.centre], [self.authors.width.value**2 * self.has_authors]]
        authors = np.hstack([self._author_levels(), anyone])
        noise = np.exp(2 * self.spreads.mean + self.spreads.variance)
        experts = self.offset_levels + np.outer([0, 1], noise)
        return SmoothPredictor(
            np.hstack([self.levels, authors + self._deviation()[:, None]]),
            np.column_stack([experts, self._new_expert()]),
            np.append(self.gain_levels[0], 1),
            float(self.middle),
            self.jury.top,
        )

    def _match_scores(self, learn: bool) -> None:
        """Replace each score's likelihood by the Gaussian that gives the same moments."""
        jury, noise = self.jury, self.spreads.nodes() ** 2
        log_evidence = np.empty((len(WEIGHTS), len(jury.scores)))
        for rows in blocks(len(jury.scores), 4096):
            mean, variance = self._gained_level(rows) + self._offset_cavity[:, rows]
            scale = 1 / np.sqrt(variance + noise.take(jury.expert[rows], axis=1))
            low, high = (self._below[rows] - mean) * scale, (self._above[rows] - mean) * scale
            excess = np.maximum(low - _HUBER, 0) + np.minimum(high + _HUBER, 0)
            low, high = (low - excess).clip(min=-9), (high - excess).clip(max=9)
            evidence, excess = ndtr(high) - ndtr(low), np.abs(excess)
            log_evidence[:, rows] = np.log(evidence) - _HUBER * excess
            at_low, at_high = density(low) / evidence, density(high) / evidence
            slopes = scale * (at_low - at_high)
            curvatures = slopes**2 - scale**2 * (low * at_low - high * at_high)
            slope = WEIGHTS @ slopes
            curvature = WEIGHTS @ (curvatures / (1 + excess / _HUBER) - (slopes - slope) ** 2)
            site = _site(mean, variance, slope, curvature)
            self._sites[:, rows] += (
                _MESSAGE_DAMPING * self._step_size * (site - self._sites[:, rows])
            )
            self._pass_to_level_and_gain(rows, slope, curvature)
        self.log_score = float(-np.log(WEIGHTS @ np.exp(-log_evidence.clip(min=-300))).sum())
        self.spreads.learn(log_evidence, jury, learn)

    def _gained_level(self, rows: slice) -> Floats:
        """Return the mean and variance of middle + gain · (level - middle), for each score."""
        (level, variance), (gain, gain_var) = (
            self._level_cavity[:, rows],
            self._gain_cavity[:, rows],
        )
        level = level - self.middle
        return np.array(
            [self.middle + gain * level, gain**2 * variance + gain_var * (level**2 + variance)]
        )

    def _pass_to_level_and_gain(self, rows: slice, slope: Floats, curvature: Floats) -> None:
        (level, variance), (gain, gain_var) = (
            self._level_cavity[:, rows],
            self._gain_cavity[:, rows],
        )
        level = level - self.middle
        rest = np.array([self.middle * (1 - gain), gain_var * (level**2 + variance)])
        message = _subtract(self._sites[:, rows], rest + self._offset_cavity[:, rows])
        self._to_level[:, rows] = message * [gain**2, gain]
        # The gain affects the score's mean and, through the level's variance, its variance.
        information = np.maximum(curvature, 0) * level**2 + 2 * (curvature * gain * variance) ** 2
        rise = slope * level + (slope**2 - curvature) * gain * variance
        site = np.array([information, rise + information * gain]) * (1 + information * gain_var)
        self._to_gain[:, rows] += DAMPING * self._step_size * (site - self._to_gain[:, rows])

    def _pass_through_experts(self, learn: bool) -> None:
        jury = self.jury
        for rows in blocks(len(jury.scores)):
            project = jury.project[rows]
            others = self._from_scores.take(project, axis=1) - self._to_level[:, rows]
            prior = self._from_author.take(project, axis=1)
            self._level_cavity[:, rows] = self._level_given(others, prior)
            self._to_offset[:, rows] = _subtract(self._sites[:, rows], self._gained_level(rows))
        self.offset_levels = self._pool(self.offsets, self._to_offset, self._offset_cavity, learn)

    def _pass_through_gains(self, learn: bool) -> None:
        self.gain_levels = self._pool(self.gains, self._to_gain, self._gain_cavity, learn)
        # Gains and levels are identified only up to a common factor, so fix the mean gain at 1.
        excess = self.gain_levels[0].mean() - 1
        for gains in (self.gain_levels[0], self._gain_cavity[0]):
            np.maximum(gains - excess, _LEAST_GAIN, out=gains)

    def _pool(self, prior: Population, messages: Floats, cavity: Floats, learn: bool) -> Floats:
        """Return each expert's posterior offset or gain, and fill in each score's `cavity`."""
        incoming = self.jury.by_expert(messages)
        if learn:
            prior.learn(*incoming)
        mean, variance = prior.posterior(*incoming)
        beliefs = np.array([1 / variance, mean / variance])
        for rows in blocks(len(self.jury.scores)):
            belief = beliefs.take(self.jury.expert[rows], axis=1)
            cavity[:, rows] = _moments(belief - messages[:, rows])
        return np.array([mean, variance])

    def _pass_through_authors(self, learn: bool) -> None:
        self._from_scores = self.jury.by_project(self._to_level)
        author = self._author_cavity()
        shares, slopes, curvatures = self._responsibilities(self._from_scores, author)
        slope = (shares * slopes).sum(axis=0)
        curvature = slope**2 - (shares * (slopes**2 - curvatures)).sum(axis=0)
        site = _site(author[0], author[1], slope, curvature)
        self._to_author += _MESSAGE_DAMPING * self._step_size * (site - self._to_author)
        if learn:
            self._learn_authors()
        self._from_author = self._author_cavity()
        if learn:
            self._learn_mixture()
        self.levels = self._level_given(self._from_scores, self._from_author)

    def _responsibilities(self, incoming: Floats, author: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each component's probability, and its log evidence's slope and curvature."""
        precision, shift = incoming
        means, variances = self._component_priors(author)
        shrink = 1 / (1 + precision * variances)
        slopes = (shift - precision * means) * shrink
        exponent = 0.5 * (shift * (means + variances * slopes) + means * slopes)
        shares = self.mixture_weights[:, None] * np.sqrt(shrink)
        shares *= np.exp(exponent - exponent.max(axis=0))
        return shares / shares.sum(axis=0), slopes, precision * shrink

    def _component_priors(self, author: Floats) -> tuple[Floats, Floats]:
        p = self.p.value
        return author[0] + p * _COMPONENT_MEANS, author[1] + p**2 * _COMPONENT_VARIANCES

    def _level_given(self, incoming: Floats, author: Floats) -> Floats:
        """Return the mean and variance of levels, given messages from scores and the author."""
        shares, slopes, _ = self._responsibilities(incoming, author)
        means, variances = self._component_priors(author)
        means += variances * slopes
        mean = (shares * means).sum(axis=0)
        variances /= 1 + incoming[0] * variances
        return np.array([mean, (shares * (variances + (means - mean) ** 2)).sum(axis=0)])

    def _learn_mixture(self) -> None:
        shares, slopes, curvatures = self._responsibilities(self._from_scores, self._from_author)
        means, variances = self._component_priors(np.zeros(2))
        in_log_p = variances * (slopes**2 - curvatures) + means * slopes
        self.p.step((shares * in_log_p).sum(), 2 * (shares * (variances * curvatures) ** 2).sum())
        counts = shares.sum(axis=1) + _PSEUDO_PROJECTS
        self.mixture_weights = counts / counts.sum()

    def _learn_authors(self) -> None:
        if self.has_authors:
            self.authors.learn(*self.jury.by_author(self._to_author))
        else:
            precision, shift = self._to_author.sum(axis=1)
            self.authors.centre = shift / precision

    def _author_levels(self) -> Floats:
        if not self.has_authors:
            return np.empty((2, 0))
        mean, variance = self.authors.posterior(*self.jury.by_author(self._to_author))
        borrowed = variance / self.authors.width.value**2
        variance += borrowed**2 * self.authors.centre_variance
        return np.array([mean, variance])[:, : self.jury.n_named_authors]

    def _author_cavity(self) -> Floats:
        """Return the cavity of each project's author: the posterior without that project."""
        if self.has_authors:
            incoming = self.jury.by_author(self._to_author).take(self.jury.author, axis=1)
            return np.array(self.authors.posterior(*(incoming - self._to_author)))
        vague = np.array([1, self.jury.scores.mean()]) * (0.1 / self.p.value) ** 2
        return _moments((self._to_author.sum(axis=1) + vague)[:, None] - self._to_author)

    def _deviation(self) -> Floats:
        """Return the mean and variance of a new project's distance from its author's level."""
        components = np.stack(self._component_priors(np.zeros(2)), axis=1)
        return blend(list(components), self.mixture_weights)[:, 0]

    def _new_expert(self) -> Floats:
        """Return the mean and variance of what an expert drawn from the panel adds to a level."""
        offset, variance = self.offset_levels
        noise = np.exp(2 * self.spreads.mean).mean()
        return np.array([offset.mean(), noise + offset.var() + variance.mean()])

    def _on_scale(self, levels: Floats, offset: float, noise: float) -> Floats:
        nodes, weights = np.polynomial.hermite_e.hermegauss(7)
        points = levels[0] + offset + nodes[:, None] * np.sqrt(levels[1])
        scores = rounded_mean(points, np.sqrt(noise), self.jury.top)
        mean = rounded_mean(levels[0] + offset, np.sqrt(noise + levels[1]), self.jury.top)
        return np.array([mean, weights @ (scores - mean) ** 2 / weights.sum()])


def _moments(message: Floats) -> Floats:
    return np.array([message[1] / message[0], 1 / message[0]])


def _subtract(message: Floats, term: Floats) -> Floats:
    """Turn a message about a sum into one about a summand, given the other's mean and variance."""
    precision, shift = message
    return np.array([precision, shift - precision * term[0]]) / (1 + precision * term[1])


def _site(mean: Floats, variance: Floats, slope: Floats, curvature: Floats) -> Floats:
    """Return the message that gives a cavity the moments which its log evidence implies.

    `slope` and `curvature` are that log's first derivative, and minus its second, in the
    cavity's mean. It is clipped so that an outlier's site keeps a positive precision.
    """
    curvature = np.clip(curvature, 1e-6 / variance, 0.999 / variance)
    return np.array([curvature, slope + curvature * mean]) / (1 - curvature * variance)
