"""The likelihood of graded answers about pairs: a symmetric ordinal regression.

A comparison has a margin m = u(a) - u(b) and a level: 0 for a tie, ±1 for the mildest
preference, up to ±top. With cut points c, symmetric about 0,

    P(level ≤ k) = F(c_k - m).

The free parameters, called thresholds, are the positive cut points in ascending order.
"""

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import Terms
from prefelicit.core.links import Link, log_interval


def cut_points(thresholds: Floats, ties: bool) -> Floats:
    """Return all n_options - 1 cut points, ascending."""
    return np.concatenate([-thresholds[::-1], [] if ties else [0.0], thresholds])


def level_probabilities(link: Link, margins: Floats, cuts: Floats) -> Floats:
    """Return each level's probability, of shape (*margins.shape, n_options), lowest level first.

    Negating the margins reverses the last axis exactly.
    """
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])
    shifted = edges - margins[..., None]
    return np.exp(log_interval(link, shifted[..., :-1], shifted[..., 1:]))


class GradedLikelihood:
    """The likelihood of observed levels, as a function of margins and thresholds.

    Parameters
    ----------
    levels : (n,) signed integers. Every size from 1 to the largest must occur with some weight,
        or two thresholds meet.
    weights : (n,) positive numbers; a weight of k equals k copies of the row. None means 1.
    top, ties : the scale, where it is wider than these rows show. Such a likelihood can be
        evaluated at given thresholds, but cannot fit them.
    """

    def __init__(
        self,
        link: Link,
        levels: Ints,
        weights: Floats | None = None,
        *,
        top: int | None = None,
        ties: bool | None = None,
    ) -> None:
        self.link = link
        self.levels, self.n_rows = levels, len(levels)
        self.weights = weights
        # By symmetry, a row with a negative level is the same as one with its sides swapped.
        self._signs = np.where(levels < 0, -1.0, 1.0)
        self._sizes = np.abs(levels)
        self.top = int(self._sizes.max(initial=1)) if top is None else top
        self.ties = not self._sizes.all() if ties is None else ties
        self.n_thresholds = self.top - 1 + self.ties
        self._inner = np.flatnonzero(self._sizes < self.top)

    def take(self, rows: Ints | slice, variance: Floats | None = None) -> "GradedLikelihood":
        """Return some rows' likelihood, averaged over normal margins if `variance` is given."""
        weights = None if self.weights is None else self.weights[rows]
        link = self.link.take(rows)
        link = link if variance is None else link.blurred(variance)
        return GradedLikelihood(link, self.levels[rows], weights, top=self.top, ties=self.ties)

    def marginal(self, roots: Floats) -> "GradedLikelihood":
        """Return the likelihood averaged over margins that vary by (n, d) roots @ N(0, I)."""
        return self.take(slice(None), np.vecdot(roots, roots))

    def initial_thresholds(self) -> Floats:
        """Return the thresholds that fit the levels' shares when every margin is zero."""
        counts = np.bincount(self._sizes, self.weights, self.top + 1).astype(float)
        shares = np.cumsum(counts) / counts.sum()
        return self.link.quantile(0.5 + shares[1 - self.ties : -1] / 2)

    def log_probability(self, margins: Floats, thresholds: Floats) -> Floats:
        """Return each row's unweighted log-probability. `margins` has shape (..., n)."""
        edges = self._edges(thresholds)
        oriented = self._signs * margins
        if not self.n_thresholds:
            return self.link.log_cdf(oriented)
        return log_interval(
            self.link, edges[self._sizes] - oriented, edges[self._sizes + 1] - oriented
        )

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms:
        """Return the loss and its derivatives. The thresholds must be positive and ascending."""
        oriented = self._signs * margins
        edges = self._edges(thresholds)
        n_rows, n_free = len(oriented), self.n_thresholds
        # Rows of the top level have one finite edge; the others are overwritten below.
        loss, slope, curvature = self.link.tail(oriented - edges[self.top] if n_free else oriented)
        slopes, cross = np.zeros((n_rows, n_free)), np.zeros((n_rows, n_free))
        hessian = np.zeros((n_free, n_free))
        weights = self.weights
        if n_free:
            # Derivatives by the lower and the upper edge: first, second and mixed.
            d_low, dd_low = -slope, curvature.copy()
            d_high, dd_high, dd_mixed = np.zeros((3, n_rows))
            inner, sizes = self._inner, self._sizes
            low = edges[sizes[inner]] - oriented[inner]
            high = edges[sizes[inner] + 1] - oriented[inner]
            link = self.link.take(inner)
            log_p = log_interval(link, low, high)
            at_low = np.exp(link.log_pdf(low) - log_p)
            at_high = np.exp(link.log_pdf(high) - log_p)
            loss[inner], d_low[inner], d_high[inner] = -log_p, at_low, -at_high
            dd_low[inner] = at_low * (at_low + link.log_pdf_slope(low))
            dd_high[inner] = at_high * (at_high - link.log_pdf_slope(high))
            dd_mixed[inner] = -at_low * at_high
            slope = -(d_low + d_high)
            curvature = np.maximum(dd_low + dd_high + 2 * dd_mixed, 0)

            # The edges are linear in the thresholds: row k of `moves` is edge k's gradient.
            moves = np.zeros((self.top + 2, n_free))
            moves[self.top + 1 - n_free : -1] = np.eye(n_free)
            moves[0] = -moves[1]
            lows, highs = moves.take(sizes, axis=0), moves.take(sizes + 1, axis=0)
            scale = np.ones(n_rows) if weights is None else weights
            slopes = (scale * d_low)[:, None] * lows + (scale * d_high)[:, None] * highs
            by_low = (scale * dd_low)[:, None] * lows + (scale * dd_mixed)[:, None] * highs
            by_high = (scale * dd_mixed)[:, None] * lows + (scale * dd_high)[:, None] * highs
            hessian = lows.T @ by_low + highs.T @ by_high
            cross = -self._signs[:, None] * (by_low + by_high)
        slope *= self._signs
        if weights is not None:
            loss *= weights
            slope *= weights
            curvature *= weights
        return Terms(float(loss.sum()), slope, curvature, (), slopes, hessian, cross)

    def _edges(self, thresholds: Floats) -> Floats:
        """Return edges such that an oriented row of level k lies between edges k and k + 1."""
        lowest = [-thresholds[0]] if self.ties else [0.0, 0.0]
        return np.concatenate([lowest, thresholds, [np.inf]])
