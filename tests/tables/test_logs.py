import io

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, make_routes, read_table
from prefelicit.tables.logs import LogColumns, read_log
from prefelicit.tables.outcomes import ANSWER_WORDS

TIMES = ["30,20,4,6", "25,40,5,3", "10,15,9,2"]


def read(text, /, tell=lambda *_: None, **settings):
    named = LogColumns(**settings)
    table = read_table(io.BytesIO(text.encode()), row_numbers=True, **named.reading())
    return read_log(table, named, tell)


def wide(outcomes, header="time_a,time_b,cost_a,cost_b"):
    rows = [f"{row},{outcome}" for row, outcome in zip(TIMES, outcomes, strict=True)]
    return "\n".join([f"{header},outcome", *rows])


def roles(data):
    return dict(zip(data.account["column"], data.account["read as"], strict=True))


@pytest.mark.parametrize(
    ("header", "outcomes"),
    [
        ("time_a,time_b,cost_a,cost_b", ["b", "a", "a"]),
        ("time_A,Time_B,cost A,cost B", ["B", "A", " a"]),
        ("timeA,timeB,costA,costB", ["routeB", "routeA", "routeA"]),
        ("time1,time2,cost1,cost2", [2, 1, 1]),
        ("time.1,time.2,cost.1,cost.2", ["choice2", "choice1", "choice1"]),
        ("time_0,time_1,cost_0,cost_1", [1, 0, 0]),
        ("time_a,time_b,cost_a,cost_b", [0, 1, 1]),
        ("time_a,time_b,cost_a,cost_b", ["FALSE", "TRUE", "TRUE"]),
        ("left_time,right_time,left_cost,right_cost", ["right", "left", "left"]),
        ("alt1.time,alt2.time,alt1.cost,alt2.cost", ["alt2", "alt1", "alt1"]),
        ("time (A),time (B),cost (A),cost (B)", ["Option B", "Option A", "Option A"]),
    ],
)
def test_usual_marks_of_the_sides_give_the_same_comparisons(header, outcomes):
    data = read(wide(outcomes, header))
    assert list(data.comparisons.options.columns) == ["time_a", "cost_a", "time_b", "cost_b"]
    assert data.comparisons.options.iloc[0].tolist() == [30, 4, 20, 6]
    assert data.comparisons.y.tolist() == [-1, 1, 1]


@pytest.mark.parametrize(
    ("outcomes", "settings", "grades"),
    [
        ([ANSWER_WORDS[grade] for grade in (1, 0, 1)], {}, [1, 0, 1]),
        ([ANSWER_WORDS[grade] for grade in (2, 1, -2)], {}, [2, 1, -2]),
        (["a", "", "b"], {}, [1, -1]),
        ([2, 0, -1], {}, [2, 0, -1]),
        (["+1", 0, "+1"], {}, [1, 0, 1]),
        ([1, 0, 1], {"scale": "signed"}, [1, 0, 1]),
        ([1, 3, 4], {"answers": [1, 2, 3, 4, 5]}, [2, 0, -1]),
    ],
)
def test_grades_ties_and_skipped_questions(outcomes, settings, grades):
    assert read(wide(outcomes), **settings).comparisons.y.tolist() == grades


def test_named_suffixes_also_say_which_outcome_is_which():
    data = read(wide(["bus", "car", "car"], "t_car,t_bus,c_car,c_bus"), suffixes=["_car", "_bus"])
    assert data.comparisons.y.tolist() == [-1, 1, 1]
    swapped = read(wide(["b", "a", "a"]), suffixes=["_b", "_a"])
    assert (swapped.comparisons.options["time_a"].iloc[0], swapped.comparisons.y[0]) == (20, 1)


def test_an_outcome_may_name_the_winner():
    data = read("option_a,option_b,t_a,t_b,pick\nx,y,5,6,y\ny,z,6,7,y\nz,x,8,5,x", outcome="pick")
    assert data.comparisons.y.tolist() == [-1, 1, -1]
    assert roles(data)["option_a / option_b"] == "ignored"


def test_ids_are_never_features_and_features_are_not_taken_for_ids():
    random = np.random.default_rng(0)
    queries = np.repeat(np.arange(30), 2)
    ids = {
        "": np.arange(60),
        "line": 500 + 7 * np.arange(60),
        "shuffled": random.permutation(60) + 1,
        "booking": 9000 + 3 * queries,
        "stamp": [f"day {query}" for query in queries],
        "RouteID": random.integers(0, 9, 60),
        "user": queries // 5,
        "option": [1, 2] * 30,
    }
    features = {"paid": random.permutation(5000)[:60], "mode": random.choice(["bus", "rail"], 60)}
    context = {"income": random.permutation(90_000)[queries]}
    log = pd.DataFrame(ids | {"query": queries, "chosen": [0, 1] * 30} | features | context)
    assert roles(read(log.to_csv(index=False))) == (
        {"query": "query", "chosen": "chosen", "income": "context"}
        | dict.fromkeys(ids, "ignored")
        | dict.fromkeys(features, "option feature")
    )
    assert "line" in read(log.to_csv(index=False), keep=["LINE"]).names


