"""The classical scales of a dominance matrix.

`counts[i, j]` is how often i was preferred to j, as a count or a proportion. The diagonal is
ignored. A higher value on a scale is more preferred.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from prefelicit.core.arrays import Floats
from prefelicit.scaling.matrices import (
    as_scale,
    name_pair,
    read_counts,
    read_shares,
    read_totals,
    require_complete,
    use_instead,
)
from prefelicit.tables.errors import InputError

_FOR_GAPS = use_instead("edwards", "guilford", "PairedComparisonModel")
_NEARLY_EQUAL = 1.2  # the largest ratio of two pairs' counts that passes without a word


def case_v(counts: Any) -> pd.Series:
    """Return Thurstone's Case V scale: each item's mean of Φ⁻¹(p), with the lowest at zero.

    >>> case_v([[0, 84], [16, 0]]).round(2).tolist()
    [0.99, 0.0]
    """
    shares, items = _finite_shares(counts, "Case V")
    values = special.ndtri(shares).mean(axis=1)
    return as_scale(values - values.min(), items, "case_v")


def bradley_terry(counts: Any) -> pd.Series:
    """Return the closed-form Bradley-Terry scale: each item's mean log-odds, summing to zero.

    This is the least-squares estimate. `PairedComparisonModel` gives the maximum-likelihood one.
    """
    shares, items = _finite_shares(counts, "The closed-form Bradley-Terry scale")
    return as_scale(special.logit(shares).mean(axis=1), items, "bradley_terry")


def edwards(counts: Any, *, limit: float = 0.02) -> pd.Series:
    """Return Case V without the proportions beyond `limit` and 1 - `limit`, the lowest at zero.

    Items are ordered by their summed proportions. The gap between neighbours is their mean
    difference of Φ⁻¹(p) over the items for which both have one. Pairs may be missing.
    """
    if not 0 < limit < 0.5:
        raise ValueError(f"limit must lie between 0 and 0.5, not {limit!r}.")
    shares, items = read_shares(counts)
    kept = np.abs(shares - 0.5) <= 0.5 - limit + 1e-12
    z = special.ndtri(np.where(kept, shares, np.nan))
    # Break ties by the mean of z, so that the order of the rows does not matter.
    order = np.lexsort((np.nanmean(z, axis=1), np.nanmean(shares, axis=1).round(12)))
    steps = np.diff(z[order], axis=0)
    unlinked = np.isnan(steps).all(axis=1)
    if unlinked.any():
        at = int(unlinked.argmax())
        raise InputError(
            f"Without the extreme proportions, nothing measures the gap between "
            f"{name_pair(items, order[at], order[at + 1])}. ",
            *use_instead("krus_kennedy", "PairedComparisonModel"),
        )
    values = np.zeros(len(items))
    values[order[1:]] = np.nanmean(steps, axis=1).cumsum()
    return as_scale(values - values.min(), items, "edwards")


def guilford(counts: Any) -> pd.Series:
    """Return `edwards` with Guilford's limits, .023 and .977."""
    return edwards(counts, limit=0.023).rename("guilford")


def krus_kennedy(counts: Any, n: float | None = None) -> pd.Series:
    """Return Krus and Kennedy's scale: each item's mean of (b - c) / √(b + c), summing to zero.

    b and c are a pair's two counts. For a matrix of proportions, give `n`, the number of judges.
    The formula takes every pair to be judged equally often, and warns where that is far from so.

    >>> krus_kennedy([[0, 4], [0, 0]]).tolist()
    [1.0, -1.0]
    >>> krus_kennedy([[0.5, 1.0], [0.0, 0.5]], n=4).tolist()
    [1.0, -1.0]
    """
    cells, items = read_counts(counts)
    sums = cells + cells.T
    require_complete(sums == 0, items, "Krus and Kennedy's scale", *_FOR_GAPS)
    np.fill_diagonal(sums, 1)
    leads, totals = (cells - cells.T) / sums, read_totals(cells, n)
    values = (leads * np.sqrt(totals)).mean(axis=1)
    _warn_of_unequal_counts(totals, values, leads.mean(axis=1), items)
    return as_scale(values, items, "krus_kennedy")


def _warn_of_unequal_counts(totals: Floats, values: Floats, even: Floats, items: pd.Index) -> None:
    """`even` is in proportion to the scale that the same shares would give with equal counts."""
    counts = totals[~np.eye(len(items), dtype=bool)]
    turned = np.argwhere((values[:, None] > values) & (even[:, None] < even - 0.01))
    if counts.max() <= _NEARLY_EQUAL * counts.min() and not len(turned):
        return
    example = ""
    if len(turned):
        example = f" With equal counts, {name_pair(items, *turned[0])} would change places."
    warnings.warn(
        "Krus and Kennedy's scale takes every pair to be judged equally often, but the counts run "
        f"from {counts.min():,.6g} to {counts.max():,.6g}, so it may misorder items.{example} "
        "Case V and the Bradley-Terry model allow for that.",
        stacklevel=3,
    )


def _finite_shares(counts: Any, method: str) -> tuple[Floats, pd.Index]:
    shares, items = read_shares(counts)
    require_complete(np.isnan(shares), items, method, *_FOR_GAPS)
    unanimous = np.argwhere(shares.T == 0)
    if len(unanimous):
        more = f" (and {len(unanimous) - 1:,} more)" * (len(unanimous) > 1)
        raise InputError(
            f"{method} is infinite for the unanimous pair {name_pair(items, *unanimous[0])}",
            f"{more}. ",
            *use_instead("krus_kennedy", "edwards", "guilford", "PairedComparisonModel"),
        )
    return shares, items
