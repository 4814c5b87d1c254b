"""The state that says how a fitted model reads a table."""

from typing import Any

import numpy as np

from prefelicit.files.models.state import Size, State
from prefelicit.tables.encoding import Variable
from prefelicit.tables.pairs import PairLayout


def write_columns(model: Any) -> State:
    """Store scikit-learn's `n_features_in_` and `feature_names_in_`."""
    names = getattr(model, "feature_names_in_", None)
    return State(count=model.n_features_in_, names=None if names is None else names.tolist())


def read_columns(model: Any, state: State, count: Size = None) -> None:
    model.n_features_in_ = (
        state.one("count", int) if count is None else state.choice("count", [count])
    )
    if state.has("names"):
        names = state.many("names", str, model.n_features_in_)
        model.feature_names_in_ = np.array(names, dtype=object)


def write_layout(layout: PairLayout) -> State:
    return State(
        features=layout.features,
        context=layout.context,
        twins=layout.twins,
        suffixes=layout.suffixes,
    )


def read_layout(state: State) -> PairLayout:
    state.require(state.value("features"), "features", "at least one name")
    return PairLayout(
        features=state.many("features", str),
        context=state.many("context", str),
        twins=state.many("twins", str),
        suffixes=state.many("suffixes", str, 2),
    )


def write_variable(variable: Variable) -> State:
    shared = {"column": variable.column, "context": variable.is_context}
    if variable.levels is not None:
        return State(kind="category", **shared, levels=variable.levels, shares=variable.shares)
    if variable.marks_gaps:
        return State(kind="gaps", **shared, times=variable.reads_times)
    scaling = {"low": variable.low, "span": variable.span, "scaled_mean": variable.mean}
    return State(kind="number", **shared, times=variable.reads_times, **scaling)


def read_variable(state: State) -> Variable:
    kind = state.choice("kind", ["number", "category", "gaps"])
    column, is_context = state.one("column", str), state.one("context", bool)
    if kind == "category":
        levels = state.many("levels", str)
        shares = state.floats("shares", len(levels))
        return Variable(column, is_context, levels=levels, shares=shares)
    times = state.one("times", bool)
    if kind == "gaps":
        return Variable(column, is_context, marks_gaps=True, reads_times=times)
    low, span, mean = state.number("low"), state.positive("span"), state.number("scaled_mean")
    return Variable(column, is_context, low, span, mean, reads_times=times)
