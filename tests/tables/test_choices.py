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
    assert list(X.columns) == ["user", "time_a", "mode_a", "time_b", "mode_b"]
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
        (small_log(chosen=[0] * 5), "No query has both"),
        (small_log(query=["q1", None, None, "q2", None]), "3 with a blank 'query'"),
        (small_log(user=["ann", "cy", None, "bo", "bo"], query=["q1"] * 5), "'user' is blank"),
    ],
)
def test_mistakes_name_their_place(log, message):
    with pytest.raises(ValueError, match=message):
        pair_up(log)


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        ({"chosen": [0, 1, None, 0, 1]}, {}),
        ({"query": ["q1", "q1", None, "q2", "q2"]}, {}),
        ({"grade": [0, 2, None, 1, 2]}, {"relevance": "grade"}),
    ],
)
def test_a_row_without_its_query_or_answer_is_left_out(columns, roles):
    with pytest.warns(UserWarning, match=r"Left out 1 of 5 rows: .*\(row 2\)"):
        X, _ = pair_up(small_log(**columns), **roles)
    pd.testing.assert_frame_equal(X, pair_up(small_log(**columns).drop(index=2), **roles)[0])


def winners_and_losers(X, y, name="row"):
    a, b = X[f"{name}_a"], X[f"{name}_b"]
    return sorted(zip(*np.where(y > 0, [a, b], [b, a]), strict=True))


@pytest.mark.filterwarnings("ignore:Of .* queries")
@given(st.integers(0, 10_000))
def test_partial_rankings_with_ties_match_a_loop_whatever_the_row_order(seed):
    random = np.random.default_rng(seed)
    places = random.choice([1, 2, 2.5, 7, np.nan], 40)
    log = pd.DataFrame({"query": random.integers(0, 8, 40), "place": places, "row": range(40)})
    last = np.nan_to_num(places, nan=8)
    expected = [
        (winner, loser)
        for winner in range(40)
        for loser in range(40)
        if log["query"][winner] == log["query"][loser] and last[winner] < last[loser]
    ]
    X, y = pairs_from_choices(log, rank="place")
    assert winners_and_losers(X, y) == expected
    assert abs(y.sum()) <= 1

    graded = log.assign(place=8 - places).sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(pairs_from_choices(graded, relevance="place")[0], X)


def test_a_best_worst_task_leaves_the_middle_options_uncompared():
    log = pd.DataFrame({"query": 1, "best": [0, 1, 0, 0], "worst": [0, 0, 1, 0], "row": range(4)})
    X, y = pairs_from_choices(log, chosen="best", worst="worst")
    assert winners_and_losers(X, y) == [(0, 2), (1, 0), (1, 2), (1, 3), (3, 2)]


def test_the_choice_is_no_feature_of_a_ranking():
    X, _ = pair_up(small_log(place=[2, 1, 3, 2, 1]), rank="place")
    assert list(X.columns) == ["user", "time_a", "mode_a", "time_b", "mode_b"]


def test_unavailable_rows_were_not_offered():
    log = small_log(avail=[1, 1, 0, 1, 1], chosen=[0, 1, None, 0, 1])
    expected, _ = pair_up(small_log().drop(index=2))
    pd.testing.assert_frame_equal(pair_up(log, available="avail")[0], expected)
    with pytest.warns(UserWarning, match="'avail' is read as availability"):
        pd.testing.assert_frame_equal(pair_up(log)[0], expected)
    assert "avail_a" in pair_up(small_log(avail=[1, 1, 0, 1, 1]), available=False)[0]
    assert "available_a" in pair_up(small_log(available=[12, 0, 3, 1, 40]))[0]


def test_a_weight_stays_one_column():
    X, _ = pair_up(small_log(w=[2, 2, 2, 0.5, 0.5]), weight="w")
    assert X.pop("w").tolist() == [2, 2, 0.5]
    pd.testing.assert_frame_equal(X, pair_up(small_log())[0])


@pytest.mark.parametrize(
    ("role", "values", "message"),
    [
        ("available", [1, 0, 1, 1, 1], "'chosen' has an answer .* not available, in row 1"),
        ("available", [1, 1, None, 1, 1], "'c' is blank in row 2"),
        ("rank", [1, 2, 0, 1, 2], "'c' is below 1 in row 2"),
        ("rank", [1, 2, "last", 1, 2], "'c' holds 'last' in row 2"),
        ("worst", [0, 1, 0, 1, 0], "'c' marks the best option in row 1"),
        ("weight", [1, 1, 2, 1, 1], "'c' changes within a query in row 2"),
        ("weight", [1, 1, 1, -1, -1], "'c' holds '-1' in row 3"),
        ("weight", [1, 1, 1, None, None], "'c' is blank in row 3"),
    ],
)
def test_mistakes_in_other_roles_name_their_place(role, values, message):
    with pytest.raises(ValueError, match=message):
        pair_up(small_log(c=values), **{role: "c"})


def test_a_log_has_one_kind_of_answer():
    with pytest.raises(ValueError, match="rank= or relevance=, not both"):
        pair_up(small_log(), rank="time", relevance="chosen")
