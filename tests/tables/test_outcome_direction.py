"""A 1 is not taken for a's win where the header or the features show that it is b's."""

import numpy as np
import pandas as pd
import pytest

from prefelicit import as_grades
from tests.tables.test_logs import read

RNG = np.random.default_rng(0)
PAIRS = pd.DataFrame(RNG.uniform(1, 9, (200, 4)), columns=["time1", "cost1", "time2", "cost2"])
GRADES = np.sign(PAIRS @ [-0.5, -0.5, 0.5, 0.5] + RNG.logistic(size=200)).astype(int).tolist()
FIRST_WON = (np.array(GRADES) > 0).astype(int)


def grades(header, outcomes, **settings):
    text = PAIRS.assign(**{header: outcomes}).to_csv(index=False)
    return read(text, outcome=header, **settings).comparisons.grades.tolist()


@pytest.mark.parametrize(
    ("header", "outcomes"),
    [("chose2", 1 - FIRST_WON), ("chose_2", FIRST_WON == 0), ("chose1", FIRST_WON)],
)
def test_a_header_says_whose_win_is_marked(header, outcomes):
    assert grades(header, outcomes) == GRADES


def test_options_counted_from_zero_are_refused_until_the_answers_are_listed():
    assert grades("choice", FIRST_WON) == GRADES
    with pytest.raises(ValueError, match="people prefer more of 'time', 'cost'"):
        grades("choice", 1 - FIRST_WON)
    assert grades("choice", 1 - FIRST_WON, answers=["0", "1"]) == GRADES
    assert grades("choice", 1 - FIRST_WON, answers=["1", "0"]) == [-each for each in GRADES]


def test_one_price_shows_it_only_where_the_header_suits_a_position():
    pairs = PAIRS.drop(columns=["time1", "time2"])
    assert read(pairs.assign(won=1 - FIRST_WON).to_csv(index=False), outcome="won")
    with pytest.raises(ValueError, match="people prefer more of 'cost'"):
        read(pairs.assign(choice=1 - FIRST_WON).to_csv(index=False), outcome="choice")


@pytest.mark.parametrize(
    ("headers", "outcomes", "expected"),
    [
        (["home", "away", "away_win"], [1, 0], [-1, 1]),
        (["home", "away", "home_win"], [1, 0], [1, -1]),
        (["away", "home", "HomeWin"], [True, False], [-1, 1]),
        (["model_a", "model_b", "winner_model_b"], [1, 0.5], [-1, 0]),
        (["a", "b", "outcome_b"], [1, 0], [1, -1]),
        (["white_id", "black_id", "winner"], ["black", "draw"], [-1, 0]),
        (["black", "white", "winner"], ["black", "white"], [1, -1]),
    ],
)
def test_results_follow_the_headers_of_the_items(headers, outcomes, expected):
    table = pd.DataFrame(dict(zip(headers, [["x", "y"], ["y", "z"], outcomes], strict=True)))
    a, b, outcome = (table[header] for header in headers)
    assert as_grades(outcome, a, b).tolist() == expected
