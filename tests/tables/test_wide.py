import numpy as np
import pandas as pd
import pytest

from prefelicit import choices_from_wide

TIMES = np.array([[20, 35, 30], [50, 40, 45], [15, 25, 10]])
MODES = ["car", "bus", "rail"]


def wide(form="{stem}_{name}", names=MODES, outcomes=None, **more):
    columns = {
        form.format(stem=stem, name=name): values[:, place]
        for stem, values in (("time", TIMES), ("cost", TIMES // 5))
        for place, name in enumerate(names)
    }
    return pd.DataFrame(columns | {"pick": outcomes or names} | more)


@pytest.mark.parametrize(
    ("form", "names", "outcomes", "named"),
    [
        ("{stem}_{name}", MODES, ["CAR", " bus", "Rail"], True),
        ("{name}_{stem}", ["TRAIN", "SM", "CAR"], None, True),
        ("{stem}.{name}", ["gc", "gcc", "ec"], None, True),
        ("{stem}.{name}", ["heinz41", "heinz32", "hunts32"], None, True),
        ("{stem}_{name}", ["rail", "light_rail", "bus"], ["rail", "Light rail", "bus"], True),
        ("{stem}{name}", [1, 2, 3], [1.0, 2.0, 3.0], False),
        ("{stem}{name}", [1, 2, 11], ["choice1", "choice2", "choice11"], False),
        ("{stem}_{name}", [0, 1, 2], None, False),
        ("alt{name}.{stem}", [1, 2, 3], None, False),
        ("{name}_{stem}", ["alt1", "alt2", "alt3"], None, False),
        ("{stem}_{name}", ["a", "b", "c"], ["Option A", "Option B", "Option C"], False),
    ],
)
def test_usual_headers_give_the_same_options(form, names, outcomes, named):
    long = choices_from_wide(wide(form, names, outcomes, age=[30, 40, 50]), "pick")
    assert ("alternative" in long) == named
    assert long.drop(columns="alternative", errors="ignore").to_dict("list") == {
        "query": [0, 0, 0, 1, 1, 1, 2, 2, 2],
        "chosen": np.eye(3, dtype=bool).ravel().tolist(),
        "time": TIMES.ravel().tolist(),
        "cost": (TIMES // 5).ravel().tolist(),
        "age": np.repeat([30, 40, 50], 3).tolist(),
    }


def test_a_feature_that_only_some_options_have():
    more = {"wait_bus": [5, 6, 7], "wifi_rail": True, "class_rail": "first", "walk_bus": "0:10"}
    first = choices_from_wide(wide(**more), "pick").iloc[:3]
    assert first["wait"].tolist() == [0, 5, 0]
    assert first["walk"].tolist() == [0, 10, 0]
    assert first["wifi"].tolist() == [False, False, True]
    assert first["class"].isna().tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("more", "settings"),
    [
        ({"av_car": [1, 0, 1]}, {}),
        ({"CAR_AV": ["yes", "no", "yes"]}, {}),
        ({"has_car": [1, 0, 1]}, {"available": "has"}),
        ({"time_car": [20, None, 15], "cost_car": [4, None, 3]}, {}),
    ],
)
def test_unavailable_options_are_left_out(more, settings):
    long = choices_from_wide(wide(**more), "pick", **settings)
    assert list(long.columns) == ["query", "alternative", "chosen", "time", "cost"]
    assert long["time"].tolist() == [20, 35, 30, 40, 45, 15, 25, 10]


def test_a_rare_code_that_names_no_option_leaves_its_row_out():
    table = pd.concat([wide(outcomes=[1.0, 2.0, 3.0])] * 10, ignore_index=True)
    table.loc[[4, 7], "pick"] = [0, np.nan]
    with pytest.warns(UserWarning, match="Left out 2 of 30 rows"):
        long = choices_from_wide(table, "pick", {1: "car", 2: "bus", 3: "rail"})
    assert set(range(30)) - set(long["query"]) == {4, 7}


def test_options_that_nobody_chose_and_the_choice_of_none():
    numbered = choices_from_wide(wide("{stem}{name}", [1, 2, 3], [1, 2, 1]), "pick")
    assert numbered["time"].tolist() == TIMES.ravel().tolist()
    table = pd.concat([wide(), wide(outcomes=["none"] * 3)])
    last = choices_from_wide(table, "pick").iloc[-1]
    assert last[["alternative", "chosen", "time"]].tolist() == ["none", True, 0]


def test_new_rows_need_no_outcome_and_keep_their_ids():
    table = wide(query=["x", "y", "z"], own_car=1).drop(columns="pick")
    long = choices_from_wide(table, alternatives=MODES, context=["own_car"])
    assert list(long.columns) == ["alternative", "time", "cost", "query", "own_car"]
    assert "".join(long["query"]) == "xxxyyyzzz"


def test_codes_that_are_off_by_one_are_refused_even_if_the_first_is_rare():
    table = pd.concat([wide("{stem}{name}", [1, 2, 3], [1, 2, 1])] * 10, ignore_index=True)
    table.loc[0, "pick"] = 0
    with pytest.raises(ValueError, match="are '0', but the options are 1, 2, 3"):
        choices_from_wide(table, "pick")


NUMBERED = ("{stem}{name}", [1, 2, 3])


@pytest.mark.parametrize(
    ("table", "alternatives", "message"),
    [
        (wide(outcomes=[1, 2, 3]), None, "No header begins or ends with an outcome"),
        (wide(), ["car", "bus", "rial"], "No header begins or ends with 'rial'"),
        (wide(), ["car", "bus", "CAR"], "each once"),
        (wide(), ["car", "bus"], "1 of 3 outcomes in 'pick' are 'rail'"),
        (wide(outcomes=["car", "bus", "car"]), None, "'time_rail' .* that nobody chose"),
        (wide(*NUMBERED, q1=0, q2=0, q3=0, q4=0), None, "'q4' .* that nobody chose"),
        (wide(*NUMBERED, size2=0), None, "'size2' may be context"),
        (wide(av_bus=[1, 0, 1]), None, "'bus', an option that was not available .* row 1"),
        (wide(av_bus=[1, 1, None]), None, "'av_bus' is blank in row 2"),
        (wide(time=0), None, "a column called 'time'"),
        (wide(car_time=0), None, "name the same feature"),
        (wide(cost_bus="free"), None, "'cost_bus' holds text"),
        (
            pd.DataFrame(1, [0], ["1_x_1", "1_x_2", "2_x_1", "2_x_2", "pick"]),
            [1, 2],
            "could belong to",
        ),
        (
            pd.concat([wide(took_car=[1, 0, 0], took_bus=[0, 1, 0], took_rail=[0, 0, 1])] * 7),
            None,
            "repeat the outcome",
        ),
    ],
)
def test_a_doubtful_layout_is_refused_with_its_cause(table, alternatives, message):
    with pytest.raises(ValueError, match=message):
        choices_from_wide(table, "pick", alternatives)
