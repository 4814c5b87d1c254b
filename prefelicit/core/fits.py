"""A fit in progress, which lasts while the basis and its prior change around it."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.choice_sites import ChoiceSites
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.graded_sites import GradedSites
from prefelicit.core.likelihood import Terms
from prefelicit.core.newton import Design, NewtonStep, Objective, Point, find_mode, newton_step
from prefelicit.core.propagation import Sites, Thresholds, propagate
from prefelicit.core.tastes import Tastes

_MAX_SWEEPS, _SITE_SWEEPS = 300, 2
_NATS_A_GROWTH = 10.0  # a step's own promise misses most of what the slowest mode has to gain
_DAMPING = 0.9
_OVERSHOOT = 1.5
_MOMENTUM, _FASTEST_GROWTH = 0.8, 0.15
_TRUSTED_MOVE = 4.0  # logits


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

    def solve(self, design: Design, precision: Floats, coef: Floats, tol: float) -> Floats:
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
    earlier : a fit whose own sites, or else whose quadratic model, give the first sites.
    features, users, spread : as for `Tastes`.
    """

    def __init__(self, earlier: PooledFit, features: Floats, users: Ints, spread: Floats) -> None:
        super().__init__(earlier.likelihood, earlier.thresholds)
        if isinstance(earlier, PersonalFit):
            self.tastes: Tastes = Tastes(
                earlier.tastes.sites, earlier.margins, features, users, spread
            )
        else:
            sites = sites_for(earlier.likelihood)
            sites.start_from(earlier.terms, earlier.margins)
            self.tastes = Tastes(sites, earlier.margins, features, users, spread)
            propagate(
                self.tastes,
                Thresholds(self.thresholds, learned=False),
                tol=0,
                max_sweeps=1,
                damping=_DAMPING,
            )
        self.margins, self.terms = earlier.margins, self.tastes.terms()
        self._momentum = 0.0

    def solve(self, design: Design, precision: Floats, coef: Floats, tol: float) -> Floats:
        tastes, thresholds, size = self.tastes, Thresholds(self.thresholds), 0.0
        tastes.move_to(design.margins(coef))

        def revise(sweep: int) -> bool:
            nonlocal coef, size
            step = self._step(design, precision, coef, tol)
            # A site describes its likelihood only near the margins at which it was fitted.
            excess = np.max(np.abs(step.margins) / (_TRUSTED_MOVE + np.abs(tastes.mean) / 2))
            length = 1 / max(excess, 1)
            tastes.move_to(tastes.offsets + length * step.margins)
            gain = abs(step.decrement) + tastes.learn_spread()
            factor = self._extrapolation(np.log(tastes.size() / size) if size else 0.0)
            tastes.rescale(factor)
            thresholds.rescale(factor)
            coef, size = factor * (coef + length * step.coef), tastes.size()
            return bool(gain + _NATS_A_GROWTH * abs(self._momentum) < tol and length == 1)

        # The coefficients keep moving while the sites do, so only `revise` judges convergence.
        self.converged = propagate(
            tastes, thresholds, revise, tol=np.inf, max_sweeps=_MAX_SWEEPS, damping=_DAMPING
        )
        self.margins, self.thresholds = tastes.offsets, thresholds.values
        self.terms = tastes.terms()
        return coef

    def move_to(self, margins: Floats) -> None:
        self.tastes.move_to(margins)
        self.margins, self.terms = margins, self.tastes.terms()

    def refit_sites(self) -> None:
        """Sweep the sites alone, which is cheap beside a pass over a large basis."""
        thresholds = Thresholds(self.thresholds)
        propagate(self.tastes, thresholds, tol=0, max_sweeps=_SITE_SWEEPS)
        self.thresholds, self.terms = thresholds.values, self.tastes.terms()

    def _step(self, design: Design, precision: Floats, coef: Floats, tol: float) -> NewtonStep:
        terms = self.tastes.terms()
        step = newton_step(design, terms, precision, coef, self.limits)
        # There is no line search, so an earlier Hessian that would overshoot is renewed.
        curvature = self.tastes.curvature_along(step.margins) + precision @ step.coef**2
        if curvature > _OVERSHOOT * abs(step.decrement) + tol:
            return newton_step(design, terms, precision, coef, self.limits, exact=True)
        return step

    def _extrapolation(self, growth: float) -> float:
        """Return a factor for all the margins, given the log of their growth in the last sweep.

        Wider tastes leave less to noise, which calls for larger margins and wider tastes again.
        That is the slowest mode, so it gets Nesterov's momentum, restarted whenever it turns.
        """
        speed = np.clip(growth + self._momentum, -_FASTEST_GROWTH, _FASTEST_GROWTH)
        self._momentum = _MOMENTUM * speed if growth * self._momentum >= 0 else 0.0
        return float(np.exp(self._momentum))


def sites_for(likelihood: GradedLikelihood | ChoiceLikelihood) -> Sites:
    if isinstance(likelihood, ChoiceLikelihood):
        return ChoiceSites(likelihood)
    return GradedSites(likelihood)
