import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import PreferenceClassifier, as_grades, kendall_distance
from prefelicit.cli.main import main
from tests.preference.routes import pairs_of


def outcomes(counts):
    return np.repeat(list(counts), list(counts.values()))


@pytest.mark.parametrize(
    "counts",
    [
        {1: 36, 2: 36, -1: 1},
        {1: 4, 2: 4, -1: 1},
        {1: 400, 2: 400, -1: 200},
        {1: 100, 2: 100, -1: 3},
        {0: 20, 1: 20, -1: 1},
        {0: 450, 1: 450, -1: 50},
        {0: 5, 1: 5, -9: 3},
        {1: 5, -1: 5, 99: 1},
        {2: 9, 1: 9, 0: 9, -1: 9, -2: 9, 9: 2},
        {1: 50, -1: 50, -99: 30},
    ],
    ids=str,
)
def test_a_code_for_no_answer_is_refused_by_its_row(counts):
    y = outcomes(counts)
    first = np.argmax(y == y[-1])
    X, _ = pairs_of(lambda x: x[0], len(y), 1)
    found = rf"outcome {y[first]} at position {first}\b.*no answer"
    with pytest.raises(ValueError, match=found):
        PreferenceClassifier("linear").fit(X, y)
    with pytest.raises(ValueError, match=found):
        kendall_distance(y, -y)
    with pytest.raises(ValueError, match=rf"at row {first + 2}\b"):
        as_grades(pd.Series(y.astype(str), index=np.arange(len(y)) + 2))
    assert as_grades(y, scale="signed").tolist() == y.tolist()


@pytest.mark.parametrize(
    "counts",
    [
        {1: 300, 0: 550, -1: 150},  # chess
        {1: 5, 0: 4, -1: 1},
        {1: 500, -1: 1},
        {2: 3, 1: 3, -1: 1},
        {2: 40, 1: 30, 0: 20, -1: 8, -2: 2},
        {9: 2, 1: 9, -1: 9, -9: 1},
        {100: 5, 50: 9, 0: 9, -50: 9},
        {9: 1, 5: 2, 3: 9, 2: 20, 1: 40, 0: 40, -1: 30, -2: 10},  # goal differences
        {3: 1, -7: 1, 2: 1, -1: 1, 24: 1},
    ],
    ids=str,
)
def test_uneven_grades_are_grades(counts):
    assert as_grades(outcomes(counts)).tolist() == outcomes(counts).tolist()


def test_two_rare_codes_are_no_mirror_of_two_common_outcomes():
    with pytest.raises(ValueError, match=r"-2 at row 200 \(and 4 more"):
        as_grades(outcomes({1: 100, 2: 100, -2: 2, -1: 3}))


def test_words_and_names_may_be_lopsided():
    assert as_grades(outcomes({"a": 50, "tie": 50, "b": 1}))[-1] == -1
    winners, a = outcomes({5: 50, 6: 50, -1: 1}), outcomes({5: 50, 6: 51})
    assert as_grades(winners, a, -1, scale="names")[-1] == -1


def test_a_fitted_model_scores_no_code():
    X, y = pairs_of(lambda x: x[0], 60, 1)
    with pytest.raises(ValueError, match="-1 at position 59"):
        PreferenceClassifier("linear").fit(X, y).score(X, np.r_[y[:-1] > 0, -1])


@pytest.mark.parametrize(
    ("command", "header"), [(["rate"], "a,b,outcome"), (["train", "--out=m"], "x_a,x_b,outcome")]
)
def test_the_commands_name_the_row(command, header, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{k % 3},{3 + k % 4},{y}" for k, y in enumerate(outcomes({1: 20, -1: 1, 2: 20}))]
    result = CliRunner().invoke(main, [*command, "-"], input="\n".join([header, *rows]))
    assert result.exit_code
    assert "outcome -1 at row 22" in " ".join(result.stderr.split())
