"""A fit in progress, which lasts while the basis and its prior change around it."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.choice_sites import ChoiceSites
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.graded_sites import GradedSites
from prefelicit.core.likelihood import Terms
from prefelicit.core.newton import Objective, Point, find_mode, newton_step
from prefelicit.core.propagation import Sites, Thresholds, propagate
from prefelicit.core.tastes import Tastes

_MAX_SWEEPS = 300


class PooledFit:
    """One utility for everyone. `terms` is the loss's quadratic model around `margins`."""

    margins: Floats
    terms: Terms

    def __init__(
        self, likelihood: GradedLikelihood | ChoiceLikelihood, thresholds: Floats | None = None
    ) -> None:
        self.likelihood = likelihood
        self.thresholds = likelihood.initial_thresholds() if thresholds is None else thresholds
        self.limits: Floats | None = None  # the coefficients keep limits @ coef >= 0
        self.converged = True

    def solve(self, design: BlockDesign, precision: Floats, coef: Floats, tol: float) -> Floats:
        """Return the posterior mode, starting at `coef`, to within about `tol` nats."""
        objective = Objective(design, self.likelihood, precision, self.limits)
        mode = find_mode(objective, coef, self.thresholds, tol=tol)
        self.adopt(mode)
        self.converged = mode.converged
        return mode.coef

    def move_to(self, margins: Floats) -> None:
        """Rebuild the quadratic model around other margins."""
        self.margins, self.terms = margins, self.likelihood.evaluate(margins, self.thresholds)

    def adopt(self, point: Point) -> None:
        self.margins, self.thresholds, self.terms = point.margins, point.thresholds, point.terms


class PersonalFit(PooledFit):
    """The population's utility, with every user's tastes integrated out.

    Under the sites of expectation propagation the loss is quadratic in the population's margins.
    So between sweeps, one Newton step updates the coefficients, and one more the spread of tastes.

    Parameters
    ----------
    pooled : a solved fit, whose quadratic model gives the first sites.
    features, users, spread : as for `Tastes`.
    """

    def __init__(self, pooled: PooledFit, features: Floats, users: Ints, spread: Floats) -> None:
        super().__init__(pooled.likelihood, pooled.thresholds)
        sites = sites_for(pooled.likelihood)
        sites.start_from(pooled.terms, pooled.margins)
        self.tastes = Tastes(sites, pooled.margins, features, users, spread)
        self.margins, self.terms = pooled.margins, self.tastes.terms()

    def solve(self, design: BlockDesign, precision: Floats, coef: Floats, tol: float) -> Floats:
        tastes, thresholds = self.tastes, Thresholds(self.thresholds)
        tastes.move_to(design.margins(coef))

        def revise(sweep: int) -> bool:
            nonlocal coef
            if not sweep:
                return False
            step = newton_step(design, tastes.terms(), precision, coef, self.limits)
            coef = coef + step.coef
            tastes.move_to(tastes.offsets + step.margins)
            return abs(step.decrement) + tastes.learn_spread() < tol

        # The coefficients keep moving while the sites do, so only `revise` judges convergence.
        self.converged = propagate(tastes, thresholds, revise, tol=np.inf, max_sweeps=_MAX_SWEEPS)
        self.margins, self.thresholds = tastes.offsets, thresholds.values
        self.terms = tastes.terms()
        return coef

    def move_to(self, margins: Floats) -> None:
        self.tastes.move_to(margins)
        self.margins, self.terms = margins, self.tastes.terms()

    def refit_sites(self, sweeps: int) -> None:
        """Sweep the sites alone, which is cheap beside a pass over a large basis."""
        thresholds = Thresholds(self.thresholds)
        propagate(self.tastes, thresholds, tol=0, max_sweeps=sweeps)
        self.thresholds, self.terms = thresholds.values, self.tastes.terms()


def sites_for(likelihood: GradedLikelihood | ChoiceLikelihood) -> Sites:
    if isinstance(likelihood, ChoiceLikelihood):
        return ChoiceSites(likelihood)
    return GradedSites(likelihood)
