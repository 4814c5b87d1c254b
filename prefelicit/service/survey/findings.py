"""What onboarding learned of a person, in plain words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.service.survey.cards import cell_words, feature_title

Utility = Callable[[pd.DataFrame], Floats]

_N_ROWS, _N_LEVELS = 40, 12
_QUANTILES = [0.05, 0.275, 0.5, 0.725, 0.95]
_LITTLE = 0.1  # of the largest swing
_NOTABLY = 1.25  # times the usual share
_PEAK = 0.25  # of a swing: how far an ideal point must stand above both ends


@dataclass(frozen=True)
class Finding:
    """A feature, its swing in utility as a share of the largest, and what to say of it."""

    name: str
    share: float
    words: str


def describe_tastes(
    options: pd.DataFrame, features: Sequence[str], own: Utility, usual: Utility
) -> list[Finding]:
    """Compare a person's partial dependence on each feature with the population's.

    >>> flats = pd.DataFrame({"rent": [7, 8, 9], "size": [4, 6, 5]})
    >>> own, usual = lambda x: x["size"] - 4 * x["rent"], lambda x: x["size"] - x["rent"]
    >>> describe_tastes(flats, ["size", "rent"], own, usual)[0].words
    'You prefer less. It matters more to you than to most people.'
    """
    rows = options.iloc[:: -(-len(options) // _N_ROWS)]
    grids = {name: grid for name in features if len(grid := _grid(options[name])) > 1}
    if not grids:
        return []
    varied = [rows.assign(**{name: value}) for name, grid in grids.items() for value in grid]
    table = pd.concat(varied, ignore_index=True)
    ends = np.cumsum([len(grid) for grid in grids.values()])[:-1]
    curves, usual_curves = (
        np.split(np.reshape(utility(table), (-1, len(rows))).mean(axis=1), ends)
        for utility in (own, usual)
    )
    swings, usual_swings = (
        np.array([np.ptp(curve) for curve in each]) + 1e-12 for each in (curves, usual_curves)
    )
    # Shares, since a person who answers consistently has larger swings in everything.
    ratios = (swings / swings.sum()) / (usual_swings / usual_swings.sum())
    findings = [
        Finding(feature_title(name), share, _words(options[name], grid, curve, share, ratio))
        for (name, grid), curve, share, ratio in zip(
            grids.items(), curves, swings / swings.max(), ratios, strict=True
        )
    ]
    return sorted(findings, key=lambda finding: -finding.share)


def _grid(column: pd.Series) -> list:
    if column.dtype.kind not in "iuf":
        counts = column.value_counts()
        return counts.index[counts > 0][:_N_LEVELS].tolist()
    values = column.dropna()
    grid = values.quantile(_QUANTILES, interpolation="nearest").unique()
    return grid.tolist() if len(grid) > 1 else sorted(values.agg(["min", "max"]).dropna().unique())


def _words(column: pd.Series, grid: list, curve: Floats, share: float, ratio: float) -> str:
    best, worst = cell_words(grid[curve.argmax()]), cell_words(grid[curve.argmin()])
    if share < _LITTLE or np.ptp(curve) < 1e-9:
        return "It makes little difference to you."
    if column.dtype.kind not in "iuf":
        liking = f"You prefer “{best}” to “{worst}”."
    elif curve.max() - max(curve[0], curve[-1]) > _PEAK * np.ptp(curve):
        liking = f"You prefer about {best}."
    else:
        liking = f"You prefer {'more' if curve[-1] > curve[0] else 'less'}."
    if 1 / _NOTABLY <= ratio <= _NOTABLY:
        return liking
    return f"{liking} It matters {'more' if ratio > 1 else 'less'} to you than to most people."
