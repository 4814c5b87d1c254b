"""Gaussian sites for graded answers about pairs, one for each row.

A site is refitted by moment matching. Dividing it out of its margin's posterior leaves the
*cavity*. The new site gives the cavity the mean and variance that the true likelihood would.
"""

import numpy as np

from prefelicit.core.arrays import Floats, Mask
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.likelihood import Terms
from prefelicit.core.propagation import Approximation, Sites
from prefelicit.core.threads import map_blocks, row_blocks

_LEAST_PRECISION = 1e-7
_BLOCK_ROWS = 16_384


class GradedSites(Sites):
    def __init__(self, likelihood: GradedLikelihood) -> None:
        super().__init__(likelihood.n_rows, likelihood.weights)
        self.likelihood = likelihood

    def take(self, rows: Mask) -> "GradedSites":
        sites = GradedSites(self.likelihood.take(np.flatnonzero(rows)))
        sites.precision, sites.shift = self.precision[rows], self.shift[rows]
        return sites

    def cavity(
        self, mean: Floats, variance: Floats, rows: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """Return the mean and variance of some rows' margins without their own sites."""
        # A row of weight 3 is three equal sites, of which one is taken out.
        share = variance if self.weights is None else variance / np.maximum(self.weights[rows], 1)
        kept = np.maximum(1 - self.precision[rows] * share, 1e-9)
        return (mean - self.shift[rows] * share) / kept, variance / kept

    def refit(self, approximation: Approximation, thresholds: Floats, damping: float) -> Floats:
        mean, variance = approximation.mean, approximation.variance
        blocks = list(
            map_blocks(
                lambda rows: self._refit(rows, mean[rows], variance[rows], thresholds, damping),
                row_blocks(len(mean), _BLOCK_ROWS),
            )
        )
        self.loss = sum(terms.loss for terms in blocks)
        return np.concatenate([terms.threshold_slopes for terms in blocks])

    def _refit(
        self, rows: slice, mean: Floats, variance: Floats, thresholds: Floats, damping: float
    ) -> Terms:
        weight = 1.0 if self.weights is None else self.weights[rows]
        precision, shift = self.precision[rows], self.shift[rows]
        cavity_mean, cavity_variance = self.cavity(mean, variance, rows)
        # The tilted moments follow from the derivatives of the likelihood averaged over the cavity.
        averaged = self.likelihood.take(rows, cavity_variance)
        terms = averaged.evaluate(cavity_mean, thresholds)
        kept = np.maximum(1 - terms.curvature / weight * cavity_variance, 1e-3)
        more_precision = terms.curvature / kept - precision
        more_shift = (terms.curvature * cavity_mean - terms.slope) / kept - shift
        share: Floats | float = damping
        if self.weights is not None:
            # The copies of a weighted row all move at once, and would overshoot. Limit them to
            # moving their margin by about one standard deviation a sweep.
            pull = np.abs(more_shift - more_precision * mean) * np.sqrt(variance)
            leap, copies = (
                np.maximum(np.abs(more_precision) * variance, pull),
                np.maximum(weight, 1),
            )
            share = damping / np.clip(leap, 1 + np.log(copies), copies)
        least = _LEAST_PRECISION * weight / np.maximum(variance, 1)
        np.maximum(precision + share * more_precision, least, out=precision)
        shift += share * more_shift
        return terms
