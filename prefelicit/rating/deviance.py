"""The test of fit: the deviance from a model in which every pair has its own probabilities."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from prefelicit.core.arrays import Floats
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
    """Return G², its degrees of freedom and its p-value. Answers are taken as independent."""
    if not isinstance(data := fit.data, Tally):
        return DevianceTest(np.nan, 0, np.nan)
    counts, chances = _cells(data, fit)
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
    pvalue = special.gammaincc(mean**2 / variance, statistic * mean / variance)
    return DevianceTest(statistic, df, float(pvalue))


def _cells(data: Tally, fit: Posterior) -> tuple[Floats, Floats]:
    """Return each grade's count and probability, with a row for each pair and its side effects."""
    signs = np.where(data.first < data.second, 1, -1)
    ends = np.sort([data.first, data.second], axis=0)
    keys = pd.DataFrame(dict(enumerate([*ends, *(signs * data.sides.T + 0.0)])))
    cells = keys.groupby([*keys], sort=False).ngroup().to_numpy()
    margins = np.empty(cells.max() + 1)
    leads = fit.strengths[data.first] - fit.strengths[data.second] + data.sides @ fit.effects
    margins[cells] = signs * leads
    levels = signs * data.levels
    grades = levels + len(data.sizes) - (levels > 0) * (not data.ties)
    counts = np.zeros((len(margins), data.n_options))
    np.add.at(counts, (cells, grades), data.weights)
    chances = level_probabilities(LINKS[fit.link], margins, cut_points(fit.thresholds, data.ties))
    return counts, chances / chances.sum(axis=1, keepdims=True)


def _deviances(counts: np.ndarray, chances: Floats) -> Floats:
    return 2 * special.kl_div(counts, counts.sum(axis=-1, keepdims=True) * chances).sum(axis=-1)
