"""Logs as choice modellers keep them, against known multinomial logits. Samples are synthetic."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import PreferenceClassifier, choices_from_wide, load, pairs_from_choices
from prefelicit.cli.main import main

SAMPLES = Path(__file__).parent / "samples"
EXACT = "--basis linear -C inf --held-out none --no-track --out model.skops"
SWISSMETRO = "--outcome CHOICE --alternatives 1=TRAIN,2=SM,3=CAR"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(path, flags=""):
    """Return the textbook logit, and what the command said."""
    result = CliRunner().invoke(main, ["train", str(path), *f"{flags} {EXACT}".split()])
    assert result.exit_code == 0, result.stderr
    return load("model.skops"), result.stderr


def slopes(model, *names, column="slope"):
    return model.slopes().loc[list(names), column].tolist()


def lead(model, category, first, second):
    options = pd.DataFrame(0, [0, 1], [*model.features_, *model.context_])
    return -np.diff(model.utility(options.assign(**{category: [first, second]})))[0]


@pytest.mark.parametrize(
    ("name", "flags", "expected", "categories"),
    [
        ("alternative_called_id", "", {"cost": -0.280}, ["mode_id"]),
        ("numbered_alternatives", "", {"cost": -0.280}, ["alt"]),
        ("survey_weights", "--weight weights", {"time": -0.0525, "cost": -0.492}, []),
        (
            "three_options_wide",
            "--outcome choice",
            {"time": -0.0447, "cost": -0.437},
            ["alternative"],
        ),
        ("three_options_numbered", "--outcome choice", {"time": -0.0417, "cost": -0.406}, []),
        ("winner_loser_features", "", {"time": -0.0648, "cost": -0.203}, []),
        ("survey_extra_headers", "--outcome Q1", {"time": -0.0648, "cost": -0.203}, []),
        ("ranked_options", "--rank place", {"time": -0.0460, "cost": -0.261}, []),
        ("graded_relevance", "--relevance relevance", {"time": -0.0460, "cost": -0.261}, []),
    ],
)
def test_coefficients(name, flags, expected, categories):
    model, _ = train(SAMPLES / f"{name}.csv", flags)
    assert slopes(model, *expected) == pytest.approx([*expected.values()], rel=2e-3)
    assert list(model.categories_) == categories


def test_standard_errors_with_eight_options():
    model, _ = train(SAMPLES / "eight_options_se.csv")
    assert slopes(model, "time", "cost", column="se") == pytest.approx([0.0110, 0.0494], abs=5e-5)


def test_unavailable_rows_give_no_pairs():
    model, said = train(SAMPLES / "unavailable_rows.csv")
    assert "Read 100 comparisons" in said
    assert model.features_ == ["time", "cost"]


def test_unused_weights_are_pointed_out():
    assert "add --weight weights" in train(SAMPLES / "survey_weights.csv")[1]
    assert "Warning" not in train(SAMPLES / "survey_weights.csv", "--keep weights")[1]


def test_a_model_of_a_wide_log_ranks_options_by_their_names():
    Path("wide.yaml").write_text("outcome: choice\nalternatives: [rail, bus, car]")
    model, _ = train(SAMPLES / "three_options_wide.csv", "--config wide.yaml")
    Path("new.csv").write_text("alternative,time,cost\nrail,30,5\nbus,40,2\ncar,20,9\n")
    printed = pd.read_csv(io.StringIO(CliRunner().invoke(main, "rank model.skops new.csv").stdout))
    wide = pd.read_csv(SAMPLES / "three_options_wide.csv").iloc[:1].drop(columns="choice")
    wide.iloc[0] = [20, 40, 30, 9, 2, 5]
    options = choices_from_wide(wide, alternatives=["rail", "bus", "car"])
    np.testing.assert_allclose(printed["utility"], model.rank(options, query="query")["utility"])


def test_swissmetro_trains_as_published(reference_data):
    model, said = train(reference_data / "published/swissmetro.dat", SWISSMETRO)
    assert model.features_ == ["alternative", "TT", "CO", "HE", "SEATS"]
    assert "9 with the outcome '0', which names no option" in said
    assert max(slopes(model, "TT", "HE")) < 0


def test_biogemes_first_example(reference_data):
    table = pd.read_csv(reference_data / "published/swissmetro.dat", sep="\t")
    table = table[table["PURPOSE"].isin([1, 3]) & (table["CHOICE"] > 0)].copy()
    table.loc[table["GA"] == 1, ["TRAIN_CO", "SM_CO"]] = 0
    table.to_csv("commuters.csv", index=False)
    options = choices_from_wide(table, "CHOICE", {1: "TRAIN", 2: "SM", 3: "CAR"})
    X, y = pairs_from_choices(options[["query", "chosen", "alternative", "TT", "CO"]])
    in_python = PreferenceClassifier(basis="linear", C=np.inf).fit(X, y)
    for model in (in_python, train("commuters.csv", f"{SWISSMETRO} --features TT,CO")[0]):
        assert model.log_likelihood_ == pytest.approx(-5331.252, abs=1e-3)
        assert slopes(model, "TT", "CO") == pytest.approx([-0.012779, -0.010838], rel=1e-4)
        assert slopes(model, "TT", "CO", column="se") == pytest.approx(
            [5.688e-4, 5.183e-4], rel=1e-3
        )
        constants = [lead(model, "alternative", mode, "SM") for mode in ("TRAIN", "CAR")]
        assert constants == pytest.approx([-0.70119, -0.15463], abs=1e-4)


def test_modecanada(reference_data):
    model, _ = train(reference_data / "choices/modecanada.csv", "--features cost,ivt,ovt,freq,mode")
    names = "cost", "ivt", "freq"
    assert model.log_likelihood_ == pytest.approx(-2784.600, abs=1e-3)
    assert slopes(model, *names) == pytest.approx([-0.050813, -0.0088463, 0.085055], rel=1e-4)
    assert slopes(model, *names, column="se") == pytest.approx(
        [2.788e-3, 5.47e-4, 3.648e-3], rel=1e-3
    )


def test_rankings_of_game_platforms(reference_data):
    model, _ = train(reference_data / "rankings/game.csv", "--rank rank --features own,option")
    assert model.log_likelihood_ == pytest.approx(-532.811, abs=1e-3)
    assert slopes(model, "own") == pytest.approx([0.96561], rel=1e-4)
    assert slopes(model, "own", column="se") == pytest.approx([0.1832], rel=1e-3)
    assert lead(model, "option", "Xbox", "PC") == pytest.approx(0.85742, abs=1e-4)
