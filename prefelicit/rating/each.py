"""A scale for each scene, criterion or other part of a study."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_consistent_length

from prefelicit.rating.model import PairedComparisonModel
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.grades import read_grades
from prefelicit.tables.parts import naming_part, split_rows


def fit_each(
    model: PairedComparisonModel,
    X: Any,
    y: Any,
    by: Any,
    sample_weight: Any = None,
    judge: Any = None,
) -> dict[Hashable, PairedComparisonModel]:
    """Fit a copy of `model` for each value of `by`, which has one a row. The rest is as for `fit`.

    >>> X, by = [["x", "y"]] * 4, ["day", "day", "night", "night"]
    >>> scales = fit_each(PairedComparisonModel(), X, [1, 1, -1, -1], by)
    >>> {name: scale.leaderboard().index[0] for name, scale in scales.items()}
    {'day': 'x', 'night': 'y'}
    """
    check_consistent_length(X, y, by)
    X, model = as_pandas(X), clone(model)
    if isinstance(model.scale, str) and model.scale == "auto":
        # A part that happens to hold only wins and ties must not read its 0 as a loss.
        model.set_params(scale="binary" if read_grades(y, "auto")[1] else "signed")

    def take(values: Any, rows: np.ndarray) -> Any:
        if values is None or values is False:
            return values
        if isinstance(values, pd.DataFrame | pd.Series):
            return values.iloc[rows]
        return np.asarray(values)[rows]

    scales = {}
    for name, rows in split_rows(pd.Series(by)).items():
        with naming_part(name, rows):
            scales[name] = clone(model).fit(*(take(v, rows) for v in (X, y, sample_weight, judge)))
    return scales
