from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit.cli.main import main

DATA = Path(__file__).parents[2] / "data"
SAMPLES = Path(__file__).parent / "samples"
SHEET = "entry,ann,bob,cy\nA,1,2,2\nB,4,5,5\nC,3,2,4\nD,5,4,4\n"


def run(*arguments, text=None):
    return CliRunner().invoke(main, ["panel", *map(str, arguments)], input=text)


def table(*arguments, text=None):
    result = run(*arguments, text=text)
    assert result.exit_code == 0, result.output
    return pd.read_csv(StringIO(result.stdout), index_col=0)


@pytest.mark.parametrize("show", ["projects", "authors", "experts"])
def test_rows_and_sheet_agree(show):
    rows = table(DATA / "panel.csv", "--show", show)
    pd.testing.assert_frame_equal(rows, table(DATA / "panel_sheet.csv", "--show", show))
    assert (rows.index.name, rows.columns[0]) == (show[:-1], "level")
    assert rows["level"].is_monotonic_decreasing


def test_correlation_and_map():
    assert table(DATA / "panel.csv", "--show", "correlation")["n_people"].item() == 8
    assert set(table(DATA / "panel.csv", "--method", "map")["level"]) <= set(range(-3, 4))


def test_named_columns_with_decimal_commas_and_blank_scores():
    text = "Points;Judge;Entry\n2,5;1;007\n3;2;007\n;1;08\n4,5;2;08\n"
    result = run("-", "--expert", "judge", "--project", "entry", "--score", "points", text=text)
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == ["project", "08", "007"]
    assert "no score (row 4)" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "entry,ann,bob,cy,Total\nA,1,2,2,5\nB,4,5,5,14\nC,3,2,4,9\nD,5,4,4,13\nMean,3,3,4,10\n",
        "entry,ann,bob,cy,Summe\nA,1,2,2,5\nB,4,5,5,14\nC,3,2,4,9\nD,5,4,4,13\n",
        "entry,ann,bob,cy,Moyenne\nA,1,2,2,1.7\nB,4,5,5,4.7\nC,3,2,4,3\nD,5,4,4,4.3\n",
        "note,Project,ann,bob,cy\nok,A,1,2,2\n,B,4,5,5\n,C,3,2,4\n,D,5,4,4\nlate,E,,,\n",
    ],
)
def test_a_sheets_summaries_and_notes_are_no_experts(text):
    pd.testing.assert_frame_equal(table("-", text=text), table("-", text=SHEET))
    assert "Left out" in run("-", text=text).stderr


def test_a_budget_is_refused_until_it_is_ignored():
    text = "entry,ann,bob,cy,budget\nA,1,2,2,900\nB,4,5,5,700\nC,3,2,4,80\nD,5,4,4,400\n"
    assert "'budget' is on another scale" in run("-", text=text).stderr
    pd.testing.assert_frame_equal(
        table("-", "--ignore", "Budget", text=text), table("-", text=SHEET)
    )


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("expert,project,author,score\nx,A,p,1\ny,A,q,2\n", [], "'p' and 'q', at row 2 and row 3"),
        ("expert,project,score\nx,A,1\ny,A,7\n", ["--scale", -3, 3], "7 at row 3 is off"),
        (SHEET, ["--scale", 1, 4], "Column 'bob': The score 5 at row 3 is off"),
        (SHEET.replace("3,2,4", "3,good,4"), [], "'good'"),
        (SHEET, ["--show", "authors"], "No project has an author"),
        (SHEET, ["--step", 1], "--step needs --scale"),
        (SHEET, ["--report", "scores.csv"], "must end in .html"),
        ("judge,entry,points\n1,1,4\n1,2,3\n2,1,5\n", [], "name the columns with --expert"),
        ("expert,project,points\nx,A,1\ny,A,2\n", [], "no column 'score'"),
    ],
)
def test_mistakes(text, arguments, message):
    result = run("-", *arguments, text=text)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not result.stdout


def test_report(tmp_path):
    printed = table(DATA / "panel.csv", "--report", tmp_path / "jury.html")
    page = (tmp_path / "jury.html").read_text(encoding="utf-8")
    assert all(project in page for project in printed.index)
    assert "8 people are both authors and experts" in page


@pytest.mark.parametrize("stray", [44, 999, -99])
def test_a_score_far_from_the_rest_needs_a_stated_scale(stray):
    scores = pd.read_csv(DATA / "panel.csv")
    scores.loc[5, "score"] = stray
    text = scores.to_csv(index=False)
    assert f"The score {stray} at row 7 is far from the rest" in run("-", text=text).stderr
    assert run("-", "--scale", -100, 1000, text=text).exit_code == 0


@pytest.mark.filterwarnings("default:The list of")
def test_one_expert_in_two_spellings_is_mentioned():
    result = run("-", text="expert,project,score\nAnn,p,1\nann,q,2\nBob,q,3\n")
    assert "experts holds both 'Ann' and 'ann'" in result.stderr


def test_every_code_for_no_score_is_named_and_can_be_declared():
    path = SAMPLES / "panel_missing_code.csv"
    rows = "row 2, row 4, row 15, row 63, row 131 and row 146"
    assert f"The score 99 at {rows} is far" in run(path).stderr
    blanked = path.read_text().replace(",99", ",")
    pd.testing.assert_frame_equal(table(path, "--missing", 99), table("-", text=blanked))


@pytest.mark.parametrize("code", ["-9", "COI", "-", "."])
def test_a_sheet_may_mark_its_gaps(code):
    sheet = "entry,ann,bob,cy\nA,1,{0},2\nB,4,{0},5\nC,3,2,4\nD,5,{0},4\n"
    found = table("-", "--missing", "-9,coi", text=sheet.format(code))
    pd.testing.assert_frame_equal(found, table("-", text=sheet.format("")))


@pytest.mark.parametrize("header", ["", "V1,V2,V3,V4\n", "0,1,2,3\n"])
def test_a_sheet_of_scores_alone(header):
    result = run("-", text=header + (SAMPLES / "panel_no_header.csv").read_text())
    assert "24 scores of 6 projects by 4 experts" in result.stderr


@pytest.mark.parametrize("ids", ["1234", "ABCD", [107, 103, 119, 101]])
def test_a_sheet_with_projects_but_no_header(ids):
    rows = [f"{id_}{line[1:]}\n" for id_, line in zip(ids, SHEET.split()[1:], strict=True)]
    assert "12 scores of 4 projects by 3 experts" in run("-", text="".join(rows)).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann,bob,cy\n4,5,3\n2,3,2\n5,5,4\n", "may name the projects, or be an expert's"),
        ("entry,ann,bob,cy\nA,1,99,2\nB,4,99,5\nC,3,2,4\n", "--missing 99"),
        ("".join(f"{e},{p},3\n" for e in (1, 2, 3) for p in (1, 2, 3)), "look like ids"),
        ("expert,project,score\nx,A,1\ny,A,2\n" + ",B,3\n" * 4, "4 of 6 rows cannot be used"),
    ],
)
def test_doubtful_layouts_are_refused(text, message):
    assert message in run("-", text=text).stderr


def test_a_score_with_no_expert_is_left_out():
    result = run("-", text="expert,project,score\nx,A,1\ny,A,2\ny,B,4\n,B,3\n")
    assert result.exit_code == 0
    assert "1 with no expert (row 5)" in result.stderr