def test_an_ignored_user_column_still_shows_that_query_ids_restart():
    log, _ = make_routes(n_users=4, n_queries=3, random_state=0)
    text = log.assign(query=log["query"] % 3).to_csv(index=False)
    assert len(read(text, user="user").comparisons.y) == 24
    with pytest.raises(ValueError, match="restart for each 'user'"):
        read(text)


def test_codes_named_as_text_are_categories_to_the_model():
    data = read(wide("aab"), text=["cost"])
    model = PreferenceClassifier(basis="linear", C=1).fit(
        data.comparisons.options, data.comparisons.y
    )
    assert sorted(model.categories_["cost"]) == ["2", "3", "4", "5", "6", "9"]


@pytest.mark.parametrize("settings", [{"ignore": ["cost"]}, {"features": ["time"]}])
def test_an_unused_column_may_hold_anything(settings):
    text = wide("aab").replace("4,6", "free,6")
    assert list(read(text, **settings).comparisons.options.columns) == ["time_a", "time_b"]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (wide("aab", "time_a,time_b,cost_a,fare"), {}, "'cost_a' has no twin"),
        (wide("aab", "time1,time2,time3,cost"), {}, "'time3' belongs to a third option"),
        (wide("aab", "w,x,y,z"), {}, "suffixes="),
        (wide("aab", "id_a,id_b,x,y"), {}, "prefelicit rate"),
        (wide("aab").replace("40", "inf"), {}, "'time_b'.* row 3|row 3.*'time_b'"),
        (wide("aab").replace("40", "slow"), {}, "'slow' in row 3"),
        (wide([1, 2, 3]), {}, "do not say which side won.*options="),
        (wide(["", "", ""]), {}, "blank in every row"),
        (wide("aab"), {"user": "who"}, r"no column 'who' \(user=\)"),
        (wide("aab"), {"user": "outcome"}, "both outcome= and user="),
        (wide("aab"), {"text": ["line"]}, r"no column 'line' \(text=\)"),
        (wide("aab"), {"ignore": ["speed"]}, r"no column 'speed' \(ignore=\)"),
        (wide("aab").replace("outcome", "pick"), {}, "chosen= for one row per option"),
    ],
)
def test_mistakes_name_their_place(text, settings, message):
    with pytest.raises(ValueError, match=message):
        read(text, **settings)


def long_log(**columns):
    random = np.random.default_rng(0)
    log = {"query": np.repeat(np.arange(12), 3), "chosen": np.tile(np.eye(3, dtype=int).ravel(), 4)}
    return pd.DataFrame(log | {"cost": random.integers(1, 9, 36)} | columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"carrier_id": [7, 8, 9] * 12}, ["cost", "carrier_id"]),
        ({"option_id": [1, 2, 3] * 12}, ["cost"]),
        ({"carrier_id": [7, 7, 9] * 12}, ["cost"]),
        ({"mode_id": [1, 2, 3] * 12, "kind": ["x", "y", "z"] * 12}, ["cost", "kind"]),
        ({"carrier_id": [1, 2, 3] * 12, "chosen": [1, 0, 0] * 12}, ["cost"]),
    ],
)
def test_an_id_gives_constants_only_if_it_alone_names_the_options(columns, names):
    assert read(long_log(**columns)).names == names


def test_weights_times_and_queries_stay_with_their_pairs():
    queries = np.repeat(np.arange(12), 3)
    days = [f"2024-03-{query + 1:02}T08:00+01:00" for query in queries]
    lines = long_log(w=queries, day=days, slot=[1, 2, 3] * 12).splitlines()
    log = read("\n".join([lines[0], *lines[:0:-1]]), weight="w", time="day", position="SLOT")
    data, expected = log.comparisons, np.repeat(np.arange(1, 12), 2).tolist()
    assert list(data.options.columns) == ["cost_a", "slot_a", "cost_b", "slot_b"]
    assert data.weights.tolist() == log.pair_queries.tolist() == expected
    assert (data.time.dt.day - 1).tolist() == expected
    assert (log.position, roles(log)["slot"]) == ("slot", "position")


