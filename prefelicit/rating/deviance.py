"""The test of fit: the deviance from a model in which every pair has its own probabilities."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import cut_points, level_probabilities
from prefelicit.core.links import LINKS
from prefelicit.rating.posterior import Posterior
from prefelicit.tables.tally import Tally

# Cochran's rule: χ² holds if this share of the cells expect this many answers.
_FULL_SHARE, _FULL_CELL = 0.8, 5
_FEWEST_MEETINGS = 1.5  # of the average pair
_DRAWN_CELLS, _FEWEST_DRAWS, _MOST_DRAWS = 2_000_000, 5, 500


class DevianceTest(NamedTuple):
    statistic: float
    df: int
    pvalue: float


def deviance_test(fit: Posterior) -> DevianceTest:
    """Return G², its degrees of freedom and its p-value.

    Where judges repeat themselves, the counts are divided by the design effect (Rao and Scott).
    """
    if not isinstance(data := fit.data, Tally):
        return DevianceTest(np.nan, 0, np.nan)
    cells, grades, chances = _cells(data, fit)
    counts = _count(cells, grades, data)
    effect, effect_variance = _design_effect(data, cells, grades, counts)
    counts /= effect
    totals = counts.sum(axis=1)
    statistic = float(_deviances(counts, chances).sum())
    n_fitted = len(fit.strengths) - fit.groups.max() - 1 + len(fit.effects) + len(fit.thresholds)
    df = max(int(len(counts) * (data.n_options - 1) - n_fitted), 0)
    if not df or totals.mean() < _FEWEST_MEETINGS:
        return DevianceTest(statistic, df, np.nan)
    mean, variance = float(df), 2.0 * df
    if np.mean(totals[:, None] * chances >= _FULL_CELL) < _FULL_SHARE:
        # In sparse tables G² is not χ². Simulate its moments; each parameter takes away one χ².
        count = int(np.clip(_DRAWN_CELLS // counts.size, _FEWEST_DRAWS, _MOST_DRAWS))
        sizes = np.maximum(np.rint(totals), 1).astype(np.int64)
        drawn = np.random.default_rng(0).multinomial(sizes, chances, (count, len(sizes)))
        deviances = _deviances(drawn, chances)
        mean = deviances.mean(axis=0).sum() - n_fitted
        variance = deviances.var(axis=0, ddof=1).sum() - 2 * n_fitted
        if min(mean, variance) <= 0:
            return DevianceTest(statistic, df, np.nan)
    variance += effect_variance * mean**2
    pvalue = special.gammaincc(mean**2 / variance, statistic * mean / variance)
    return DevianceTest(statistic, df, float(pvalue))


def _cells(data: Tally, fit: Posterior) -> tuple[Ints, Ints, Floats]:
    """Return each row's cell and grade, and each cell's probabilities.

    A cell is a pair with its side effects.
    """
    signs = np.where(data.first < data.second, 1, -1)
    ends = np.sort([data.first, data.second], axis=0)
    keys = pd.DataFrame(dict(enumerate([*ends, *(signs * data.sides.T + 0.0)])))
    cells = keys.groupby([*keys], sort=False).ngroup().to_numpy()
    margins = np.empty(cells.max() + 1)
    leads = fit.strengths[data.first] - fit.strengths[data.second] + data.sides @ fit.effects
    margins[cells] = signs * leads
    levels = signs * data.levels
    grades = levels + len(data.sizes) - (levels > 0) * (not data.ties)
    chances = level_probabilities(LINKS[fit.link], margins, cut_points(fit.thresholds, data.ties))
    return cells, grades, chances / chances.sum(axis=1, keepdims=True)


def _count(groups: Ints, grades: Ints, data: Tally) -> Floats:
    counts = np.zeros((groups.max() + 1, data.n_options))
    np.add.at(counts, (groups, grades), data.weights)
    return counts


def _design_effect(data: Tally, cells: Ints, grades: Ints, counts: Floats) -> tuple[float, float]:
    """Return the counts' variance over the multinomial's, and that ratio's relative variance.

    Judges are measured from their cell's own shares, so that a lack of fit does not count.
    """
    if data.judges is None:
        return 1.0, 0.0
    views, keys = pd.factorize(data.judges.astype(np.int64) * len(counts) + cells)
    own, cell = _count(views, grades, data), keys % len(counts)
    sizes, totals = own.sum(axis=1), counts.sum(axis=1)
    shares = counts / totals[:, None]
    found = ((own - sizes[:, None] * shares[cell]) ** 2).sum(axis=1) @ (1 / totals[cell])
    spreads = (1 - np.vecdot(shares, shares)) * totals / np.maximum(totals - 1, 1)
    expected = spreads @ (1 - np.bincount(cell, sizes**2) / totals**2)
    if found <= expected + 1e-9:
        return 1.0, 0.0
    return found / expected, 2 / ((len(own) - len(counts)) * (data.n_options - 1))


def _deviances(counts: np.ndarray, chances: Floats) -> Floats:
    return 2 * special.kl_div(counts, counts.sum(axis=-1, keepdims=True) * chances).sum(axis=-1)
