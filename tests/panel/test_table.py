import numpy as np
import pandas as pd
import pytest

from prefelicit import ExpertPanelModel

ROWS = [("x", "A", "ann", 1), ("y", "A", "ann", 2), ("x", "B", "bob", 4), ("y", "B", "bob", 5)]


def fit(*extra, **settings):
    table = pd.DataFrame([*ROWS, *extra], columns=["Expert", "project", "author", "score"])
    return ExpertPanelModel(**settings).fit(table, table["score"])


@pytest.mark.parametrize(
    ("row", "scale", "message"),
    [
        (
            ("z", "B", "ann", 3),
            None,
            "'B' has two authors, 'bob' and 'ann', at position 2 and position 4",
        ),
        (("z", "B", "bob", 6), (1, 5), "score 6 at position 4 is off the scale"),
        (("z", "B", "bob", 6), (1, 5, 1), "score 6 at position 4 is off the scale"),
        (("z", "B", "bob", 2.5), (1, 5, 1), "2.5 at position 4 is off .* steps of 1"),
        (("z", "B", "bob", np.nan), None, "position 4 is missing"),
        (("z", "B", "bob", np.inf), None, "position 4 is not a finite number"),
        (("z", "B", "bob", "good"), None, "'good' at position 4"),
        ((None, "B", "bob", 3), None, "expert is missing at position 4"),
        (("z", " ", "bob", 3), None, "project is missing at position 4"),
    ],
)
def test_errors_name_the_row(row, scale, message):
    with pytest.raises(ValueError, match=message):
        fit(row, scale=scale)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"judge": [1], "project": [1]}), [1], "no column 'expert'"),
        ([1, 2], [1, 2], "must have the columns"),
        ([("x", "A")], [1, 2], "1 rows"),
        (pd.DataFrame(columns=["expert", "project"]), [], "no scores"),
    ],
)
def test_bad_shapes(X, y, message):
    with pytest.raises(ValueError, match=message):
        ExpertPanelModel().fit(X, y)


def test_one_row_is_enough_to_name_an_author_and_none_need_to():
    panel = fit(("z", "B", None, 4), ("z", "C", "", 3))
    assert panel.projects()["author"].fillna("?").to_dict() == {"A": "ann", "B": "bob", "C": "?"}
    assert panel.authors()["n_projects"].to_dict() == {"ann": 1, "bob": 1}


def test_numbers_stay_numbers_and_text_stays_text():
    panel = ExpertPanelModel().fit({"expert": ["007", "7"], "project": [10, 10]}, [1, 2])
    assert set(panel.experts().index) == {"007", "7"}
    assert list(panel.projects().index) == [10]
    assert panel.authors().empty


@pytest.mark.parametrize(
    ("scores", "stated", "expected"),
    [
        ([1, 3, 5], None, (1, 5, 1)),
        ([0.1, 0.3, 0.4], None, (0.1, 0.4, 0.1)),
        ([2, 3.5, 4], (1, 5), (1, 5, 0.5)),
        ([10, 45, 80], None, (10, 80, 5)),
        ([13, 45, 88], None, (10, 90, 1)),
        ([0.001, np.pi, 9.5], None, (0, 10, 10 / 1000)),
        ([3, 3, 3], None, (2, 4, 1)),
    ],
)
def test_the_scale_is_found(scores, stated, expected):
    panel = ExpertPanelModel(scale=stated).fit([(expert, "A") for expert in "xyz"], scores)
    assert panel.scale_ == pytest.approx(expected)


@pytest.mark.parametrize("scale", [(5, 1), (1,), "15", (1, 5, 3), (1, 5, 0), (1, np.inf), 5])
def test_bad_scales(scale):
    with pytest.raises(ValueError, match=r"scale must|do not lead"):
        fit(scale=scale)
