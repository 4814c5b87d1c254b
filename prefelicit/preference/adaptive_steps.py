"""Solving the logistic model on the adaptive basis, and weighing the evidence for directions."""

from collections.abc import Collection

import numpy as np

from prefelicit.bases.adaptive.admission import UNSHRUNK_FREEDOM
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.draft import ROUND_EFFORT
from prefelicit.bases.adaptive.search import BasisSearch
from prefelicit.bases.protocol import Basis
from prefelicit.bases.tastes import with_tastes
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.fits import PooledFit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.bands import widened
from prefelicit.preference.monotone.choice import DirectionEvidence, FreeFit, Signs
from prefelicit.preference.monotone.curves import Monotone
from prefelicit.preference.steps import Steps
from prefelicit.tables.encoding import Variable

_TOLERANCE = 0.1  # nats. A basis and a prior that were searched for are far less certain than that.


class AdaptiveSteps(Steps):
    """`held` and `presumed` are as for `BasisSearch`."""

    basis: AdaptiveBasis

    def __init__(
        self,
        variables: list[Variable],
        data: EncodedPairs,
        C: float | None,
        held: Collection[int],
        presumed: Collection[int],
    ) -> None:
        super().__init__(variables, data, C)
        self._least_freedom = None if C is None else UNSHRUNK_FREEDOM
        if C is None:
            self.tol = max(self.tol, _TOLERANCE)
        self._search = BasisSearch(variables, data, self.plan.search_stages, held, presumed)
        self._search.run(self._least_freedom)
        self._solve_searched()

    def evidence(self) -> DirectionEvidence:
        size, fit = len(self.coef), self.fit
        covariance = self._inverse_hessian(exact=False)[0][:size, :size]
        spread = np.zeros((size, size))
        if self.tastes is not None:
            spread = self.directions.T @ self.tastes.spread @ self.directions
        loss = fit.likelihood.evaluate(fit.margins, fit.thresholds).loss
        free = FreeFit(self.basis, self.coef, self.data)
        return DirectionEvidence(free, self.basis, covariance, spread, loss)

    def hold(self, signs: Signs) -> Monotone:
        if self.basis.unbounded(signs):
            self._search.hold(signs, self._least_freedom)
            self._solve_searched()
        return super().hold(signs)

    def _posterior(self, users: Ints | None) -> tuple[Basis, Floats, Floats]:
        if self.C is not None:
            return super()._posterior(users)
        basis, covariance = widened(self.basis, self.coef, self.precision(), self.data, self.fit)
        return basis, covariance, self._inverse_hessian(exact=False)[1]

    def _solve_searched(self) -> None:
        """Solve on every row, from where the search ended."""
        draft, data = self._search.draft, self.data
        self.basis, self.coef, self.tuner = draft.basis, draft.coef, draft.tuner
        dtype = np.float32 if self.C is None else np.float64
        self.design = data.design(self.basis.lift, len(self.coef), dtype)
        saw_all = draft.sample.data is data
        self.fit = draft.fit if saw_all else PooledFit(data.likelihood(), draft.fit.thresholds)
        self.fit.move_to(self.design.margins(self.coef))
        if draft.is_personal:
            self.directions, features = self.taste_features()
            spread = draft.spread_along(self.directions)
            self.fit = fit = with_tastes(self.fit, data, features, spread)
            if not saw_all:
                fit.refit_sites()
        if self.C is None and self.plan.retuning_rounds and not saw_all:
            priors = self.basis.priors()
            self.coef, _ = self.tuner.tune(self.fit, priors, self.design, self.coef, ROUND_EFFORT)
        self.solve()
