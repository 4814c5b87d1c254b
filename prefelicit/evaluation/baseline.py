"""The logit that a choice modeller would write: linear, with context changing the weights."""

import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.evaluation.scores import SUFFIXES
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.reader import TableReader
from prefelicit.preference.screening import ColumnWarning
from prefelicit.tables.encoding import Variable
from prefelicit.tables.logs import TrainingLog

_MOST_TERMS, _MOST_CELLS = 200, 20_000_000

Factor = tuple[int, int | None]  # a variable, and its level if it is a category


def linear_logit(log: TrainingLog) -> tuple[PreferenceClassifier, TrainingLog]:
    """Return the baseline, and the log with a column for each product of label and context.

    Where options have no label, the products are of their numbers. Many products would overfit,
    so with them the model learns a prior.
    """
    data, slates = log.comparisons, log.slates
    model = PreferenceClassifier(basis="linear", C=np.inf, position=log.position, scale="signed")
    with warnings.catch_warnings(action="ignore", category=ColumnWarning):
        reader = TableReader.fit(data, SUFFIXES, log.user, with_context=True, position=log.position)
    variables = reader.variables
    features = _factors(variables, reader.layout.features)
    context = _factors(variables, reader.layout.context)
    labels = [(index, level) for index, level in features if level is not None]
    # Rare levels are the first to go when there are too many products.
    terms = sorted(
        product(labels or features, context), key=lambda term: sum(f[1] or 0 for f in term)
    )
    if not (terms := terms[: min(_MOST_TERMS, _MOST_CELLS // len(data))]):
        return model, log

    def widened(table: pd.DataFrame, options: Floats, suffix: str = "") -> pd.DataFrame:
        products = {
            f"(product {number}){suffix}": _values(variables, options, feature)
            * _values(variables, options, context)
            for number, (feature, context) in enumerate(terms)
        }
        return pd.concat([table, pd.DataFrame(products, table.index)], axis=1)

    X = data.options
    for options, suffix in zip(reader.sides(data), SUFFIXES, strict=True):
        X = widened(X, options, suffix)
    if slates is not None:
        slates = replace(slates, rows=widened(slates.rows, reader.options(slates.rows)))
    log = replace(log, comparisons=replace(data, options=X), slates=slates)
    return model.set_params(C="auto"), log


def _factors(variables: list[Variable], columns: list[str]) -> list[Factor]:
    """List the numbers, and each category's levels other than the commonest."""
    return [
        (index, level)
        for index, variable in enumerate(variables)
        if variable.column in columns
        for level in (range(1, len(variable.levels))[:_MOST_TERMS] if variable.levels else [None])
    ]


def _values(variables: list[Variable], options: Floats, factor: Factor) -> Floats:
    index, level = factor
    return (
        options[index] - variables[index].mean if level is None else 1.0 * (options[index] == level)
    )
