"""The steps that follow the first solve of a logistic fit, whatever its basis."""

import numpy as np

from prefelicit.bases.protocol import Basis
from prefelicit.bases.tastes import taste_directions
from prefelicit.bases.tuning import Tuner
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.limits import breaks
from prefelicit.core.newton import joint_hessian
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.sandwich import cluster_scores, sandwich
from prefelicit.core.tastes import Tastes
from prefelicit.preference.monotone.choice import FreeFit, Signs, splitter_for
from prefelicit.preference.monotone.curves import Monotone
from prefelicit.preference.plan import Plan
from prefelicit.preference.strangers import stranger_likelihood
from prefelicit.tables.encoding import Variable


class Steps:
    """One fit. A subclass's constructor solves it, with no direction held yet."""

    basis: Basis
    coef: Floats
    tuner: Tuner
    design: BlockDesign
    fit: PooledFit
    directions: Floats  # of taste, once there are `tastes`

    def __init__(self, variables: list[Variable], data: EncodedPairs, C: float | None) -> None:
        """`C` is the variance of every coefficient. None learns the prior."""
        self.variables, self.data, self.C = variables, data, C
        self.plan = Plan.for_rows(len(data))
        self.tol = 1e-10 if np.inf == C else self.plan.tol

    @property
    def tastes(self) -> Tastes | None:
        return self.fit.tastes if isinstance(self.fit, PersonalFit) else None

    def precision(self) -> Floats:
        if self.C is None:
            return 1 / self.tuner.variances(self.basis.priors())
        return np.full(len(self.coef), 1 / self.C)

    def solve(self) -> None:
        tol = self.tol if self.tastes is None else self.plan.personal_tol
        self.coef = self.fit.solve(self.design, self.precision(), self.coef, tol)

    def taste_features(self) -> tuple[Floats, Floats]:
        """Return the (d, k) directions of taste, and their (d, n) margins."""
        directions = taste_directions(
            self.basis, self.variables, self.design, self.coef, self.data.counts
        )
        dtype = np.float32 if self.plan.single_precision else np.float64
        return directions, self.design.margins(directions, dtype)

    def hold(self, signs: Signs) -> Monotone:
        """Refit within the limits that some directions set."""
        free = FreeFit(self.basis, self.coef, self.data)
        monotone = free.monotone(signs)
        splitter = splitter_for(self.basis, monotone)
        self.fit.limits = np.vstack(free.limits(splitter, monotone, free.options))
        if breaks(self.fit.limits, self.coef):
            self.solve()
        return monotone

    def refit_for_strangers(self, tastes: Tastes) -> tuple[Floats, Floats]:
        # Simulated probabilities of choices are too rough for a tight tolerance.
        tol = max(self.tol, 1e-6) if self.data.choices is None else 4 * self.plan.personal_tol
        thresholds = self.fit.thresholds
        fit = PooledFit(stranger_likelihood(self.data, tastes, thresholds), thresholds)
        fit.limits = self.fit.limits
        coef = fit.solve(self.design, self.precision(), self.coef, tol)
        self.fit.converged &= fit.converged
        return coef, fit.margins

    def uncertainty(self, users: Ints | None) -> tuple[Basis, Floats, Floats]:
        """Return the bands' basis and covariance, clustered by any `users`, and the freedom."""
        basis, covariance, freedom = self._posterior(users)
        if self.tastes is not None:
            error, size = self.tastes.scale_error() * self.coef, len(self.coef)
            covariance[:size, :size] += np.outer(error, error)
        return basis, covariance, freedom

    def _posterior(self, users: Ints | None) -> tuple[Basis, Floats, Floats]:
        terms, size = self.fit.terms, len(self.coef)
        inverse, freedom = self._inverse_hessian(self.plan.exact_covariance)
        if users is not None:
            # An answer without a user is a cluster of its own.
            named = np.where(users < 0, -1 - self.data.answer_codes, users)
            clusters = np.unique(named, return_inverse=True)[1]
            if clusters.any():
                scores = cluster_scores(self.design, terms, self.precision(), clusters)
                inverse = sandwich(scores, inverse)
        return self.basis, inverse[:size, :size].copy(), freedom

    def _inverse_hessian(self, exact: bool) -> tuple[Floats, Floats]:
        """Return it, with the thresholds last, and each coefficient's degrees of freedom."""
        precision = self.precision()
        inverse = joint_hessian(self.design, self.fit.terms, precision, exact).inverse()
        return inverse, np.clip(1 - precision * np.diagonal(inverse)[: len(precision)], 0, 1)
