"""The same answers mean the same in every container and spelling, and through every interface.

Each way of giving them has two allowed results: the plain fit, or an error that names the cause.
"""

import io
import sys
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from prefelicit import PairedComparisonModel, PreferenceClassifier, as_grades, load
from prefelicit.cli.main import main
from prefelicit.tracking.packaging import write_mlflow_model
from prefelicit.tracking.store import import_mlflow, quiet_mlflow

RANDOM = np.random.default_rng(0)
TIMES = RANDOM.integers(10, 60, (2, 72))
PAIRS = pd.DataFrame({"user": np.arange(72) % 6 + 5, "time_a": TIMES[0], "time_b": TIMES[1]})
GAMES = pd.DataFrame({"a": np.resize([*"pqrs"], 72), "b": np.resize([*"xyz"], 72)})
MARGINS = (TIMES[1] - TIMES[0]) * (PAIRS["user"] - 6).to_numpy() / 20 + RANDOM.logistic(size=72)
OPTIONS = pd.DataFrame({"query": 1, "user": 7, "time": [20, 35, 50]})

ANSWERS = {
    "wins": np.where(MARGINS > 0, 1, -1),
    "ties": np.digitize(MARGINS, [-0.6, 0.6]) - 1,
    "graded": np.digitize(MARGINS, [-2, -0.6, 0.6, 2]) - 2,
}
# What an estimator takes as it is, and then what `as_grades` and files also take.
PLAIN = [{k: k for k in range(-2, 3)}, {1: 1, -1: 0}, {1: 1.0, -1: 0.0}, {1: True, -1: False}]
WRITTEN = [
    {1: 1, -1: 2},
    {1: "1", 0: "X", -1: "2"},
    {1: 1.0, 0: 0.5, -1: 0.0},
    {1: "A", 0: "Tie", -1: "b "},
    {1: "left", 0: "equal", -1: "right"},
    {1: "model_a", 0: "tie (bothbad)", -1: "model_b"},
    {1: "W", 0: "D", -1: "L"},
    {1: "1-0", 0: "½-½", -1: "0-1"},
    {2: "+2", 1: "+1", 0: "draw", -1: "-1", -2: "-2"},
]
COLUMNS = [list, np.array, pd.Series, pl.Series, pa.array, lambda y: pd.Series(y).convert_dtypes()]
TABLES = [
    pd.DataFrame,
    pl.from_pandas,
    pa.table,
    lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
]


@cache
def reference(kind):
    return PreferenceClassifier("linear", user="user", scale="signed").fit(PAIRS, ANSWERS[kind])


def command(*arguments, table):
    result = CliRunner().invoke(
        main, arguments, input=table.to_csv(index=False), catch_exceptions=False
    )
    assert not result.exit_code, result.stderr
    return result.stdout


def train(table, path):
    flags = "--user=user", "--basis=linear", "--held-out=none", "--no-track"
    command("train", "-", f"--out={path}", *flags, table=table)
    return load(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("agreement")


@pytest.fixture(scope="module")
def served(folder):
    """Each kind's trained model, as MLflow loads it."""
    models = {}
    with quiet_mlflow(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        for kind, y in ANSWERS.items():
            write_mlflow_model(train(PAIRS.assign(outcome=y), folder / "model"), folder / kind)
            models[kind] = import_mlflow().pyfunc.load_model(folder / kind)
    return models


@settings(max_examples=25, phases=[Phase.generate])  # shrinking would take minutes
@given(kind=st.sampled_from(list(ANSWERS)), data=st.data())
def test_the_same_answers_give_the_same_model_or_a_named_error(kind, data, folder, served):
    def pick(choices):
        return data.draw(st.sampled_from(choices))

    def spelled(grades):
        """Return the answers as a file holds them, and as an estimator gets them."""
        spelling = pick([each for each in PLAIN + WRITTEN if {*ANSWERS[kind]} <= each.keys()])
        labels = [spelling[grade] for grade in grades]
        y = pick(COLUMNS)(labels)
        if not any(spelling is each for each in PLAIN):
            y = pick(COLUMNS)(as_grades(y).tolist())
        return labels, y

    def respelled(table):
        """Return the table with its headers and its users' ids written another way."""
        ids = table["user"].map(pick([int, float, str, " {}".format, "{}.0".format]))
        return table.assign(user=ids).rename(columns=pick([str, str.title, str.upper]))

    grades, right = ANSWERS[kind], reference(kind)
    labels, y = spelled(grades)
    in_python = PreferenceClassifier("linear", user="user").fit(pick(TABLES)(PAIRS), y)
    by_command = train(PAIRS.assign(outcome=labels), folder / "model")

    options, expected = respelled(OPTIONS), right.rank(OPTIONS, "query")
    printed = command("rank", str(folder / "model"), "-", "--query=query", table=options)
    for ranked in (
        in_python.rank(pick(TABLES)(options), "query"),
        pd.read_csv(io.StringIO(printed)),
        # MLflow refuses a feature's other spellings, by name.
        served[kind].predict(options.rename(columns={options.columns[-1]: "time"})),
    ):
        for column in ("utility", "rank", "probability"):
            assert ranked[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-3)

    # A few later answers, which may lack the grades that would show their scale.
    rows = data.draw(st.lists(st.integers(0, len(PAIRS) - 1), min_size=1, max_size=5, unique=True))
    later, X = grades[rows], pick(TABLES)(respelled(PAIRS.iloc[rows].reset_index(drop=True)))
    learned = deepcopy(right).update(PAIRS.iloc[rows], later, scale="signed")
    for model in (in_python, by_command):
        y_later = later
        try:
            y_later = spelled(later)[1]
            assert model.score(X, y_later) == right.score(PAIRS.iloc[rows], later)
            margins = model.update(X, y_later).decision_function(PAIRS)
            assert margins == pytest.approx(learned.decision_function(PAIRS), abs=1e-3)
        except ValueError as error:
            assert np.asarray(y_later).min() == 0, "only a 0 with no negative grade is unclear"
            assert "which side won" in str(error) or "No outcome is a win for b" in str(error)

    strengths = PairedComparisonModel(scale="signed").fit(GAMES, grades).strengths_
    rated = PairedComparisonModel().fit(pick([*TABLES, np.array])(GAMES), y)
    board = pd.read_csv(io.StringIO(command("rate", "-", table=GAMES.assign(outcome=labels))))
    assert rated.strengths_ == pytest.approx(strengths)
    assert board.sort_values("item")["strength"].tolist() == pytest.approx(strengths, abs=1e-3)
