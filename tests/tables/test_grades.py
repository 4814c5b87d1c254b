import numpy as np
import pytest

from prefelicit.tables.grades import GradeScale, read_grades, read_weights


@pytest.mark.parametrize(
    ("y", "scale", "expected"),
    [
        ([True, False], "signed", [1, -1]),
        ([1, 1], "auto", [1, 1]),
        ([1, 0], "auto", [1, -1]),
        ([1, 0], "signed", [1, 0]),
        ([2, 0, -1], "auto", [2, 0, -1]),
    ],
)
def test_grades_are_read(y, scale, expected):
    assert read_grades(y, scale)[0].tolist() == expected


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2], "which side won"),
        ([0, 0.5, 1], "which side won"),
        (["a"], "as_grades"),
        ([1, np.nan], "position 1"),
    ],
)
def test_labels_that_need_a_guess_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        read_grades(y)


def test_continuous_grades_are_refused():
    with pytest.raises(ValueError, match="continuous"):
        GradeScale.of(np.linspace(-1, 2, 200))


@pytest.mark.parametrize(
    ("weights", "message"), [([1, -1], "position 1"), ([0, 0], "zero"), ([1], "2 rows")]
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        read_weights(weights, 2)
