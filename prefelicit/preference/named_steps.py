"""Solving the logistic model on a named basis."""

import numpy as np

from prefelicit.bases.fixed import FixedBasis
from prefelicit.bases.tastes import with_tastes
from prefelicit.bases.tuning import ROUGH, Effort, Tuner
from prefelicit.core.arrays import Floats
from prefelicit.core.fits import PooledFit
from prefelicit.core.linalg import with_prior
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.steps import Steps
from prefelicit.tables.encoding import Variable

_TUNING_ROUNDS = 8
_SINGLE_PRECISION_CONDITION = 1e4


class NamedSteps(Steps):
    def __init__(
        self,
        variables: list[Variable],
        data: EncodedPairs,
        C: float | None,
        basis: FixedBasis,
        will_hold: bool,
    ) -> None:
        super().__init__(variables, data, C)
        self.basis, self.coef, self.tuner = basis, np.zeros(len(basis.terms())), Tuner()
        thresholds, single_precision = None, False
        if self.plan.warm_start_rows:
            thresholds, is_well_conditioned = self._warm_start()
            single_precision = is_well_conditioned and data.users is None and not will_hold
        dtype = np.float32 if single_precision and np.inf != C else np.float64
        self.design = data.design(basis.lift, len(self.coef), dtype)
        self.fit = PooledFit(data.likelihood(), thresholds)
        self._tune(_TUNING_ROUNDS)
        self.solve()
        if data.users is not None:
            self._personalise()

    def _tune(self, rounds: int) -> None:
        if self.C is None and rounds:
            coef = self.fit.solve(self.design, self.precision(), self.coef, ROUGH)
            priors = self.basis.priors()
            self.coef, _ = self.tuner.tune(self.fit, priors, self.design, coef, Effort(rounds))

    def _personalise(self) -> None:
        self.directions, features = self.taste_features()
        spread = self._spread_from_sample() if self.plan.spread_rows else None
        self.fit = fit = with_tastes(self.fit, self.data, features, spread)
        if self.plan.spread_rows:
            fit.refit_sites()
        self._tune(self.plan.retuning_rounds)
        self.solve()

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

    def _spread_from_sample(self) -> Floats:
        sample = self.data.sample(self.plan.spread_rows)
        design = sample.design(self.basis.lift, len(self.coef))
        pooled = PooledFit(sample.likelihood(), self.fit.thresholds)
        pooled.move_to(design.margins(self.coef))
        personal = with_tastes(pooled, sample, design.margins(self.directions))
        personal.solve(design, self.precision(), self.coef, ROUGH)
        return personal.tastes.spread
