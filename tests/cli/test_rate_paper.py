"""The tables and the page that a paper needs from `rate`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from prefelicit import PairedComparisonModel
from prefelicit.cli.main import main
from tests.rating.test_reliability import GAINS, votes

X, Y, JUDGE = votes(GAINS)
STUDY = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "outcome": Y, "judge": JUDGE})


@pytest.fixture
def rate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, flags=""):
        table.to_csv("data.csv", index=False)
        return CliRunner().invoke(main, ["rate", "data.csv", *flags.split()])

    return run


def shown(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


def test_each_table_is_the_estimators(rate):
    model = PairedComparisonModel().fit(X, Y, judge=JUDGE)
    others = [(item, 3) for item in model.leaderboard().index.drop(3)]
    tables = {
        "--show judges": model.judges(),
        "--show wins": model.wins(),
        "--show differences --unit elo": model.differences(unit="elo"),
        "--show differences --reference 3": model.differences(others),
        "--reference 3 --unit jod": model.leaderboard(reference=3, unit="jod"),
    }
    for flags, table in tables.items():
        assert_allclose(shown(rate(STUDY, flags)), table.reset_index().astype(float), atol=1e-6)
    fit = shown(rate(STUDY, "--show fit")).iloc[0]
    assert_allclose(
        fit[["reliability", "deviance"]], [model.scale_reliability(), model.deviance_test()[0]]
    )
    assert {"rank_low", "rank_high"} < {*shown(rate(STUDY, "--rank-intervals"))}


def test_judges_are_named(rate):
    assert "count for under half (6)" in rate(STUDY).stderr
    assert (shown(rate(STUDY, "--equal-judges --show judges")).weight == 1).all()
    assert "--judge none" in rate(STUDY[STUDY.judge > 22]).stderr
    assert "judges with --judge." in rate(STUDY.drop(columns="judge"), "--show judges").stderr


def test_a_scale_for_each_scene_with_items_in_two_columns(rate):
    table = STUDY.assign(scene=np.resize(["day", "night"], len(Y)), kind_a=X[:, 0] // 4)
    table = table.assign(kind_b=X[:, 1] // 4, a=X[:, 0] % 4, b=X[:, 1] % 4)
    result = rate(table, "--a kind_a,a --b kind_b --b b --by scene --out all.csv --report all.html")
    assert Path("all.csv").read_text() == result.stdout
    assert ">night</h2>" in Path("all.html").read_text(encoding="utf-8")
    night = shown(result).query("scene == 'night'").sort_values("item")
    assert night.item.tolist() == [f"{k // 4}_{k % 4}" for k in range(12)]
    alone = PairedComparisonModel().fit(X[1::2], Y[1::2], judge=JUDGE[1::2])
    assert_allclose(night.strength, alone.strengths_, atol=1e-6)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out data.csv", "would overwrite"),
        ("--out board.xlsx", "must end in .csv"),
        ("--by scene --reference 77", "In 'day': There is no item '77'"),
        ("--by gap", "'gap' is missing at row 3"),
        ("--method edwards --unit elo", "does not apply"),
        ("--by scene --criteria data.csv", "needs --method ahp"),
    ],
)
def test_mistakes_are_named(rate, flags, message):
    result = rate(STUDY[-200:].assign(scene="day", gap=["x", None] * 100), flags)
    assert result.exit_code
    assert message in result.stderr


def test_the_page_states_its_method(rate):
    shown(rate(STUDY, "--report page.html --unit elo"))
    page = Path("page.html").read_text(encoding="utf-8")
    for text in ("<dd>2,000</dd>", "normal prior", "clustered by judge", "deviance", ">Wins<"):
        assert text in page
    assert "overlap" not in page


def test_the_criterias_ranks_are_no_weights(rate):
    Path("criteria.csv").write_text("criterion,Rank\ncost,1\ntime,2\n")
    table = pd.DataFrame({"on": ["time", "cost"], "a": "bus", "b": "car", "outcome": ["1/4", "3"]})
    result = rate(table, "--method ahp --by on --criteria criteria.csv")
    assert result.exit_code == 1 and "'Rank' gives the criteria's order" in result.stderr


@pytest.mark.parametrize(
    "criteria",
    [
        ",cost,time\ncost,1,4\ntime,1/4,1\n",
        "cost,time\n1,4\n1/4,1\n",
        "criterion,weight\ntime,1\ncost,4\n",
        "on,matters\ncost,80%\ntime,20%\n",
        "cost,0.8\ntime,0.2\n",
    ],
)
def test_ahp_sums_over_criteria(rate, criteria):
    Path("criteria.csv").write_text(criteria)
    table = pd.DataFrame({"on": ["time", "cost"], "a": "bus", "b": "car", "outcome": ["1/4", "3"]})
    found = shown(rate(table, "--method ahp --by on --criteria criteria.csv"))
    assert found.item.tolist() == ["bus", "car"]
    assert_allclose(found.strength, [0.8 * 0.75 + 0.2 * 0.2, 0.8 * 0.25 + 0.2 * 0.8])
    assert (
        "compared under time."
        in rate(table[:1], "--method ahp --by on --criteria criteria.csv").stderr
    )


def test_ratios_of_1_and_2_mean_the_same_under_every_criterion(rate):
    outcomes = [3, 3, 3, 2, 2, 1]
    table = pd.DataFrame({"on": [*"cccttt"], "a": "bus", "b": "car", "outcome": outcomes})
    found = shown(rate(table, "--method ahp --by on")).query("item == 'bus'")
    assert_allclose(found.strength, [3 / 4, 1 / (1 + 4 ** (-1 / 3))])


def test_a_ratio_may_equal_the_number_of_a_criterion(rate):
    Path("criteria.csv").write_text("a,b,outcome\n1,2,2\n")
    table = pd.DataFrame({"on": [1, 2], "a": "bus", "b": "car", "outcome": [2, 1]})
    found = shown(rate(table, "--method ahp --by on --criteria criteria.csv"))
    assert_allclose(found.strength, [4 / 9 + 1 / 6, 2 / 9 + 1 / 6])
    winners = pd.DataFrame({"a": [1, 1, 2], "b": [2, 3, 3], "winner": [2, 3, 2]})
    assert "needs every pair" in rate(winners, "--method ahp").stderr


def test_light_fields_are_rated_by_scene(reference_data, rate):
    table = pd.read_csv(reference_data / "published/light_fields.csv")
    items = "--a dist_type1,dist_level1 --b dist_type2,dist_level2 --outcome selected"
    found = shown(rate(table, f"{items} --by scene --judge observer --reference Reference_0"))
    assert found.scene.nunique() == 14
    assert (found.strength < 0).mean() > 0.8
