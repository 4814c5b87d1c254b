"""Fitting the logistic model: choose a basis, tune its prior, learn tastes, find the mode."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from scipy.linalg import block_diag

from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.tastes import default_spread
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.tastes import Tastes
from prefelicit.preference.adaptive_steps import AdaptiveSteps
from prefelicit.preference.choices import in_choices
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone.choice import (
    Signs,
    presumed,
    stated_signs,
)
from prefelicit.preference.named_steps import NamedSteps
from prefelicit.preference.personal import People
from prefelicit.preference.plan import Plan
from prefelicit.preference.ranges import Ranges
from prefelicit.preference.repeats import effective_weights
from prefelicit.preference.steps import Steps
from prefelicit.preference.user_batches import tastes_in_batches
from prefelicit.tables.encoding import Variable

_FIXED = 1e-6  # the variance of a taste that does not vary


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
    sample_rows = Plan.for_rows(len(data)).population_rows
    if user_codes is None:
        model, fit = _population(variables, data, n_users, settings, personal=False)
        margins, converged = fit.margins, fit.converged
        if counts is data.weights:
            return model, converged
    else:
        sample = data.sample(sample_rows or len(data))
        model, fit = _population(variables, sample, n_users, settings, personal=True)
        assert isinstance(fit, PersonalFit)
        converged = fit.converged
        batches = [fit.tastes] if sample is data else tastes_in_batches(model, data)
        del fit, sample
        margins = _add_users(model, batches, data, user_codes)
    likelihood = replace(data, weights=counts).likelihood()
    model.log_likelihood = -likelihood.evaluate(margins, model.thresholds).loss
    return model, converged


def _prepare(
    variables: list[Variable], data: EncodedPairs, n_users: int, settings: Settings
) -> tuple[EncodedPairs, Floats | None, Ints | None]:
    """Return the rows as the fit takes them, their weights as given, and each user's code.

    The codes are None unless personal tastes can be learned. The rows are sorted in place.
    """
    personal = n_users > 1 and np.inf != settings.C
    if not (personal or settings.adaptive or settings.monotonic or data.has_repeats()):
        return data, data.weights, None
    data = in_choices(data, overwrite=True)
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


def _population(
    variables: list[Variable], data: EncodedPairs, n_users: int, settings: Settings, personal: bool
) -> tuple[UtilityModel, PooledFit]:
    """Return the model, with every user still unknown, and its fit."""
    clusters = data.users if np.inf == settings.C else None
    data = data if personal else replace(data, users=None)
    steps, signs, overruled = _solved(variables, data, settings)
    monotone = steps.hold(signs) if signs else None
    band_basis, covariance, freedom = steps.uncertainty(clusters)
    if (tastes := steps.tastes) is None:
        directions, features = steps.taste_features()
        coef, readouts = steps.coef, [steps.fit.margins, features]
        spread, prior_mean = default_spread(len(directions)), np.zeros(len(directions))
    else:
        # A last taste is 1 for those who answer and 0 for strangers. It undoes the latter's refit.
        coef, margins = steps.refit_for_strangers(tastes)
        directions = np.vstack([steps.directions, steps.coef - coef])
        readouts = [margins, tastes.features.T, tastes.offsets - margins]
        spread, prior_mean = block_diag(tastes.spread, _FIXED), np.eye(len(directions))[-1]
    model = UtilityModel(
        basis=steps.basis,
        ranges=Ranges.fit(variables, data, readouts),
        monotone=monotone,
        coef=coef,
        band_basis=band_basis,
        covariance=covariance,
        freedom=freedom,
        thresholds=steps.fit.thresholds,
        ties=steps.fit.likelihood.ties,
        directions=directions,
        people=People.unknown(n_users, spread),
        prior_mean=prior_mean,
        personal=personal,
        log_likelihood=-steps.fit.terms.loss,
        overruled=overruled,
    )
    return model, steps.fit


def _solved(
    variables: list[Variable], data: EncodedPairs, settings: Settings
) -> tuple[Steps, Signs, list[int]]:
    """Return a free fit, the directions to hold, and the variables whose header is overruled."""
    signs = stated_signs(settings.monotonic or {}, variables)
    if not settings.adaptive:
        basis = FixedBasis(settings.basis, settings.dimension, variables, data, list(signs))
        return NamedSteps(variables, data, settings.C, basis, will_hold=bool(signs)), signs, []
    if settings.monotonic is not None:
        return AdaptiveSteps(variables, data, settings.C, held=signs, presumed=[]), signs, []
    steps = AdaptiveSteps(variables, data, settings.C, held=[], presumed=presumed(variables))
    return steps, *steps.evidence().choose()


def _add_users(
    model: UtilityModel, batches: Iterable[Tastes], data: EncodedPairs, user_codes: Ints
) -> Floats:
    """Give the model the named users' tastes, and return each row's margin under its user's."""
    assert data.users is not None
    prior, n_users = model.people.covariances[0], len(model.people.rows) - 1
    means = np.tile(model.prior_mean, (len(user_codes), 1))
    covariances, margins, start = np.tile(prior, (len(user_codes), 1, 1)), [], 0
    for tastes in batches:
        own = slice(start, start := start + tastes.users[-1] + 1)
        means[own, :-1], covariances[own, :-1, :-1] = tastes.posterior()
        margins.append(tastes.mean)
    named = np.flatnonzero(user_codes < n_users)
    if len(named) < len(user_codes):
        data = data.take(np.flatnonzero(np.isin(data.users, named)))
        data = replace(data, users=np.searchsorted(named, cast(Ints, data.users)))
    means, covariances = means[named], covariances[named]
    rows = np.zeros(n_users + 1, dtype=int)
    rows[user_codes[named]] = 1 + np.arange(len(named))
    model.people = People.without_rivals(
        rows,
        np.vstack([np.zeros(len(prior)), model.settled(means, covariances, data)]),
        np.concatenate([prior[None], covariances]),
    )
    return np.concatenate(margins)
