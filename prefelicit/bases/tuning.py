"""Tuning the prior of a basis. What is learned is kept by name, so the basis may change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse, special

from prefelicit.bases.protocol import Basis, CoefficientPrior, Factor
from prefelicit.core.arrays import Floats
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.fits import PooledFit
from prefelicit.core.variances import CoefficientPosterior, Hyperprior, tune_variances

ROUGH = 0.5  # a tolerance on the loss, in nats, for fits that will be revised


@dataclass
class Tuner:
    """Alternates between the mode of the coefficients and the evidence for their variances."""

    factors: dict[tuple[int, Factor], float] = field(default_factory=dict)
    effective: dict[object, float] = field(default_factory=dict)
    # Functions that were screened and not admitted, with their information and z².
    rejected: list[tuple[CoefficientPrior, float, float]] = field(default_factory=list)

    def count_rejected(self, rejected: list[tuple[CoefficientPrior, float, float]]) -> None:
        """Pool these functions too. Those admitted, alone, would overstate their kind."""
        self.rejected = rejected

    def mixture(self, priors: list[CoefficientPrior]) -> tuple[Floats, Floats]:
        """Return each coefficient's variance if it is not zero, and the log-odds of that."""
        hyperprior, names = _hyperprior(priors)
        return hyperprior.at(self._values(names))

    def variances(self, priors: list[CoefficientPrior]) -> Floats:
        """Return the effective variances, as last tuned or else as the factors expect."""
        slab, log_odds = self.mixture(priors)
        expected = slab * special.expit(log_odds)
        return np.array(
            [
                self.effective.get(prior.name, guess)
                for prior, guess in zip(priors, expected, strict=True)
            ]
        )

    def tune(
        self,
        fit: PooledFit,
        basis: Basis,
        design: BlockDesign,
        coef: Floats,
        rounds: int,
        tol: float = 0.05,
    ) -> tuple[Floats, CoefficientPosterior]:
        """Return the mode under the tuned variances, and the posterior that chose them."""
        priors = basis.priors()
        hyperprior, names = _hyperprior(priors, [prior for prior, _, _ in self.rejected])
        rejected = np.reshape([evidence for _, *evidence in self.rejected], (-1, 2)).T
        factors, variances = self._values(names), self.variances(priors)
        coef = fit.solve(design, 1 / variances, coef, max(ROUGH, tol))
        for _ in range(rounds):
            # The likelihood's Gaussian model is exp(target · w - ½ w · gram · w).
            gram = design.recent_gram(fit.terms)
            target = gram @ coef - design.project(fit.terms.slope)
            factors, posterior = tune_variances(
                gram, target, hyperprior, factors, variances, rejected
            )
            variances, change = posterior.variances, posterior.mean - coef
            coef = fit.solve(design, 1 / variances, coef, max(ROUGH, tol))
            if change @ gram @ change < tol:
                break
        self.factors.update(zip(names, factors.tolist(), strict=True))
        self.effective.update(
            zip([prior.name for prior in priors], variances.tolist(), strict=True)
        )
        return coef, posterior

    def _values(self, names: list[tuple[int, Factor]]) -> Floats:
        return np.array([self.factors.get(name, 0.0) for name in names])


def _hyperprior(
    priors: list[CoefficientPrior], rejected: Sequence[CoefficientPrior] = ()
) -> tuple[Hyperprior, list[tuple[int, Factor]]]:
    """Return the priors as arrays, and the name of each factor. `rejected` adds no factors."""
    places: dict[tuple[int, Factor], int] = {}
    base, columns, values, starts = [], [], [], [0]
    for side in (0, 1):
        for position, prior in enumerate([*priors, *rejected]):
            base.append(prior.log_odds if side else prior.log_variance)
            for name, loading in (prior.odds_loadings if side else prior.variance_loadings).items():
                if position < len(priors) or (side, name) in places:
                    columns.append(places.setdefault((side, name), len(places)))
                    values.append(loading)
            starts.append(len(columns))
    loadings = sparse.csr_array((values, columns, starts), (len(base), len(places)))
    return Hyperprior(np.array(base), loadings), list(places)
