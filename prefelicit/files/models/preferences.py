"""The state of a fitted `PreferenceClassifier`."""

from copy import copy
from typing import get_args

import numpy as np

from prefelicit.files.models.bases import read_basis, read_fixed, write_basis
from prefelicit.files.models.columns import (
    read_columns,
    read_layout,
    read_variable,
    write_columns,
    write_layout,
    write_variable,
)
from prefelicit.files.models.state import State, restored
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.belief import Belief
from prefelicit.preference.forest import Forest
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone.curves import Direction, Monotone, Reason
from prefelicit.preference.personal import People
from prefelicit.preference.positions import Positions
from prefelicit.preference.ranges import Ranges
from prefelicit.preference.reader import TableReader
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.encoding import Variable


def write(model: PreferenceClassifier) -> State | None:
    if not hasattr(model, "classes_"):
        return None
    model = copy(model)  # of one state, whatever other threads update
    reader, positions = model.reader_, model.positions_
    return State(
        columns=write_columns(model),
        header=reader.columns,
        layout=write_layout(reader.layout),
        variables=[write_variable(each) for each in reader.variables],
        user_column=reader.user,
        users=model.users_.tolist(),
        grades=model.classes_,
        utility=write_utility(model.model_),
        positions=positions and State(starts=positions.starts, effects=positions.effects),
    )


def read(model: PreferenceClassifier, state: State) -> None:
    if not (isinstance(model.classifier, str) or hasattr(model.classifier, "fit")):
        raise ValueError(f"the setting classifier is {model.classifier!r}, not a classifier.")
    read_columns(model, state.part("columns"))
    variables = [read_variable(each) for each in state.parts("variables", at_least=1)]
    model.reader_ = TableReader(
        columns=state.many("header", str),
        layout=read_layout(state.part("layout")),
        variables=variables,
        user=state.one("user_column", str) if state.has("user_column") else None,
    )
    model.users_ = users = np.array(state.many("users", str), dtype=str)
    state.require((users[:-1] <= users[1:]).all(), "users", "sorted")
    model.model_ = fitted = read_utility(state.part("utility"), variables, len(users))
    if isinstance(fitted, UtilityModel):
        n_grades = 2 * len(fitted.thresholds) + 2 - fitted.ties
    else:
        n_grades = len(fitted.levels)
    model.classes_ = state.array("grades", "biuf", n_grades)
    model.positions_ = None
    if state.has("positions"):
        starts = state.part("positions").floats("starts", None)
        model.positions_ = Positions(starts, state.part("positions").floats("effects", len(starts)))


def write_utility(model: UtilityModel | VotingModel) -> State:
    return _write_logistic(model) if isinstance(model, UtilityModel) else _write_voting(model)


def read_utility(
    state: State, variables: list[Variable], n_users: int
) -> UtilityModel | VotingModel:
    if state.choice("kind", ["logistic", "voting"]) == "logistic":
        return _read_logistic(state, variables, n_users)
    return _read_voting(state, variables)


def _write_logistic(model: UtilityModel) -> State:
    people, monotone = model.people, model.monotone
    used = people.rows.max() + 1
    return State(
        kind="logistic",
        basis=write_basis(model.basis),
        coef=model.coef,
        band_basis=write_basis(model.band_basis)
        if len(model.covariance) > len(model.coef)
        else None,
        covariance=model.covariance,
        degrees_of_freedom=model.freedom,
        thresholds=model.thresholds,
        ties=model.ties,
        trends=model.ranges.trends,
        monotonic=[State(**each._asdict()) for each in monotone.directions] if monotone else [],
        least_slope=monotone.least_slope if monotone else 0.0,
        overruled=np.array(model.overruled, dtype=int),
        tastes=State(
            directions=model.directions,
            learned=model.personal,
            prior_mean=model.prior_mean,
            # Row 0 is the prior, for strangers and for users without tastes of their own.
            user_rows=people.rows[:-1],
            means=people.means[:used],
            covariances=people.covariances[:used],
            rival_tastes=_write_rivals(people),
        ),
        log_likelihood=model.log_likelihood,
    )


def _read_logistic(state: State, variables: list[Variable], n_users: int) -> UtilityModel:
    basis, tastes = read_basis(state.part("basis"), variables), state.part("tastes")
    band_basis = (
        read_basis(state.part("band_basis"), variables) if state.has("band_basis") else basis
    )
    size, band_size = len(basis.terms()), len(band_basis.terms())
    state.require(band_size >= size, "band_basis", "at least as large as the basis")
    directions = tastes.floats("directions", None, size)
    means = tastes.floats("means", None, len(directions))
    tastes.require(len(means), "means", "at least the prior's")
    people = People.without_rivals(
        rows=np.append(tastes.indices("user_rows", len(means), n_users), 0),
        means=means,
        covariances=tastes.floats("covariances", *means.shape, len(directions)),
    )
    if tastes.fields.get("rival_tastes") is not None:
        _read_rivals(tastes.part("rival_tastes"), people)
    prior_mean = means[0]
    if "prior_mean" in tastes.fields:
        prior_mean = tastes.floats("prior_mean", len(directions))
    return UtilityModel(
        basis=basis,
        ranges=_read_ranges(state, variables, 1 + len(directions)),
        monotone=_read_monotone(state, len(variables)),
        coef=state.floats("coef", size),
        band_basis=band_basis,
        covariance=state.floats("covariance", band_size, band_size),
        freedom=state.floats("degrees_of_freedom", size),
        thresholds=state.floats("thresholds", None),
        ties=state.one("ties", bool),
        directions=directions,
        people=people,
        prior_mean=prior_mean,
        personal=tastes.one("learned", bool),
        log_likelihood=state.number("log_likelihood"),
        overruled=state.indices("overruled", len(variables), None).tolist(),
    )


