"""Fitting the logistic model: choose a basis, tune its prior, learn tastes, find the mode."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.search import (
    ADMIT_FREEDOM,
    KEEP_FREEDOM,
    UNSHRUNK_FREEDOM,
    BasisSearch,
)
from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.protocol import Basis
from prefelicit.bases.tastes import default_spread, taste_directions, with_tastes
from prefelicit.bases.tuning import ROUGH, Tuner
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.fits import PooledFit
from prefelicit.core.limits import breaks
from prefelicit.core.linalg import with_prior
from prefelicit.core.newton import joint_hessian
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.sandwich import cluster_scores, sandwich
from prefelicit.core.tastes import Tastes
from prefelicit.preference.bands import widened
from prefelicit.preference.choices import in_choices
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone.choice import (
    DirectionEvidence,
    FreeFit,
    Signs,
    splitter_for,
    stated_signs,
)
from prefelicit.preference.monotone.curves import Monotone
from prefelicit.preference.personal import People
from prefelicit.preference.plan import Plan
from prefelicit.preference.ranges import Ranges
from prefelicit.preference.repeats import effective_weights
from prefelicit.preference.strangers import stranger_likelihood
from prefelicit.tables.encoding import Variable

_SITE_SWEEPS = 3
_SINGLE_PRECISION_CONDITION = 1e4


@dataclass(frozen=True)
class Settings:
    basis: Any
    dimension: int | None
    C: float | None  # None learns the prior
    monotonic: Mapping[str, int] | None  # None chooses the directions of the adaptive basis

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
    signs, overruled = stated_signs(settings.monotonic or {}, variables), list[int]()
    steps = _Steps(variables, data, settings, list(signs))
    if settings.monotonic is None and isinstance(basis := steps.basis, AdaptiveBasis):
        signs, overruled = steps.evidence(basis).choose()
    monotone = steps.hold(signs) if signs else None
    band_basis, covariance, freedom = steps.uncertainty(clusters)
    if user_codes is None or (tastes := steps.tastes) is None:
        directions, features = steps.taste_directions()
        people = People.unknown(n_users, default_spread(len(directions)))
        coef, fitted = steps.coef, steps.fit.margins
        readouts, prior_mean = [fitted, features], np.zeros(len(directions))
    else:
        directions, features = steps.directions, tastes.features.T
        people = _people(tastes, user_codes, n_users)
        coef, margins = steps.refit_for_strangers(tastes)
        directions = np.vstack([directions, steps.coef - coef])
        prior_mean = np.eye(len(directions))[-1]
        fitted, readouts = tastes.mean, [margins, features, tastes.offsets - margins]
    fit = steps.fit
    loss = fit.terms.loss
    if user_codes is not None or counts is not data.weights:
        loss = replace(data, weights=counts).likelihood().evaluate(fitted, fit.thresholds).loss
    model = UtilityModel(
        basis=steps.basis,
        ranges=Ranges.fit(variables, data, readouts),
        monotone=monotone,
        coef=coef,
        band_basis=band_basis,
        covariance=covariance,
        freedom=freedom,
        thresholds=fit.thresholds,
        ties=fit.likelihood.ties,
        directions=directions,
        people=people,
        prior_mean=prior_mean,
        personal=user_codes is not None,
        log_likelihood=-loss,
        overruled=overruled,
    )
    if user_codes is not None and monotone is not None:
        _settle(model, data, np.flatnonzero(user_codes < n_users))
    return model, fit.converged


def _prepare(
    variables: list[Variable], data: EncodedPairs, n_users: int, settings: Settings
) -> tuple[EncodedPairs, Floats | None, Ints | None]:
    """Return the rows as the fit takes them, their weights as given, and each user's code.

    The codes are None unless personal tastes can be learned.
    """
    personal = n_users > 1 and np.inf != settings.C
    if not (personal or settings.adaptive or settings.monotonic or data.has_repeats()):
        return data, data.weights, None
    data = in_choices(data)
    user_codes = None
    if personal and data.users is not None:
        # Each answer without a user counts as given by a different person.
        answers = data.answer_codes
        users = np.where(data.users < 0, n_users + answers, data.users)
        if len(np.unique(users)) <= answers[-1] or data.weights is not None:
            data, user_codes = replace(data, users=users).by_user()
    counts = data.weights
    if settings.C is None or user_codes is not None:
        data = replace(data, weights=effective_weights(variables, data))
    return data, counts, user_codes


class _Steps:
    """The steps of one fit. Construction solves it, with no direction held yet."""

    basis: Basis
    coef: Floats

    def __init__(
        self, variables: list[Variable], data: EncodedPairs, settings: Settings, held: list[int]
    ) -> None:
        self.variables, self.data, self.C = variables, data, settings.C
        self.plan = plan = Plan.for_rows(len(data))
        self.tol = 1e-10 if np.inf == self.C else plan.tol
        if settings.adaptive:
            self._search = BasisSearch(variables, data, plan.search_stages, held)
            self._search.run(self._least_freedom())
            self._solve_searched()
            return
        self.basis = FixedBasis(settings.basis, settings.dimension, variables, data, held)
        self.coef, self.tuner = np.zeros(len(self.basis.terms())), Tuner()
        thresholds, single_precision = None, False
        if plan.warm_start_rows:
            thresholds, is_well_conditioned = self._warm_start()
            single_precision = is_well_conditioned and data.users is None and not held
        self._solve(thresholds, single_precision, is_tuned=False)

    def _solve(self, thresholds: Floats | None, single_precision: bool, is_tuned: bool) -> None:
        data = self.data
        dtype = np.float32 if single_precision and np.inf != self.C else np.float64
        self.design = data.design(self.basis.lift, len(self.coef), dtype)
        self.fit = PooledFit(data.likelihood(), thresholds)
        if self.C is None and not is_tuned:
            self.coef, _ = self.tuner.tune(self.fit, self.basis, self.design, self.coef, rounds=8)
        if is_tuned and data.users is not None:
            self.fit.move_to(self.design.margins(self.coef))
        else:
            self.coef = self.fit.solve(self.design, self.precision(), self.coef, self.tol)
        self.tastes = None if data.users is None else self._personalise()

    def precision(self) -> Floats:
        if self.C is None:
            return 1 / self.tuner.variances(self.basis.priors())
        return np.full(len(self.coef), 1 / self.C)

    def taste_directions(self) -> tuple[Floats, Floats]:
        return taste_directions(
            self.basis, self.variables, self.design, self.coef, self.data.counts
        )

    def evidence(self, basis: AdaptiveBasis) -> DirectionEvidence:
        size, fit = len(self.coef), self.fit
        hessian = joint_hessian(self.design, fit.terms, self.precision(), exact=False)
        spread, margins = np.zeros((size, size)), fit.margins
        if self.tastes is not None:
            spread = self.directions.T @ self.tastes.spread @ self.directions
        loss = fit.likelihood.evaluate(margins, fit.thresholds).loss
        free = FreeFit(basis, self.coef, self.data)
        return DirectionEvidence(free, basis, hessian.inverse()[:size, :size], spread, loss)

    def hold(self, signs: Signs) -> Monotone:
        """Refit within the limits that some directions set."""
        if isinstance(self.basis, AdaptiveBasis) and self.basis.unbounded(signs):
            self._search.hold(signs, self._least_freedom())
            self._solve_searched()
        free = FreeFit(self.basis, self.coef, self.data)
        monotone = free.monotone(signs)
        splitter = splitter_for(self.basis, monotone)
        self.fit.limits = np.vstack(free.limits(splitter, monotone, free.options))
        if breaks(self.fit.limits, self.coef):
            tol = self.tol if self.tastes is None else self.plan.personal_tol
            self.coef = self.fit.solve(self.design, self.precision(), self.coef, tol)
        return monotone

    def _personalise(self) -> Tastes:
        """Refit with personal tastes."""
        plan = self.plan
        self.directions, features = self.taste_directions()
        spread = self._spread_from_sample(self.directions) if plan.spread_rows else None
        self.fit = fit = with_tastes(self.fit, self.data, features, spread)
        if plan.spread_rows:
            fit.refit_sites(_SITE_SWEEPS)
        if self.C is None and plan.retuning_rounds:
            self.coef, _ = self.tuner.tune(
                fit, self.basis, self.design, self.coef, plan.retuning_rounds, 5 * plan.personal_tol
            )
        self.coef = fit.solve(self.design, self.precision(), self.coef, plan.personal_tol)
        return fit.tastes

    def refit_for_strangers(self, tastes: Tastes) -> tuple[Floats, Floats]:
        # Simulated probabilities of choices are too rough for a tight tolerance.
        tol = max(100 * self.tol, 1e-6) if self.data.choices is None else self.plan.personal_tol
        fit = PooledFit(
            stranger_likelihood(self.data, tastes, self.fit.thresholds), self.fit.thresholds
        )
        fit.limits = self.fit.limits
        coef = fit.solve(self.design, self.precision(), self.coef, tol)
        self.fit.converged &= fit.converged
        return coef, fit.margins

    def uncertainty(self, users: Ints | None) -> tuple[Basis, Floats, Floats]:
        """Return the bands' basis and covariance, clustered by any `users`, and the freedom."""
        terms, precision, size = self.fit.terms, self.precision(), len(self.coef)
        inverse = joint_hessian(self.design, terms, precision, self.plan.exact_covariance).inverse()
        freedom = np.clip(1 - precision * np.diagonal(inverse)[:size], 0, 1)
        if users is not None:
            # An answer without a user is a cluster of its own.
            named = np.where(users < 0, -1 - self.data.answer_codes, users)
            clusters = np.unique(named, return_inverse=True)[1]
            if clusters.any():
                inverse = sandwich(cluster_scores(self.design, terms, precision, clusters), inverse)
        basis, covariance = self.basis, inverse[:size, :size].copy()
        if isinstance(basis, AdaptiveBasis) and self.C is None:
            basis, covariance = widened(basis, self.coef, precision, self.data, self.fit)
        if self.tastes is not None:
            covariance[:size, :size] += self.tastes.scale_error() ** 2 * np.outer(
                self.coef, self.coef
            )
        return basis, covariance, freedom

    def _least_freedom(self) -> float:
        if self.C is not None:
            return UNSHRUNK_FREEDOM
        return ADMIT_FREEDOM if self.plan.lean_basis else KEEP_FREEDOM

    def _solve_searched(self) -> None:
        """Solve on every row, from where the search ended."""
        search = self._search
        self.basis, self.coef, self.tuner = search.basis, search.coef, search.tuner
        self._solve(search.fit.thresholds, self.plan.single_precision, is_tuned=True)

    def _warm_start(self) -> tuple[Floats, bool]:
        """Start from a sample's fit; return its thresholds, and whether it is well conditioned."""
        sample = self.data.sample(self.plan.warm_start_rows)
        design, fit = sample.design(self.basis.lift, len(self.coef)), PooledFit(sample.likelihood())
        share = sample.counts.sum() / self.data.counts.sum()
        # A sample may be separable where the whole is not, so it always gets some prior.
        precision = np.maximum(self.precision() * share, 1e-3)
        self.coef = fit.solve(design, precision, self.coef, ROUGH)
        values = np.linalg.eigvalsh(with_prior(design.recent_gram(fit.terms), precision))
        return fit.thresholds, values[-1] < _SINGLE_PRECISION_CONDITION * values[0]

    def _spread_from_sample(self, directions: Floats) -> Floats:
        sample = self.data.sample(self.plan.spread_rows)
        design = sample.design(self.basis.lift, len(self.coef))
        pooled = PooledFit(sample.likelihood(), self.fit.thresholds)
        pooled.move_to(design.margins(self.coef))
        personal = with_tastes(pooled, sample, design.margins(directions))
        personal.solve(design, self.precision(), self.coef, ROUGH)
        return personal.tastes.spread


