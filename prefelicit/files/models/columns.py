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
    shared: dict[str, Any] = {"column": variable.column, "context": variable.is_context}
    # Each of these fields is absent where it has the meaning that it had in format 1.
    if not variable.averages_gaps:
        shared["new_gaps"] = "worst"
    if not variable.durations_in_seconds:
        shared["durations"] = "minutes"
    if variable.reads_dates:
        shared["dates"] = True
    if variable.levels is not None:
        return State(kind="category", **shared, levels=variable.levels, shares=variable.shares)
    if variable.marks_gaps:
        return State(kind="gaps", **shared, times=variable.reads_times)
    scaling = {"low": variable.low, "span": variable.span, "scaled_mean": variable.mean}
    return State(kind="number", **shared, times=variable.reads_times, **scaling)


def read_variable(state: State) -> Variable:
    kind = state.choice("kind", ["number", "category", "gaps"])
    times = kind != "category" and state.one("times", bool)
    variable = Variable(
        state.one("column", str),
        state.one("context", bool),
        marks_gaps=kind == "gaps",
        reads_times=times,
        reads_dates=_says(state, "dates", True),
        durations_in_seconds=not _says(state, "durations", "minutes"),
        averages_gaps=not _says(state, "new_gaps", "worst"),
    )
    if kind == "category":
        variable.levels = state.many("levels", str)
        variable.shares = state.floats("shares", len(variable.levels))
    elif kind == "number":
        variable.low, variable.span = state.number("low"), state.positive("span")
        variable.mean = state.number("scaled_mean")
    return variable


def _says(state: State, name: str, value: Any) -> bool:
    """Return whether an optional field is there, with the one value that it may have."""
    return name in state.fields and state.choice(name, [value]) == value