def _write_rivals(people: People) -> State | None:
    """Return the other hypotheses on when tastes changed, each with its row of the tastes."""
    rows = [row for row in np.unique(people.rows) if people.rivals[row] is not None]
    if not rows:
        return None
    rivals = Belief.joined(*people.rivals[rows])
    return State(
        rows=np.repeat(rows, [len(each) for each in people.rivals[rows]]),
        log_odds=rivals.log_odds,
        means=rivals.means,
        covariances=rivals.covariances,
    )


def _read_rivals(state: State, people: People) -> None:
    n_rows, width = people.means.shape
    rows = state.indices("rows", n_rows, None, lowest=1).astype(int)
    state.require((rows[:-1] <= rows[1:]).all(), "rows", "sorted")
    rivals = Belief(
        state.floats("log_odds", len(rows)),
        state.floats("means", len(rows), width),
        state.floats("covariances", len(rows), width, width),
    )
    # Each user gets copies, so that those of a forgotten user leave memory.
    for row, start, count in zip(
        *np.unique(rows, return_index=True, return_counts=True), strict=True
    ):
        people.rivals[row] = rivals.take(start + np.arange(count))


def _read_ranges(state: State, variables: list[Variable], n_outputs: int) -> Ranges:
    numbers = np.flatnonzero([variable.levels is None for variable in variables])
    return Ranges(numbers, state.floats("trends", n_outputs, len(numbers)))


def _read_monotone(state: State, n_variables: int) -> Monotone | None:
    directions, least_slope = [], state.number("least_slope")
    for curve in state.parts("monotonic"):
        knots = curve.floats("knots", None)
        curve.require(len(knots) >= 2, "knots", "at least two")
        variable, sign = curve.index("variable", n_variables), curve.choice("sign", [-1, 1])
        directions.append(
            Direction(variable, sign, curve.choice("reason", get_args(Reason)), knots)
        )
    return Monotone(directions, least_slope) if directions else None


def _write_voting(model: VotingModel) -> State:
    classifier = model.classifier
    return State(
        kind="voting",
        basis=write_basis(model.basis),
        levels=model.levels,
        levels_shown=model.levels_shown,
        doubt=model.doubt,
        rivals=model.rivals,
        trends=model.ranges.trends,
        classifier=_write_forest(classifier) if isinstance(classifier, Forest) else classifier,
    )


def _read_voting(state: State, variables: list[Variable]) -> VotingModel:
    model = restored(
        VotingModel,
        basis=read_fixed(state.part("basis"), variables),
        variables=variables,
        levels=state.array("levels", "iu", None),
        levels_shown=state.one("levels_shown", int),
        doubt=state.positive("doubt"),
        rivals=state.floats("rivals", len(variables), None),
        ranges=_read_ranges(state, variables, 1),
    )
    state.require(model.rivals.size, "rivals", "at least one option")
    model.classifier = state.value("classifier")
    if isinstance(model.classifier, State):
        n_inputs = model.inputs(model.rivals, model.rivals).shape[1]
        model.classifier = _read_forest(model.classifier, n_inputs, len(model.levels))
    state.require(hasattr(model.classifier, "classes_"), "classifier", "a fitted classifier")
    return model


def _write_forest(forest: Forest) -> State:
    return State(
        classes=forest.classes_,
        tree_sizes=forest.sizes,
        left=forest.left,
        right=forest.right,
        feature=forest.feature,
        threshold=forest.threshold,
        gaps_go_left=forest.gaps_go_left,
        leaf_shares=forest.leaf_shares,
    )


def _read_forest(state: State, n_inputs: int, n_levels: int) -> Forest:
    classes, left = state.indices("classes", n_levels, None), state.array("left", "iu", None)
    count = len(left)
    return Forest(
        classes_=classes,
        sizes=state.indices("tree_sizes", count + 1, None, lowest=1),
        left=left,
        right=state.array("right", "iu", count),
        feature=state.indices("feature", n_inputs, count, lowest=-2),
        threshold=state.floats("threshold", count),
        gaps_go_left=state.array("gaps_go_left", "b", count),
        leaf_shares=state.floats("leaf_shares", int((left < 0).sum()), len(classes)),
    )
