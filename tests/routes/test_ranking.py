import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import GuessWarning, PreferenceClassifier, pairs_from_choices, save
from prefelicit.cli.main import main
from prefelicit.routes import otp_preferences, rank_routes, read_routes
from tests.routes.answers import leg, path, plan, ride

STREET = path((0, 0), (9, 0))
CONTEXT = {"purpose": "commute", "weather": "rain"}
FLAGS = ["--context", "purpose=commute", "--context", "weather=rain"]


def itinerary(line, minutes, cents=300):
    legs = [ride(line, STREET, minutes), leg("WALK", minutes, minutes + 5)]
    return {"legs": legs, "fares": [{"cents": cents}]}


ANSWER = plan(itinerary("7", 21), itinerary("7", 20), itinerary("8", 30))


@pytest.fixture(scope="module")
def model():
    log = pd.read_csv(Path(__file__).parents[2] / "data/routes.csv")
    pairs = pairs_from_choices(log, user="user", option="option")
    return PreferenceClassifier(user="user").fit(*pairs)


@pytest.fixture(scope="module")
def rank(model, tmp_path_factory):
    save(model, saved := tmp_path_factory.mktemp("routes") / "model.skops")

    def run(answer, *flags):
        source = str(answer) if isinstance(answer, Path) else "-"
        result = CliRunner().invoke(
            main,
            ["rank", str(saved), source, *flags],
            input=json.dumps(answer) if isinstance(answer, dict) else str(answer),
            catch_exceptions=False,
        )
        return None if result.exit_code else pd.read_csv(io.StringIO(result.stdout)), result.stderr

    return run


def test_an_answer_is_ranked_for_its_user_and_context(model):
    expected = model.rank(read_routes(ANSWER).assign(user="u01", **CONTEXT))
    pd.testing.assert_frame_equal(
        rank_routes(model, ANSWER, "u01", CONTEXT), expected, check_like=True
    )
    assert expected["rank"].tolist() == [2, 1, 3]
    varied = rank_routes(model, ANSWER, "u01", CONTEXT, max_overlap=0.8)
    assert varied["rank"].tolist() == [3, 1, 2]
    assert varied["probability"].equals(expected["probability"])


def test_an_unknown_fare_does_not_win(model):
    with pytest.warns(GuessWarning, match="'cost' has 1 gap"):
        ranked = rank_routes(model, plan(itinerary("7", 20, -1), itinerary("8", 21)), None, CONTEXT)
    assert ranked["rank"].tolist() == [2, 1]


def test_no_routes_rank_to_an_empty_table(model, rank):
    assert list(rank_routes(model, plan())) == list(rank_routes(model, ANSWER, None, CONTEXT))
    table, messages = rank(plan())
    assert table.empty
    assert "rank" in table
    assert "no route" in messages


def test_rain_raises_the_reluctance_to_walk(model):
    dry, rain = (
        otp_preferences(model, "u01", {"weather": each}, api="plan") for each in ("dry", "rain")
    )
    assert rain["walkReluctance"] > dry["walkReluctance"]


def test_the_command_ranks_as_python_does(model, rank, tmp_path):
    (file := tmp_path / "answer.json").write_text(json.dumps(ANSWER, indent=1), "utf-8-sig")
    table, messages = rank(file, "--user", "u01", "--max-overlap", "0.8", "--explain", *FLAGS)
    expected = rank_routes(model, ANSWER, "u01", CONTEXT, max_overlap=0.8)
    results = ["time", "utility", "rank", "probability"]
    np.testing.assert_allclose(table[results], expected[results])
    assert table["against_route"].tolist() == [2, 1, 2]
    assert not messages


@pytest.mark.filterwarnings("default")
def test_the_command_says_what_it_was_not_given(rank):
    table, messages = rank(ANSWER)
    assert table["rank"].tolist() == [2, 1, 3]
    assert "'weather' has 3 gaps" in messages
    assert "--user ID" in messages


RECORD = {"time": 20, "cost": 3, "walk": 5, "wait": 2, "changes": 0, "duration": 9}


@pytest.mark.parametrize("table", [{"itineraries": [RECORD] * 2}, f"{json.dumps(RECORD)}\n" * 2])
def test_a_table_in_json_stays_a_table_and_takes_a_context(rank, table):
    ranked, _ = rank(table, *FLAGS)
    assert ranked[["time", "weather"]].values.tolist() == [[20, "rain"]] * 2


@pytest.mark.parametrize(
    ("answer", "flags", "message"),
    [
        ({"code": "NoRoute", "message": "Impossible route"}, [], "Impossible route"),
        (ANSWER, ["--context", "wether=rain"], "no context 'wether'. It has purpose, weather"),
        (ANSWER, ["--context", "rain"], "weather=rain"),
        ("time\n5\n", ["--max-overlap", "0.5"], "--max-overlap needs a router's answer"),
    ],
)
def test_the_command_names_a_mistake(rank, answer, flags, message):
    table, messages = rank(answer, *flags)
    assert table is None
    assert message in messages
