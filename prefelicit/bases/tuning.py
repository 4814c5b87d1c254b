"""Tuning the prior of a basis. What is learned is kept by name, so the basis may change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from prefelicit.bases.protocol import CoefficientPrior, Factor
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.extended import ExtendedDesign
from prefelicit.core.fits import PooledFit
from prefelicit.core.variances import CoefficientPosterior, Hyperprior, tune_variances

ROUGH = 0.5  # a tolerance on the loss, in nats, for fits that will be revised
_LEAST_CHANGE = 0.05  # nats; a round that moves the coefficients less is the last

Priors = Sequence[CoefficientPrior]


class Effort(NamedTuple):
    """Each round of tuning takes some steps on the variances, and then solves again."""

    rounds: int
    steps: int = 25
    tol: float = ROUGH
    least_share: float = 0.0  # of the loss, as another bound like `_LEAST_CHANGE`


class Tuner:
    """Alternates between the mode of the coefficients and the evidence for their variances."""

    def __init__(self) -> None:
        self.effective: dict[object, float] = {}
        self._table, self._factors = _PriorTable(), np.empty(0)
        self._rejected: Priors = []
        self._rejected_evidence: Floats = np.empty((2, 0))

    def count_rejected(self, priors: Priors, information: Floats, z2: Floats) -> None:
        """Pool functions that were screened out. Those admitted would overstate their kind."""
        self._rejected, self._rejected_evidence = priors, np.array([information, z2])

    def mixture(self, priors: Priors) -> tuple[Floats, Floats]:
        """Return each coefficient's variance if it is not zero, and the log-odds of that."""
        hyperprior = self._hyperprior(priors)
        return hyperprior.at(self._factors)

    def variances(self, priors: Priors) -> Floats:
        """Return the effective variances, as last tuned or else as the factors expect."""
        if any(prior.name not in self.effective for prior in priors):
            slab, log_odds = self.mixture(priors)
            names = [prior.name for prior in priors]
            guesses = dict(zip(names, slab * special.expit(log_odds), strict=True))
            self.effective = guesses | self.effective
        return np.array([self.effective[prior.name] for prior in priors])

    def tune(
        self,
        fit: PooledFit,
        priors: Priors,
        design: BlockDesign | ExtendedDesign,
        coef: Floats,
        effort: Effort,
    ) -> tuple[Floats, CoefficientPosterior]:
        """Return the mode under the tuned variances, and the posterior that chose them.

        `fit` must stand at `coef`, near enough to the mode for its quadratic model to hold.
        """
        variances, whole = self.variances(priors), self._hyperprior([*priors, *self._rejected])
        # A factor that only rejected functions have would teach the others nothing.
        used = whole.factors_of(len(priors))
        hyperprior = Hyperprior(whole.base, whole.loadings[:, used])
        for _ in range(effort.rounds):
            # The likelihood's Gaussian model is exp(target · w - ½ w · gram · w).
            gram = design.recent_gram(fit.terms)
            target = gram @ coef - design.project(fit.terms.slope)
            self._factors[used], posterior = tune_variances(
                gram,
                target,
                hyperprior,
                self._factors[used],
                variances,
                self._rejected_evidence,
                max_iter=effort.steps,
            )
            variances, change = posterior.variances, posterior.mean - coef
            coef = fit.solve(design, 1 / variances, coef, effort.tol)
            if change @ gram @ change < max(_LEAST_CHANGE, effort.least_share * fit.terms.loss):
                break
        self.effective.update(
            zip([prior.name for prior in priors], variances.tolist(), strict=True)
        )
        return coef, posterior

    def _hyperprior(self, priors: Priors) -> Hyperprior:
        hyperprior = self._table.hyperprior(priors)
        unseen = np.zeros(hyperprior.loadings.shape[1] - len(self._factors))
        self._factors = np.concatenate([self._factors, unseen])
        return hyperprior


class _PriorTable:
    """Every prior met so far, as two rows of arrays: its log-variance, then its log-odds."""

    def __init__(self) -> None:
        self._rows: dict[object, int] = {}
        self._places: tuple[dict[Factor, int], dict[Factor, int]] = {}, {}
        self._all = Hyperprior(np.empty(0), sparse.csr_array((0, 0)))

    def hyperprior(self, priors: Priors) -> Hyperprior:
        if new := {prior.name: prior for prior in priors if prior.name not in self._rows}:
            self._append(list(new.values()))
        firsts: Ints = np.array([self._rows[prior.name] for prior in priors])
        rows = np.concatenate([firsts, firsts + 1])
        return Hyperprior(self._all.base[rows], self._all.loadings[rows])

    def _append(self, priors: Priors) -> None:
        base, columns, values, starts = [], [], list[float](), [0]
        count = self._all.loadings.shape[1]
        for prior in priors:
            self._rows[prior.name] = 2 * len(self._rows)
            base += [prior.log_variance, prior.log_odds]
            sides = prior.variance_loadings, prior.odds_loadings
            for places, loadings in zip(self._places, sides, strict=True):
                for factor in loadings:
                    if (place := places.get(factor)) is None:
                        place = places[factor] = count
                        count += 1
                    columns.append(place)
                values += loadings.values()
                starts.append(len(columns))
        old, new = (
            self._all.loadings,
            sparse.csr_array((values, columns, starts), (len(base), count)),
        )
        old.resize(old.shape[0], count)
        self._all = Hyperprior(np.r_[self._all.base, base], sparse.vstack([old, new], "csr"))
