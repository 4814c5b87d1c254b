"""Finding numeric features that others determine: a copy in another unit, or a total.

The data cannot say how such features share an effect, so each one's slope would be a part of the
true one that only the prior decides.
"""

from collections.abc import Collection

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import fingerprints
from prefelicit.tables.rounding import common_step, last_digit, rounding_error

_SPARE_OPTIONS = 12
_MOST_SOURCES = 12
_MOST_UNEXPLAINED = 0.2**2
_EXACT = 1e-12
_LEAST_ROUNDED_VALUES = 5
_SLACK = 1.3  # for the error in the fitted coefficients


def find_redundant(values: Floats, needed: Collection[int] = ()) -> dict[int, list[int]]:
    """Return the features to leave out, each with those that determine it.

    `values` has shape (features, options), with NaN for a gap. Those in `needed` stay.

    >>> walk, ride, cost = np.random.default_rng(0).uniform(1, 30, (3, 50))
    >>> find_redundant(np.array([walk + ride, walk, ride, cost, (cost * 1.1).round(2)]))
    {0: [1, 2], 4: [3]}
    """
    if len(values) < 2:
        return {}
    blank = np.isnan(values)
    complete = ~blank.any(axis=0)
    if complete.mean() > 0.25:
        table = values.compress(complete, axis=1)
    else:
        # A copy has the same gaps, so it is still a copy once they hold the mean.
        means = np.nansum(values, axis=1) / np.maximum((~blank).sum(axis=1), 1)
        table = np.where(blank, means[:, None], values)
    table = table - table.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(table, axis=1)
    varying = np.flatnonzero(np.ptp(table, axis=1) > 0)
    table[varying] /= lengths[varying, None]
    if len(np.unique(fingerprints(table))) < len(values) + _SPARE_OPTIONS:
        return {}
    correlations = table @ table.T
    residuals = correlations.copy()  # their covariances, given the independent features so far
    independent: list[int] = []
    redundant: dict[int, list[int]] = {}
    for index in varying.tolist():
        unexplained = residuals[index, index]
        if unexplained <= _MOST_UNEXPLAINED and (
            sources := _essential(correlations, index, independent)
        ):
            group = [*sources, index]
            if (spare := _spare(values, correlations, group, needed)) is not None:
                redundant[spare] = [each for each in group if each != spare]
                independent = [each for each in (*independent, index) if each != spare]
                continue
        if unexplained > _EXACT:
            independent.append(index)
            later = residuals[index, index + 1 :]
            residuals[index + 1 :, index + 1 :] -= np.outer(later, later / unexplained)
    return redundant


def _regress(correlations: Floats, target: int, sources: list[int]) -> tuple[Floats, float]:
    """Return the standardised coefficients, and the share of the variance that they leave."""
    shared = correlations[sources, target]
    coef: np.ndarray = np.linalg.solve(correlations[np.ix_(sources, sources)], shared)
    return coef, float(1 - coef @ shared)


def _essential(correlations: Floats, target: int, sources: list[int]) -> list[int]:
    """Eliminate, weakest first, the sources that explain little beyond the others.

    Return none if many are needed, as among the dimensions of an embedding.
    """
    while len(sources) > 1:
        coef, unexplained = _regress(correlations, target, sources)
        losses = coef**2 / np.linalg.inv(correlations[np.ix_(sources, sources)]).diagonal()
        if losses.min() > unexplained / 2 + _EXACT:
            break
        strongest = np.argsort(-losses)[: min(len(sources) - 1, 2 * _MOST_SOURCES)]
        sources = [sources[k] for k in np.sort(strongest)]
    is_close = _regress(correlations, target, sources)[1] <= _MOST_UNEXPLAINED
    return sources if is_close and len(sources) <= _MOST_SOURCES else []


def _spare(
    values: Floats, correlations: Floats, group: list[int], needed: Collection[int]
) -> int | None:
    """Choose which of some dependent features to leave out: a total, or the coarser copy."""
    rows = values[group]
    rows = rows[:, ~np.isnan(rows).any(axis=0)]
    if rows.shape[1] < len(group) + _SPARE_OPTIONS:
        return None
    relation = np.append(-_regress(correlations, group[-1], group[:-1])[0], 1)
    is_total = [np.count_nonzero(relation * weight > 0) == 1 for weight in relation]
    counts = [np.unique(row.round(10), return_counts=True)[1] for row in rows]
    # Indicators of the levels of one category add up to 1 by design.
    is_copy = len(group) == 2 and all(is_total)
    if not is_copy and any(np.isin(row.round(10), (0, 1)).all() for row in rows):
        return None
    # Two rare features may coincide by chance.
    if min(each.sum() - each.max() for each in counts) < _SPARE_OPTIONS:
        return None
    n_blank = np.isnan(values[group]).sum(axis=1)
    order = sorted(
        range(len(group)), key=lambda k: (not is_total[k], -n_blank[k], len(counts[k]), -group[k])
    )
    for k in order:
        others = np.delete(rows, k, axis=0)
        if group[k] not in needed and _follows(rows[k], others):
            return group[k]
    return None


def _follows(target: Floats, sources: Floats) -> bool:
    """Whether `target` is a linear function of `sources` in every row, to within rounding."""
    centred = sources - sources.mean(axis=1, keepdims=True)
    scales = centred.std(axis=1)
    coef = np.linalg.lstsq(centred.T / scales, target - target.mean())[0] / scales
    residuals = target - target.mean() - coef @ centred
    is_rounded = len(np.unique(target)) >= _LEAST_ROUNDED_VALUES
    digit, step = (last_digit(target), common_step(target)) if is_rounded else (0, 0)
    # Whole numbers may be exact counts, so a source is taken to be no coarser than the target.
    inherited = np.minimum(np.abs(coef) * [last_digit(row) for row in sources], digit).sum()
    slack = _SLACK * (step + inherited) / 2 + 1e-5 * target.std()
    return bool(np.abs(residuals).max() <= slack + rounding_error(np.abs(target).max()))
