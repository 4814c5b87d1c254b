"""The prior's trend: room for the strengths to follow who meets whom.

Where only items of similar strength meet, every win rate is near a half. Independent strengths
would then learn a tiny width, and flatten a ladder whose ends lie far apart. So each slow mode of
the comparison graph gets a weight of its own, in two steps:

1. A first fit gives the weights a prior shaped like Jeffreys's, and weaker.
2. Modes of a like rate then share a variance, estimated from that fit as in blockwise James-Stein
   shrinkage. A mode with few like it keeps a wide prior, since one number cannot show a variance.

A trend's columns are scaled so that their weights have the prior N(0, 1).
"""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.rating.modes import SlowModes

_JEFFREYS_WIDTH = 4.0  # in logits: of the margin of a pair that alone determines a mode
_LIKE_RATES = 0.5  # the kernel's width, in log(rate)
# Beyond what its estimate shows, a lone mode's variance gets this many times that of its noise,
# but no more than would spread the strengths by the next figure, in logits.
_DOUBT, _PLAUSIBLE_SPREAD = 10.0, 1.5
_SIGNIFICANT = 3.0
_BLOCK_PAIRS = 1_024  # so that a block stays in the processor's cache


def wide_trend(modes: SlowModes, unit: float) -> Floats:
    """Return the modes under the prior that adds to each pair its leverage in pseudo-comparisons.

    That holds a gap which rests on one result, and leaves a well-measured one free. `unit` is the
    size of a logit.
    """
    pairs, vectors = modes.pairs, np.ascontiguousarray(modes.vectors)
    leverages = modes.counts.copy()
    for start in range(0, len(modes.counts), _BLOCK_PAIRS):
        rows = slice(start, start + _BLOCK_PAIRS)
        margins = vectors[pairs.first[rows]] - vectors[pairs.second[rows]]
        leverages[rows] *= np.vecdot(margins, margins)
    precision = vectors.T @ pairs.laplacian_times(leverages, vectors)
    # The symmetric root keeps each column closest to its own mode.
    values, axes = np.linalg.eigh(precision)
    values = np.maximum(values, 1e-14 * values[-1])
    return _JEFFREYS_WIDTH * unit * vectors @ ((axes / np.sqrt(values)) @ axes.T)


def learn_scales(
    modes: SlowModes, trend: Floats, weights: Floats, covariance: Floats, unit: float
) -> tuple[Floats, float]:
    """Return a factor for each column of the wide trend, and the least width of the items' prior.

    `weights` and `covariance` are the posterior of the columns' weights. The least width is zero
    unless there are more slow modes than columns, and the last columns show that those matter.
    """
    shares = np.clip(1 - covariance.diagonal(), 1e-9, 1)
    squares, noises, sizes = weights**2, shares * (1 - shares), (trend**2).sum(axis=0)
    distances = np.log(modes.rates[:, None] / modes.rates) / _LIKE_RATES
    like = np.exp(-0.5 * distances**2)
    signal, noise = np.array([squares - noises, noises]) @ like / (shares**2 @ like)
    n_like = like.sum(axis=0)
    plausible = (_PLAUSIBLE_SPREAD * unit) ** 2 * len(trend) * n_like / (sizes @ like)
    doubt = np.minimum(_DOUBT * (1 - modes.rates) * noise / n_like, plausible)
    # A variance that few modes show, however clearly, may be several times larger.
    doubt += _DOUBT * np.maximum(signal - _SIGNIFICANT * noise, 0) / n_like
    scales = np.sqrt(np.clip(np.maximum(signal, 0) + doubt, 1e-12, 1))
    if modes.is_complete:
        return scales, 0.0
    last = slice(len(scales) // 2, None)
    ratios = squares[last] / np.maximum(noises[last], 1e-300)
    if ratios.mean() < 1 + _SIGNIFICANT * np.sqrt(2 / len(ratios)):
        return scales, 0.0
    return scales, float(np.sqrt(np.mean(np.maximum(signal, 0)[last] * sizes[last])))
