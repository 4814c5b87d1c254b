import numpy as np
import pandas as pd
import pytest

from prefelicit.tables.outcomes import as_grades


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["a", " B", "Tie "], [1, -1, 0]),
        (["LEFT", "right", "draw"], [1, -1, 0]),
        (["model_a", "Model B", "tie (bothbad)"], [1, -1, 0]),
        ([1, 2, 2], [1, -1, -1]),
        (["1", "2.0", "tie"], [1, -1, 0]),
        (["1", "X", "2"], [1, 0, -1]),
        (["W", "D", "L"], [1, 0, -1]),
        ([True, False], [1, -1]),
        (["TRUE", "false"], [1, -1]),
        ([1, 0, 1], [1, -1, 1]),
        ([1, 0.5, 0], [1, 0, -1]),
        (["1-0", "½-½", "0-1", "1/2-1/2"], [1, 0, -1, 0]),
        (["+2", "−1", "0"], [2, -1, 0]),
        (["+2", "+1"], [2, 1]),
        ([1.5, -0.5], [1.5, -0.5]),
        ([], []),
    ],
)
def test_known_spellings(outcomes, expected):
    assert as_grades(outcomes).tolist() == expected


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_unknown_outcome_names_its_row(dtype):
    outcomes = pd.Series(["a", "b", "abandoned"], index=[2, 3, 4], dtype=dtype)
    with pytest.raises(ValueError, match="'abandoned' in row 4"):
        as_grades(outcomes)


@pytest.mark.parametrize(
    "outcomes", [["a", "b", "d"], ["a", "b", "x"], [1, -1, "?"], [1, -1, np.inf], ["a", "b", "0"]]
)
def test_unknown_outcome_is_never_a_tie(outcomes):
    with pytest.raises(ValueError, match=r"Unknown outcome .* in row 2"):
        as_grades(outcomes)


@pytest.mark.parametrize("gap", [None, np.nan, "", "  "])
def test_missing_outcome(gap):
    with pytest.raises(ValueError, match="row 1 is missing"):
        as_grades(["a", gap])


@pytest.mark.parametrize("outcomes", [[0, 1, 2], [1, 2, 3, 4, 5], ["H", "D", "A"]])
def test_open_direction_is_refused(outcomes):
    with pytest.raises(ValueError, match="do not say which side won"):
        as_grades(outcomes)


def test_stated_scales():
    assert as_grades([0, 1, 2], scale="signed").tolist() == [0, 1, 2]
    assert as_grades([1, 2, 3, 4], options=range(4, 0, -1)).tolist() == [-2, -1, 1, 2]
    assert as_grades(["Bus", "?"], options=["train", "?", "bus"]).tolist() == [-1, 0]
    assert as_grades([0, 1], a=0, b=1, scale="names").tolist() == [1, -1]
    with pytest.raises(ValueError, match="'6' in row 1"):
        as_grades([1, 6], options=range(1, 6))
    with pytest.raises(ValueError, match="different answers"):
        as_grades(["x"], options=["x", "X"])


def test_winners_names():
    a, b = ["a", "b", "c", "Go"], ["b", "a", "a", "GO"]
    assert as_grades(["b", "B ", "c", "GO"], a, b).tolist() == [-1, 1, 1, -1]
    assert as_grades([7.0, 2.0], [1, 2], ["7", "1"]).tolist() == [-1, 1]
    with pytest.raises(ValueError, match="'Chile' in row 1"):
        as_grades(["Peru", "Chile"], ["Peru", "Peru"], ["Chile", "Cuba"])


def test_name_that_is_also_a_side_is_refused():
    a, b = ["A", "B"], ["B", "A"]
    with pytest.raises(ValueError, match="row 1 could be a side or an item's name"):
        as_grades(["A", "A"], a, b)
    assert as_grades(["A", "A"], a, b, scale="names").tolist() == [1, -1]
    assert as_grades(["A", "A"], a, b, options=["a", "b"]).tolist() == [1, 1]


def test_column_names_say_which_side_is_which():
    table = pd.DataFrame({"model_a": ["x"] * 3, "model_b": "y", "HomeTeam": "x", "AwayTeam": "y"})
    votes = ["model_a", "tie", "model_b"]
    assert as_grades(votes, table.model_b, table.model_a).tolist() == [-1, 0, 1]
    assert as_grades(list("HDA"), table.HomeTeam, table.AwayTeam).tolist() == [1, 0, -1]
    loud = table.rename(columns=str.upper)
    assert as_grades(list("HDA"), loud.HOMETEAM, loud.AWAYTEAM).tolist() == [1, 0, -1]
    assert as_grades(list("HDA"), table.AwayTeam, table.HomeTeam).tolist() == [-1, 0, 1]
