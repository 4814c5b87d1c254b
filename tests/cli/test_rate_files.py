"""`rate` on the files that people really have."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from prefelicit import PairedComparisonModel
from prefelicit.cli.main import main

SAMPLES = Path(__file__).parent / "samples"
SEASON = {"Cedar": 0.175, "Ash": 0.170, "Birch": -0.345}
GAMES = "a,b,outcome\n" + "x,y,a\ny,z,a\nz,x,b\ny,x,a\nz,y,tie\n" * 2
SCORES = "a,b,p,q\n" + "x,y,4,0\ny,z,2,1\nz,x,1,1\ny,x,3,0\n" * 2


def rate(data, flags=""):
    text = (SAMPLES / f"{data}.csv").read_text() if "\n" not in data else data
    return CliRunner().invoke(main, ["rate", "-", *flags.split()], input=text)


def board(data, flags=""):
    result = rate(data, flags)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), dtype={"item": str}, index_col="item")


@pytest.mark.parametrize(
    ("data", "flags", "expected"),
    [
        ("unplayed", "", SEASON),
        ("unplayed", "--score-a FTHG --score-b FTAG", SEASON),
        ("padded_last_row", "--a HomeTeam --b AwayTeam --outcome FTR", SEASON),
        ("ahp_no_header", "--method ahp", {"1": 0.649, "2": 0.279, "3": 0.072}),
        ("ahp_pairs", "--method ahp", {"Price": 0.649, "Size": 0.279, "Colour": 0.072}),
        ("counts_no_header", "--prior none", {"1": 0.944, "2": -0.160, "3": -0.783}),
        ("win_counts", "--prior none", {"Birch": 0.558, "Ash": -0.014, "Cedar": -0.544}),
        ("probabilities", "--prior none", {"p": 1, "q": 0, "r": -1}),
        ("a,b,outcome\nx,y,80%\n", "--method ahp", {"x": 0.8, "y": 0.2}),
        ("a,b,outcome\nx,y,2\n", "--method ahp", {"x": 2 / 3, "y": 1 / 3}),
        ("a,b,outcome\nx,y,2\ny,x,1/8\n", "--method ahp", {"x": 0.8, "y": 0.2}),
        ("a,b,outcome\nx,y,1\nx,y,1\nx,y,2\n", "--method ahp", {"x": 2 / 3, "y": 1 / 3}),
        (
            "a;b;outcome;n\nx;y;0,75;3\nx;y;0;1\n",
            "--weight n --method ahp",
            {"x": 9 / 16, "y": 7 / 16},
        ),
    ],
)
def test_the_right_strengths(data, flags, expected):
    assert board(data, flags)["strength"].to_dict() == pytest.approx(expected, abs=6e-4)


@pytest.mark.parametrize(
    ("data", "told"),
    [
        ("r_missing_item", "Left out 2 of 7 rows: 2 with an item missing (row 7 and row 8)."),
        ("r_missing_items", "Left out 1 of 6 rows: 1 with an item missing (row 7)."),
        ("self_match", "Left out 1 of 6 rows: 1 with an item against itself (row 4)."),
    ],
)
def test_unusable_rows_are_counted_and_make_no_item(data, told):
    assert told in rate(data).stderr
    assert len(board(data)) == 3


@pytest.mark.parametrize(
    ("clean", "row", "flags"),
    [
        (GAMES, "x,w,NA", ""),
        (GAMES, "x,w,Postponed", ""),
        (GAMES, "x,NA,a", "--missing NA"),
        ("winner,loser\n1,2\n2,3\n", "1,-9", "--missing -9"),
        (GAMES, "x,w,-9", "--missing 99,-9"),
        (SCORES, "x,w,-,-", "--score-a p --score-b q"),
        (SCORES, "x,w,-1,-1", "--score-a p --score-b q --missing -1"),
        (SCORES, "x,w,3,", "--score-a p --score-b q"),
        (SCORES, "x,w,NA,NA", "--wins-a p --wins-b q"),
    ],
)
def test_a_row_with_no_result_changes_nothing(clean, row, flags):
    pd.testing.assert_frame_equal(board(f"{clean}{row}\n", flags), board(clean, flags))


def test_an_item_that_may_be_a_code_is_mentioned():
    assert "add --missing NA" in rate(GAMES + "x,NA,a\n").stderr
    assert "add --missing 999" in rate("winner,loser\n1,2\n2,3\n3,999\n").stderr
    assert "99" in board("winner,loser\n98,99\n99,100\n100,101\n", "--missing 99").index


def test_any_share_of_an_answer_files_questions_may_be_skipped():
    text = "option_a,option_b,outcome\nx,y,a by far\ny,z,tie\n"
    assert board(text + "x,z,\n" * 5).equals(board(text))


def test_a_side_named_like_no_result_can_still_win():
    assert board("a,b,winner\nVoid,x,Void\nx,Void,Void\n").index[0] == "Void"


def test_many_unplayed_rows_need_the_users_word_but_numbered_empty_ones_do_not():
    text = GAMES + "x,y,\n" * 10
    assert "10 of 20 rows cannot be used" in rate(text).stderr
    assert board(text, "--max-left-out 0.5").equals(board(GAMES))
    padded = pd.read_csv(io.StringIO(GAMES)).reindex(range(30)).to_csv()
    assert board(padded).equals(board(GAMES))


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        ("outcome_missing_code", "", "row 42"),
        ("a,b,outcome\nx,y,0.7\ny,z,0.4\nx,z,-1\n", "", "-1 in row 4 stands among probabilities"),
        ("ratio_matrix_as_counts", "", "Use --method ahp"),
        ("ahp_no_header", "--method case-v --matrix row", "Use --method ahp"),
        (",x,y,z\nx,1,3,7\ny,0,1,5\nz,0,0,1\n", "", "Use --method ahp"),
        (",x,y,z\nx,0,7,999\ny,3,0,6\nz,999,4,0\n", "", "999 at row 2 and row 4"),
        (SCORES + "x,y,-1,-1\n", "--score-a p --score-b q", "-1 at row 10"),
        ("a,b,outcome\nx,y,3\ny,z,5\nx,z,99\n", "--method ahp", "'99' in row 4"),
        (SCORES + "x,y,-1,2\n", "--wins-a p --wins-b q", "A count cannot be negative"),
        (GAMES, "--side outcome", "both --outcome and --side"),
        (GAMES, "--side a", "both --a and --side"),
        (GAMES, "--weight outcome", "both --outcome and --weight"),
        (GAMES, "--judge outcome", "both --outcome and --judge"),
        (SCORES, "--score-a p --score-b q --side q", "both --score-b and --side"),
        ("a,b,outcome,h\nx,y,a,1\n", "--side h --side H", "names 'h' twice"),
        ("q,i,r\n1,1,1\n1,2,2\n", "--query q --item i --rank r --side i", "both --item and --side"),
    ],
)
def test_refusals(data, flags, message):
    result = rate(data, flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_number_that_looks_like_a_code_can_be_real_or_missing():
    assert rate(SCORES + "x,y,99,0\n", "--score-a p --score-b q --missing none").exit_code == 0
    matrix = ",x,y,z\nx,0,7,999\ny,3,0,6\nz,999,4,0\n"
    assert board(matrix, "--missing 999").equals(board(matrix.replace("999", "")))


@pytest.mark.parametrize(
    "text",
    [
        "x y,0,7,9\n2z,3,0,6\nw,1,4,0\n",
        '"","V1","V2","V3"\n"x y",0,7,9\n"2z",3,0,6\n"w",1,4,0\n',
        '"","x.y","X2z","w"\n"x y",NA,7,9\n"2z",3,NA,6\n"w",1,4,NA\n',
    ],
)
def test_a_matrix_takes_its_names_from_its_rows(text):
    expected = {"x y": 0.944, "2z": -0.160, "w": -0.783}
    assert board(text, "--prior none")["strength"].to_dict() == pytest.approx(expected, abs=6e-4)


def test_counts_that_happen_to_spell_the_columns_numbers_are_counts():
    assert len(board("0,7,9\n3,0,6\n2,4,0\n")) == 3


def test_a_square_table_of_numbered_players_is_no_matrix():
    assert len(board("player1,player2,win1,win2\n1,2,5,4\n2,3,9,1\n1,3,4,5\n3,2,-,-\n")) == 3


def test_counts_of_wins_and_ties_equal_their_rows():
    counts = "a,b,w,l,t\nx,y,2,2,0\ny,z,2,0,2\nz,x,0,2,0\n"
    assert_allclose(board(counts, "--wins-a w --wins-b l --ties t"), board(GAMES), atol=1e-9)


def test_the_advantage_is_the_log_odds_of_a_home_win():
    assert "advantage     1.099" in rate("home_advantage", "--prior none --advantage").stderr


@pytest.mark.parametrize("header", ["judge", "User", "respondent"])
def test_a_column_of_judges_clusters_the_errors_unless_it_is_turned_off(header):
    table = pd.read_csv(io.StringIO(GAMES)).assign(**{header: np.arange(10) % 5})
    X, y, text = table[["a", "b"]], [1, 1, -1, 1, 0] * 2, table.to_csv(index=False)
    clustered = PairedComparisonModel().fit(X, y, judge=table[header]).leaderboard()
    assert_allclose(board(text), clustered, atol=1e-9)
    assert "between the 5 judges" in rate(text).stderr
    assert board(text, "--judge none").equals(board(GAMES))


def test_rankings_lose_their_unusable_rows_and_codes():
    races, flags = "q,i,r\n1,x,1\n1,y,2\n2,y,1\n2,z,2\n2,x,", "--query q --item i --rank r"
    result = rate(races + "-9\n2,,3\n", f"{flags} --missing -9")
    assert result.stdout == rate(races + "\n", flags).stdout != ""
    assert "1 with no 'i' (row 7)" in result.stderr


def test_a_football_season_as_published(reference_data):
    path = reference_data / "published/football_2002.csv"
    season = pd.read_csv(path, usecols=["HomeTeam", "AwayTeam", "FTHG", "FTAG"])
    model = PairedComparisonModel().fit(season.iloc[:, :2], np.sign(season.FTHG - season.FTAG))
    assert_allclose(board(path.read_text()), model.leaderboard(), atol=1e-9)
