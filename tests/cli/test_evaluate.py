import io

import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import evaluate, load, make_routes
from prefelicit.cli.main import main

QUICK = "--basis linear --held-out none --no-track"


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


def figures(line, status=0):
    return pd.read_csv(io.StringIO(run(f"evaluate {line}", status).stdout))


@pytest.fixture(autouse=True)
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log, _ = make_routes(n_users=10, n_queries=12, random_state=0)
    log = log.assign(user=log["user"].str.replace("u", "0"))
    log.to_csv("trips.csv", index=False)
    run(f"train trips.csv --user user {QUICK} --out good")
    return log


def test_the_command_measures_as_python_does(trips):
    trips.rename(columns={"chosen": "taken", "user": "who"}).rename(columns=str.upper).to_csv(
        "new.csv"
    )
    (printed,) = figures("good new.csv --chosen taken --user who").to_dict("records")
    assert printed == pytest.approx(evaluate(load("good"), trips).to_dict())


def test_a_worse_model_fails_the_job_only_if_asked():
    run(f"train trips.csv --features walk {QUICK} --out poor")
    worse = figures("poor good trips.csv --fail-if-worse", status=3).set_index("of")
    assert worse.loc["low", "log_loss"] > 0
    assert figures("poor good trips.csv").set_index("of").equals(worse)
    figures("good poor trips.csv --fail-if-worse")
    figures("good good trips.csv --fail-if-worse")


def test_a_wide_log_scores_as_its_long_twin(trips):
    trips["mode"] = ["bus", "car", "rail"] * 120
    wide = trips.pivot(index=["user", "query"], columns="mode", values=["time", "cost"])
    wide.columns = wide.columns.map("_".join)
    wide["choice"] = trips[trips["chosen"] == 1].set_index(["user", "query"])["mode"]
    wide.to_csv("wide.csv")
    run(f"train wide.csv --outcome choice --user user {QUICK} --out wide")
    expected = evaluate(load("wide"), trips.rename(columns={"mode": "alternative"}))
    assert figures("wide wide.csv --outcome choice").iloc[0].to_dict() == pytest.approx(
        expected.to_dict()
    )


def test_a_position_is_needed_only_in_training(trips):
    trips.assign(slot=[1, 2, 3] * 120).to_csv("clicks.csv", index=False)
    run(f"train clicks.csv --user user --position slot {QUICK} --out m --report m.html")
    assert figures("m clicks.csv").equals(figures("m trips.csv"))
    assert "slot" not in run("rank m trips.csv --query query --explain").stdout


def test_mistakes_name_their_cause(trips):
    assert "then the data" in run("evaluate good", status=2).stderr
    assert "needs a RIVAL" in run("evaluate good trips.csv --fail-if-worse", status=2).stderr
    trips[:3].to_csv("one.csv")
    assert "One query" in run("evaluate good good one.csv --fail-if-worse", status=1).stderr
    trips.drop(columns="cost").to_csv("free.csv")
    assert "'cost' (which the model needs)" in run("evaluate good free.csv", status=1).stderr