def test_twins_take_weights_and_times_too():
    data = read("t_a,t_b,outcome,n,day\n1,2,a,3,7\n2,1,,,\n4,3,b,5,9", weight="n", time="day")
    assert data.comparisons.weights.tolist() == [3, 5]
    assert data.comparisons.time.tolist() == [7, 9]
    assert data.names == ["t"]


@pytest.mark.parametrize(
    "text",
    [
        "t_a,t_b,q1,q2,q3,outcome\n1,2,1,1,1,1\n2,1,0,1,1,2\n4,3,1,0,1,3\n5,3,1,0,1,-1",
        "t1,t2,q1,q2,q3,outcome\n1,2,1,1,1,1\n2,1,0,1,1,2",
    ],
)
def test_numbered_context_makes_no_third_option(text):
    assert read(text, features=["t"]).slates is None


def test_two_named_options_need_no_suffixes():
    log = read(wide(["bus", "car", "car"], "t_car,t_bus,c_car,c_bus"))
    assert log.names == ["alternative", "t", "c"]
    assert log.slates.gains.tolist() == [0, 1, 1, 0, 1, 0]


def test_a_wide_log_may_hold_a_rank_for_each_option():
    text = "ch.pc,ch.box,ch.cube,own.pc,own.box,own.cube\n2,1,3,0,1,0"
    log = read(text, rank="ch", alternatives={name: name for name in ("pc", "box", "cube")})
    assert log.names == ["alternative", "own"]
    assert log.slates.gains.tolist() == [1, 2, 0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (long_log(day="01/02/2024"), {"time": "day"}, "'01/02/2024' in row 2.*year first"),
        (long_log(day=range(36)), {"time": "day"}, "changes within a query in row 3"),
        (long_log(slot=1), {"position": "slot"}, "to differ between options"),
        (long_log(), {"position": "cost"}, "No column is a feature"),
        (long_log(), {"rank": "cost", "outcome": "chosen"}, "not both"),
        (long_log(avail=[0, 1, 1] * 12), {}, "not available, in row 2"),
        ("t1,t2,av1,av2,outcome\n1,2,1,1,1\n2,0,1,0,1", {}, "'av' to say which options"),
        (
            "t_x,t_y,t_z,outcome" + "".join(f'\n"1,234","2,345","3,456",{n}' for n in "xyz"),
            {"features": ["t"]},
            "numbers of 't' are unclear",
        ),
    ],
)
def test_mistakes_in_the_other_roles(text, settings, message):
    with pytest.raises(ValueError, match=message):
        read(text, **settings)


@pytest.mark.parametrize(
    "header",
    [
        "winner_time,loser_time,winner_cost,loser_cost",
        "time (Winner),time (Loser),costWinner,costLoser",
        "time_chosen,time_rejected,cost_chosen,cost_rejected",
        "winner_time,loser_time,w_cost,l_cost",
    ],
)
def test_headers_may_say_which_option_won(header):
    rows = [f"{row},{names}" for row, names in zip(TIMES, ["x,y", "y,z", "x,z"], strict=True)]
    names = "winner,loser" if "chosen" not in header else "option_chosen,option_rejected"
    found = read("\n".join([f"{header},{names}", *rows])).comparisons
    pd.testing.assert_frame_equal(found.options, read(wide("aaa")).comparisons.options)
    assert found.y.tolist() == [1, 1, 1]


def test_unusable_comparisons_are_left_out_and_named():
    header, said = "option_a,option_b,t_a,t_b,c_a,c_b,pick\n", []
    text = header + "x,y,1,2,3,4,1\nx,x,1,1,3,3,2\nx,x,1,2,3,3,2\n,,,,,,1\nx,y,1,2,3,4,\n"
    found = read(text + "y,z,2,1,4,4,1\n" * 2, lambda *parts: said.extend(parts), outcome="pick")
    assert found.comparisons.options.index.tolist() == [2, 4, 7, 8]
    assert "".join(map(str, said)) == (
        "Left out 3 of 7 rows: 1 with no outcome (row 6); 1 with no options (row 5); "
        "1 with an option against itself (row 3)."
    )


def test_only_skipped_questions_may_leave_many_outcomes_blank():
    rows = "x,y,1,2,a\nx,z,3,1,b\n" + "y,z,2,1,\n" * 5
    assert len(read("option_a,option_b,t_a,t_b,outcome\n" + rows).comparisons) == 2
    with pytest.raises(ValueError, match="5 of 7 rows cannot be used"):
        read("line_a,line_b,t_a,t_b,outcome\n" + rows)


def test_a_survey_tools_own_columns_are_no_context():
    text = "Progress,Finished,ResponseId,age,t_a,t_b,Q1\n100,1,R_1,30,1,2,1\n80,0,R_2,41,4,3,2"
    assert read(text, outcome="Q1").names == ["t", "age"]