def _settle(model: UtilityModel, data: EncodedPairs, named: Ints) -> None:
    """Move the tastes of the named users, whose rows in `people` follow the prior's."""
    assert data.users is not None
    answers = data.take(rows := np.flatnonzero(np.isin(data.users, named)))
    answers = replace(answers, users=np.searchsorted(named, data.users[rows]))
    people = model.people
    people.means[1:] = model.settled(people.means[1:], people.covariances[1:], answers)


def _people(tastes: Tastes, user_codes: Ints, n_users: int) -> People:
    """Return the named users' tastes.

    A last taste is 1 for them and 0 for strangers. Its direction undoes the refit for strangers.
    """
    means, covariances = tastes.posterior()
    named = np.flatnonzero(user_codes < n_users)
    rows = np.zeros(n_users + 1, dtype=int)
    rows[user_codes[named]] = 1 + np.arange(len(named))
    width = len(tastes.spread) + 1
    people = People.without_rivals(
        rows, np.zeros((len(named) + 1, width)), np.zeros((len(named) + 1, width, width))
    )
    people.means[1:, :-1], people.means[1:, -1] = means[named], 1
    people.covariances[0, :-1, :-1], people.covariances[1:, :-1, :-1] = (
        tastes.spread,
        covariances[named],
    )
    people.covariances[:, -1, -1] = 1e-6
    return people
