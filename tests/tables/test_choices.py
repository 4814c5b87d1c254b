import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prefelicit import pairs_from_choices


def small_log(**changes):
    columns = {
        "user": ["ann", "ann", "ann", "bo", "bo"],
        "query": ["q1", "q1", "q1", "q2", "q2"],
        "option": ["r1", "r2", "r3", "r1", "r2"],
        "chosen": [0, 1, 0, 0, 1],
        "time": [30, 20, 45, np.nan, 15],
        "mode": pd.Categorical(["bus", "rail", "bus", None, "rail"]),
    }
    return pd.DataFrame(columns | changes)


def pair_up(log, **settings):
    return pairs_from_choices(log, user="user", option="option", **settings)


def test_user_stays_single_and_all_else_is_paired():
    X, y = pair_up(small_log())
    assert list(X.columns) == ["user", "time_a", "time_b", "mode_a", "mode_b"]
    assert list(X.index) == ["q1", "q1", "q2"]
    assert X.index.name == "query"
    assert X["mode_a"].dtype == "category"
    assert set(y) == {-1, 1}
    assert np.where(y > 0, X["time_a"], X["time_b"]).tolist() == [20, 20, 15]


@pytest.mark.filterwarnings("ignore:Of .* queries")
@given(st.integers(0, 10_000))
def test_pairs_match_a_loop_whatever_the_row_order(seed):
    random = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "user": random.choice(["a", "b"], 40),
            "query": random.integers(0, 5, 40),
            "chosen": random.random(40) < 0.3,
            "coarse": random.integers(0, 2, 40),
            "row": np.arange(40),
        }
    )
    expected = [
        (winner, loser)
        for _, offered in log.groupby(["user", "query"])
        for winner in offered["row"][offered["chosen"]]
        for loser in offered["row"][~offered["chosen"]]
    ]
    X, y = pairs_from_choices(log, user="user")
    winners, losers = np.where(y > 0, [X["row_a"], X["row_b"]], [X["row_b"], X["row_a"]])
    assert sorted(zip(winners, losers, strict=True)) == sorted(expected)
    assert abs(y.sum()) <= 1

    shuffled, shuffled_y = pairs_from_choices(log.sample(frac=1, random_state=seed), user="user")
    pd.testing.assert_frame_equal(shuffled, X)
    assert (shuffled_y == y).all()


@pytest.mark.parametrize(
    "chosen",
    [
        [False, True, False, False, True],
        ["no", " Yes", "NO", "no", "yes "],
        ["FALSE", "TRUE", "FALSE", "FALSE", "TRUE"],
        [0.0, 1.0, 0.0, 0.0, 1.0],
        [None, "x", "", None, "X"],
        pd.array([0, 1, 0, 0, 1], dtype="Int64"),
    ],
)
def test_spellings_of_chosen(chosen):
    X, y = pair_up(small_log(chosen=chosen))
    expected_X, expected_y = pair_up(small_log())
    pd.testing.assert_frame_equal(X, expected_X)
    assert (y == expected_y).all()


def test_unusual_queries_are_counted():
    log = pd.DataFrame(
        {
            "query": [1, 1, 2, 2, 3, 4, 4, 4, 5, 5],
            "chosen": [1, 0, 0, 0, 1, 1, 1, 0, None, None],
            "time": range(10),
        }
    )
    with pytest.warns(UserWarning, match="Of 5 queries, 2 had no choice.*1 had several"):
        X, _ = pairs_from_choices(log)
    assert list(X.index) == [1, 4, 4]
    counts = {"total": 5, "no_choice": 2, "no_alternative": 1, "several_choices": 1}
    assert X.attrs["queries"] == counts


def test_ids_that_restart_never_pair_two_users():
    log = pd.DataFrame(
        [(user, query, pick) for user in "abc" for query in (1, 2) for pick in (0, 1)],
        columns=["person", "query", "chosen"],
    ).assign(time=range(12))
    X, _ = pairs_from_choices(log, user="person")
    assert (X["time_a"] // 2 == X["time_b"] // 2).tolist() == [True] * 6
    with pytest.raises(ValueError, match="restart for each 'person'"):
        pairs_from_choices(log)


def test_too_many_pairs_are_refused_before_they_are_made():
    log = pd.DataFrame({"query": 1, "chosen": np.arange(200_000) % 2, "time": 1.0})
    with pytest.raises(ValueError, match=r"10,000,000,000 pairs.*max_pairs"):
        pairs_from_choices(log)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (small_log().drop(columns="chosen"), "no column 'chosen'"),
        (small_log().iloc[:0], "empty"),
        (small_log().drop(columns=["time", "mode"]), "no feature columns"),
        (small_log().rename(columns={"mode": "time"}), "'time' appears twice"),
        (small_log(chosen=[0, 2, 0, 0, 1]), "'chosen' holds '2' in row 1"),
        (small_log(chosen=[0, 1, None, 0, 1]), "'chosen' is blank in row 2"),
        (small_log(chosen=[0] * 5), "No query has both"),
        (small_log(query=["q1", "q1", "q1", None, "q2"]), "'query' is blank in row 3"),
        (small_log(user=["ann", None, None, "bo", "bo"]), "'user' is blank in row 1"),
    ],
)
def test_mistakes_name_their_place(log, message):
    with pytest.raises(ValueError, match=message):
        pair_up(log)
