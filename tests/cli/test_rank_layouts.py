"""`rank` on the layouts that `train` reads, and on merged cells. Samples are synthetic."""

import io
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import load
from prefelicit.cli.main import main

SAMPLES = Path(__file__).parent / "samples"
ROUTES = Path(__file__).parents[2] / "data" / "routes.csv"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(path, flags):
    quick = f"{flags} --held-out none --no-track --out model.skops".split()
    assert CliRunner().invoke(main, ["train", str(path), *quick]).exit_code == 0
    return load("model.skops")


def rank(text, *flags):
    """Return the ranking, or the error."""
    result = CliRunner().invoke(main, ["rank", "model.skops", "-", *flags], input=text)
    return result.stderr if result.exit_code else pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.parametrize(
    ("sample", "flags", "label", "names"),
    [
        ("three_options_wide", "--outcome choice", "alternative", ["car", "bus", "rail"]),
        ("three_options_numbered", "--outcome choice", "option", [1, 2, 3]),
        ("survey_extra_headers", "--outcome Q1", "option", ["a", "b"]),
        ("winner_loser_features", "", "alternative", ["winner", "loser"]),
    ],
)
def test_a_wide_file_ranks_as_its_options_would(sample, flags, label, names):
    model = train(path := SAMPLES / f"{sample}.csv", f"{flags} --basis linear")
    ranked = rank(path.read_text(), "--explain")
    assert ranked[label].tolist() == names * 60
    first = ranked.iloc[: len(names)]
    assert first["time"].tolist() == ([21, 57, 51] if len(names) == 3 else [43, 25])
    assert set(first["against"]) <= set(names)
    expected = model.rank(ranked[["query", *model.features_]], query="query")
    for name in ("utility", "rank", "probability"):
        assert ranked[name].tolist() == pytest.approx(expected[name].tolist())


def test_wide_options_may_be_absent_new_or_written_with_commas():
    train(SAMPLES / "three_options_wide.csv", "--outcome choice --basis linear")
    header = "CAR_TIME;CAR_COST;CAR_AV;BUS_TIME;BUS_COST;tram time;tram cost\n"
    ranked = rank(header + "20;4,5;1;30;2;;\n20;4;0;30;2;25;3\n")
    assert ranked[["query", "alternative"]].to_numpy().tolist() == [
        *([2, "car"], [2, "bus"]),
        *([3, "bus"], [3, "tram"]),
    ]
    assert ranked["COST"].tolist() == [4.5, 2, 2, 3]


def test_a_doubtful_option_must_be_listed():
    train(SAMPLES / "three_options_numbered.csv", "--outcome choice --basis linear")
    text = "time1,time2,time3,cost1,cost2\n20,30,40,4,5\n"
    assert "'time3' may belong to an option '3'" in rank(text)
    assert rank(text, "--alternatives", "1,2,3")["cost"].tolist() == [4, 5, 0]


def test_a_user_on_the_first_row_ranks_the_whole_query():
    model = train(ROUTES, "--user user --option option")
    path = SAMPLES / "user_on_first_row.csv"
    expected = model.utility(pd.read_csv(path).ffill())
    for ranked in (
        rank(path.read_text(), "--query", "query"),
        rank(path.read_text()),
        model.rank(pd.read_csv(path), query="query"),
    ):
        assert ranked["rank"].tolist() == [3, 2, 1]
        assert ranked["utility"].tolist() == pytest.approx(expected)


def test_strict_refuses_a_gap_that_training_never_had():
    train(SAMPLES / "three_options_numbered.csv", "--outcome choice --basis linear")
    assert "'cost'" in rank("time,cost\n20,4\n30,\n", "--strict")


@pytest.mark.parametrize("header", ["{0}{1}", "{1}{0}"])
def test_names_may_be_glued_to_their_stems_beside_the_chosen_options_values(header):
    table = pd.read_csv(path := SAMPLES / "three_options_wide.csv")
    expected = train(path, "--outcome choice --basis linear").coef_
    taken = [row[f"time_{row.choice}"] for _, row in table.iterrows()]
    table.columns = [*(header.format(*name.split("_")) for name in table.columns[:-1]), "choice"]
    table.assign(minutes=taken).to_csv("glued.csv", index=False)
    model = train("glued.csv", "--outcome choice --basis linear")
    pd.testing.assert_series_equal(model.coef_, expected)
    assert model.context_ == []
    assert rank(table.head(1).to_csv(index=False))["time"].tolist() == [21, 57, 51]
