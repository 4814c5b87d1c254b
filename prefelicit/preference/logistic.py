"""Fitting the logistic model: choose a basis, tune its prior, learn tastes, find the mode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from prefelicit.bases.adaptive.search import choose_basis
from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.protocol import Basis
from prefelicit.bases.tastes import add_tastes, default_spread, taste_directions
from prefelicit.bases.tuning import ROUGH, Tuner
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.dense import inverse_and_log_det, with_prior
from prefelicit.core.learner import Learner
from prefelicit.core.links import BlurredLogit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.tastes import Tastes
from prefelicit.preference.dependence import discounted_weights, find_choices
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone import Monotone
from prefelicit.preference.personal import People
from prefelicit.preference.ranges import Ranges
from prefelicit.tables.encoding import Variable

# From this many rows on, a sample gives the starting point.
_WARM_START_ROWS = 20_000
_TASTE_SAMPLE_ROWS = 40_000
_HUGE_ROWS = 300_000
_SITE_SWEEPS = 3
_SINGLE_PRECISION_CONDITION = 1e4


@dataclass(frozen=True)
class Settings:
    basis: Any
    dimension: int | None
    C: float | None  # None learns the prior
    monotonic: Mapping[str, int]

    @property
    def adaptive(self) -> bool:
        return isinstance(self.basis, str) and self.basis == "auto"


def fit_logistic(
    variables: list[Variable], data: EncodedPairs, n_users: int, settings: Settings
) -> tuple[UtilityModel, bool]:
    """Return the model, and whether it converged. Users are numbered below `n_users`, or -1."""
    data, counts, user_codes = _prepare(variables, data, n_users, settings)
    clusters = data.users if np.inf == settings.C else None
    if user_codes is None:
        data = replace(data, users=None)
    monotone = None
    if any(settings.monotonic.values()):
        straight = isinstance(settings.basis, str) and settings.basis == "linear"
        monotone = Monotone.of(settings.monotonic, variables, data, straight)
    fit = _Fit(variables, data, settings, monotone)
    learner = fit.tuner.learner
    directions, features = taste_directions(fit.basis, variables, fit.design, fit.coef, data.counts)
    if user_codes is None:
        covariance, freedom = fit.uncertainty(clusters)
        people = People.unknown(n_users, default_spread(len(directions)))
        coef, fitted, readouts = fit.coef, learner.margins, [learner.margins, features]
    else:
        tastes = fit.personalise(directions, features)
        covariance, freedom = fit.uncertainty(clusters)
        people = _people(tastes, user_codes, n_users)
        coef, margins = fit.for_strangers(tastes)
        directions = np.vstack([directions, fit.coef - coef])
        fitted = learner.margins + tastes.personal
        readouts = [margins, features, learner.margins - margins]
    loss = learner.loss
    if user_codes is not None or counts is not data.weights:
        loss = replace(data, weights=counts).likelihood().evaluate(fitted, learner.thresholds).loss
    model = UtilityModel(
        basis=fit.basis,
        ranges=Ranges.fit(variables, data, readouts),
        monotone=monotone,
        coef=coef,
        covariance=covariance,
        freedom=freedom,
        thresholds=learner.thresholds,
        ties=learner.likelihood.ties,
        directions=directions,
        people=people,
        personal=user_codes is not None,
        log_likelihood=-loss,
    )
    return model, learner.converged


def _prepare(
    variables: list[Variable], data: EncodedPairs, n_users: int, settings: Settings
) -> tuple[EncodedPairs, Floats | None, Ints | None]:
    """Return the rows as the fit takes them, their weights as given, and each user's code.

    The codes are None unless personal tastes can be learned.
    """
    personal = n_users > 1 and np.inf != settings.C
    tuned = settings.C is None
    if not (personal or settings.adaptive or settings.monotonic or (tuned and data.has_repeats())):
        return data, data.weights, None
    data = data.canonical()
    choices = find_choices(data)
    user_codes = None
    if personal and data.users is not None:
        # Each choice by an unnamed user is a stranger's.
        users = np.where(data.users < 0, n_users + choices, data.users)
        if len(np.unique(users)) <= choices.max() or data.weights is not None:
            data, user_codes = replace(data, users=users, queries=choices).by_user()
            assert data.queries is not None
            choices = data.queries
    counts = data.weights
    if settings.C is None or user_codes is not None:
        data = replace(data, weights=discounted_weights(variables, data, choices))
    return data, counts, user_codes


class _Fit:
    """The population's fit, settled unless personal tastes are still to come."""

    def __init__(
        self,
        variables: list[Variable],
        data: EncodedPairs,
        settings: Settings,
        monotone: Monotone | None,
    ) -> None:
        self.data, self.C = data, settings.C
        self.basis: Basis
        apart = monotone.indices if monotone else []
        large = len(data) >= _WARM_START_ROWS
        dtype: type = np.float64
        if settings.adaptive:
            self.basis, self.coef, self.tuner = choose_basis(
                variables, data, apart, self.C is not None
            )
            if len(data) >= _HUGE_ROWS and np.inf != self.C:
                dtype = np.float32
        else:
            self.basis = FixedBasis(settings.basis, settings.dimension, variables, data, apart)
            self.coef = np.zeros(len(self.basis.terms()))
            sample = data.sample(min(len(data) // 8, _WARM_START_ROWS)) if large else data
            self.tuner = Tuner(Learner(sample.likelihood()))
            if large and self._warm_start(sample) and data.users is None and not monotone:
                dtype = np.float32
        learner = self.tuner.learner = Learner(data.likelihood(), self.tuner.learner.thresholds)
        self.design = data.design(self.basis.lift, len(self.coef), dtype)
        self.tol = 1e-10 if np.inf == self.C else 1e-8 * (len(data) if large else 1)
        if self.C is None and not settings.adaptive:
            self.coef, _ = self.tuner.tune(self.basis, self.design, self.coef, rounds=8)
        learner.limits = monotone.limits(self.basis.lift, data) if monotone else None
        if settings.adaptive and data.users is not None:
            learner.move(self.design.margins(self.coef))
        else:
            self.coef = learner.settle(self.design, self.precision(), self.coef, self.tol)

    def precision(self) -> Floats:
        if self.C is None:
            return 1 / self.tuner.variances(self.basis.priors())
        return np.full(len(self.coef), 1 / self.C)

    def personalise(self, directions: Floats, features: Floats) -> Tastes:
        """Refit with personal tastes. With many rows, some users first teach the spread."""
        data, learner = self.data, self.tuner.learner
        spread = None
        if large := len(data) > 2 * _TASTE_SAMPLE_ROWS:
            sample = data.sample(_TASTE_SAMPLE_ROWS)
            design = sample.design(self.basis.lift, len(self.coef))
            trial = Learner(sample.likelihood(), learner.thresholds)
            trial.move(design.margins(self.coef))
            tastes = add_tastes(trial, sample, design.margins(directions))
            trial.settle(design, self.precision(), self.coef, ROUGH)
            spread = tastes.spread
            del design
        tastes = add_tastes(learner, data, features, spread)
        # In nats; a large fit can stop where the loss for each row has long stopped changing.
        tol = max(0.01, min(2e-5 * len(data), 1e-9 * len(data) ** 2))
        # Sweeps over the sites alone are cheap beside a pass over the basis.
        for _ in range(_SITE_SWEEPS * large):
            learner.move(learner.margins)
        if self.C is None and len(data) < _HUGE_ROWS:
            self.coef, _ = self.tuner.tune(
                self.basis,
                self.design,
                self.coef,
                4 if len(data) < _WARM_START_ROWS else 1,
                5 * tol,
            )
        self.coef = learner.settle(self.design, self.precision(), self.coef, tol)
        return tastes

    def for_strangers(self, tastes: Tastes) -> tuple[Floats, Floats]:
        """Return the coefficients that best predict a user of unknown tastes, and their margins.

        They would equal the fit's own if tastes were really normal, and unrelated to the options
        that each user is offered. Real ones are neither.
        """
        learner = self.tuner.learner
        link = BlurredLogit(
            np.einsum("ni,ij,nj->n", tastes.features, tastes.spread, tastes.features)
        )
        blurred = Learner(learner.likelihood.take(slice(None), link), learner.thresholds)
        blurred.limits = learner.limits
        coef = blurred.settle(self.design, self.precision(), self.coef, max(100 * self.tol, 1e-6))
        learner.converged &= blurred.converged
        return coef, blurred.margins

    def uncertainty(self, clusters: Ints | None) -> tuple[Floats, Floats]:
        """Return the coefficients' covariance, and each one's degrees of freedom."""
        learner, precision = self.tuner.learner, self.precision()
        gram = learner.gram if len(self.data) < _HUGE_ROWS else learner.recent_gram
        covariance, _ = inverse_and_log_det(with_prior(gram(self.design), precision))
        freedom = np.clip(1 - precision * np.diagonal(covariance), 0, 1)
        if clusters is not None:
            covariance = _clustered(covariance, self.design, learner.slope, clusters)
        return covariance, freedom

    def _warm_start(self, sample: EncodedPairs) -> bool:
        """Start from a sample's fit; return whether the problem suits single precision."""
        design, learner = sample.design(self.basis.lift, len(self.coef)), self.tuner.learner
        share = sample.counts.sum() / self.data.counts.sum()
        # A sample may be separable where the whole is not, so it always gets some prior.
        precision = np.maximum(self.precision() * share, 1e-3)
        self.coef = learner.settle(design, precision, self.coef, ROUGH)
        values = np.linalg.eigvalsh(with_prior(design.recent_gram(learner.curvature), precision))
        return np.inf != self.C and values[-1] < _SINGLE_PRECISION_CONDITION * values[0]


def _people(tastes: Tastes, user_codes: Ints, n_users: int) -> People:
    """Return the named users' tastes, with one more that is 1 for them and 0 for strangers."""
    means, covariances = tastes.posterior()
    named = np.flatnonzero(user_codes < n_users)
    rows = np.zeros(n_users + 1, dtype=int)
    rows[user_codes[named]] = 1 + np.arange(len(named))
    width = len(tastes.spread) + 1
    people = People(
        rows, np.zeros((len(named) + 1, width)), np.zeros((len(named) + 1, width, width))
    )
    people.means[1:, :-1], people.means[1:, -1] = means[named], 1
    people.covariances[0, :-1, :-1], people.covariances[1:, :-1, :-1] = (
        tastes.spread,
        covariances[named],
    )
    people.covariances[:, -1, -1] = 1e-6
    return people


def _clustered(covariance: Floats, design: BlockDesign, slope: Floats, users: Ints) -> Floats:
    """Return the sandwich covariance, with each user's rows as one cluster."""
    rows = np.arange(len(users))
    clusters = np.unique(np.where(users < 0, -1 - rows, users), return_inverse=True)[1]
    count = clusters.max() + 1
    if count < 2:
        return covariance
    scores = design.project_groups(sparse.csc_array((slope, (clusters, rows))))
    small_sample = count / (count - 1) * (len(users) - 1) / max(len(users) - len(covariance), 1)
    return small_sample * covariance @ scores.T @ scores @ covariance
