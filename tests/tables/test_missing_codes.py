import numpy as np
import pytest

from prefelicit import ExpertPanelModel
from prefelicit.tables.missing_codes import find_codes

LIKERT = [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("marks", "codes"),
    [
        *((LIKERT, [code]) for code in (-999, -99, -9, -1, 9, 88, 99, 999)),
        (LIKERT, [-9, -2, -1, 98, 99]),
        (range(1, 8), [9]),
        (range(11), [-1, 99]),
        (range(-3, 4), [-99, -9, 99]),
        (range(101), [-1, 999]),
        ([0, 1], [-9, 99]),
        (range(101), []),
        (range(40, 100), []),
        (range(1, 10), []),
        (range(-10, 11), []),
        ([-9, -5, -2, 0, 3, 8], []),
        ([1, 3, 5, 7, 9], []),
        ([-1, 0, 1, 2, 3], []),
        ([-2, -1, 1, 2], []),
        ([-1, 1], []),
        ([77, 88, 99], []),
        ([-77, -10, 40, 90], []),
        ([-1.0, -0.3, 2.5, 6.1], []),
    ],
)
def test_codes_are_told_from_marks(marks, codes):
    scores = np.repeat([*marks, *codes], 5).astype(float)
    assert find_codes(scores, one_digit=True).tolist() == codes


def test_the_estimator_refuses_a_code_unless_its_scale_is_stated():
    X, y = [[expert, project] for expert in "xy" for project in "ABC"], [1, 2, 5, 99, 3, 4]
    with pytest.raises(ValueError, match="99 at position 3"):
        ExpertPanelModel().fit(X, y)
    assert ExpertPanelModel(scale=(0, 100)).fit(X, y).scale_[1] == 100
