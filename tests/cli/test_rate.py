import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from prefelicit import PairedComparisonModel, scaling
from prefelicit.cli.main import main

PAIRS = [("007", "NA"), ("NA", "3.10"), ("3.10", "007"), ("007", "3.10"), ("NA", "007")]
GRADES = [1, 1, -1, 0, -1]


@pytest.fixture
def rate(tmp_path):
    def run(text, flags=""):
        path = tmp_path / "data.csv"
        path.write_text(text)
        return CliRunner().invoke(main, ["rate", str(path), *flags.split()])

    return run


def board(result):
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("item,")
    stream = io.StringIO(result.stdout)
    return pd.read_csv(stream, dtype={"item": str}, keep_default_na=False).set_index("item")


def rows(header, outcomes):
    lines = [f"{a},{b},{outcome}" for (a, b), outcome in zip(PAIRS, outcomes, strict=True)]
    return "\n".join([header, *lines]) + "\n"


@pytest.mark.parametrize(
    ("header", "outcomes", "flags"),
    [
        ("p,q,r", GRADES, "--a P --b q --outcome r"),
        ("Left,Right,Outcome", ["left", "Left", "right", "draw", "RIGHT"], ""),
        ("model_a,model_b,winner", ["model_a", "model_a", "model_b", "tie", "model_b"], ""),
        ("a,b,won", ["007", "NA", "007", "tie", "007"], "--outcome won"),
        ("a,b,won", ["007", "NA", "007", "tie", "007"], "--winner won"),
        ("a,b,result", [1, 1, 3, 2, 3], "--options 1,2,3"),
        ("a,b,x,y", ["2,0", "5,1", "0,1", "1,1", "2,3"], "--score-a x --score-b y"),
    ],
)
def test_every_layout_gives_the_estimators_answer(rate, header, outcomes, flags):
    expected = PairedComparisonModel().fit(PAIRS, GRADES).leaderboard()
    found = board(rate(rows(header, outcomes), flags))
    assert found.index.tolist() == expected.index.tolist()
    assert_allclose(found, expected, atol=1e-9)


def test_advice_names_the_commands_own_flags(rate):
    assert "with --n-judges." in rate("x,y\n.5,.7\n.3,.5\n").stderr
    assert "--options, from" in rate("a,b,outcome\nx,y,1\nx,y,5\n").stderr


def test_winner_and_loser_with_weights(rate):
    found = board(rate("Winner,Loser,n\nx,y,3\ny,x,1\n", "--weight n --prior none"))
    assert_allclose(found.strength, np.log(3) * np.array([0.5, -0.5]))


@pytest.mark.parametrize(
    ("text", "flags", "odds", "advice"),
    [
        ("winner,loser,Count\nx,y,3\ny,x,1\n", "", 3, "--weight none"),
        ("winner,loser,count\nx,y,3\ny,x,1\n", "--weight none", 1, ""),
        ("winner,loser,count\nx,y,1\nx,y,2\ny,x,3\n", "", 2, "--weight count"),
        ("winner,loser,count\nx,y,3-2\ny,x,1-0\n", "", 1, "--weight count"),
        ("winner,loser,weight\nx,y,80\ny,x,60\n", "", 1, "--weight weight"),
        ("a,b,wins_a,wins_b,count\nx,y,3,1,4\nx,y,1,1,2\n", "", 2, ""),
    ],
)
def test_a_tally_needs_no_flag(rate, text, flags, odds, advice):
    result = rate(text, f"{flags} --prior none")
    assert_allclose(board(result).strength, np.log(odds) * np.array([0.5, -0.5]), atol=1e-9)
    assert advice in result.stderr if advice else "--weight" not in result.stderr


def test_a_count_that_may_be_thousands_is_refused(rate):
    assert "--decimal" in rate("winner;loser;count\nx;y;3.000\ny;x;1\n").stderr


def test_wins_and_ties_alone_keep_their_ties(rate):
    assert "3 options" in rate("a,b,outcome\nx,y,a\ny,z,tie\n").stderr


def test_margins_side_effects_and_judges(rate):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(4, size=(90, 4)), columns=["x", "y", "home", "who"])
    table["a"], table["b"] = np.array(PAIRS * 18).T
    flags = "--score-a x --score-b y --margin 2 --side home --judge who --link probit --level 0.8"
    result = rate(table.to_csv(index=False), flags)
    model = PairedComparisonModel("probit")
    model.fit(table[["a", "b", "home"]], (table.x - table.y).clip(-2, 2), judge=table.who)
    assert_allclose(board(result), model.leaderboard(0.8))
    assert "home" in result.stderr


@pytest.mark.parametrize(
    ("last", "flags", "message"),
    [
        ("x,z,wet,1", "", "'wet' in row 3"),
        ("x,z,,1", "", "1 of 2 rows cannot be used"),
        ("x,z,a,-1", "--weight n", "row 3. A weight cannot be negative"),
        ("x,z,a,1", "--score-a n --score-b n", "cannot be both --score-a and --score-b"),
        ("u,v,a,1", "--prior none", "2 groups with no comparison"),
        ("x,y,a,1", "--method case_v", "unanimous pair 'x' and 'y'. Use --method krus-kennedy"),
        ("x,z,a,1", "--method edwards --side n", "--side does not apply"),
        ("x,z,a,1", "--a a", "--a needs --b"),
        ("x,z,a,1", "--outcome gone", "no column 'gone'"),
    ],
)
def test_mistakes(rate, last, flags, message):
    result = rate(f"a,b,outcome,n\nx,y,a,1\n{last}\n", flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (",x,y,z\nx,0,7,9\ny,3,0,6\nz,1,4,0\n", ""),
        ("item,z,y,x\nx,9,7,-\ny,6,-,3\nz,-,4,1\n", ""),
        ("x,y,z\n5,3,1\n7,5,4\n9,6,5\n", "--matrix column"),
        ("x,y,z\n.5,.7,.9\n.3,.5,.6\n.1,.4,.5\n", "--n-judges 10"),
        ("winner,loser,n\nx,y,7\nx,z,9\ny,x,3\ny,z,6\nz,x,1\nz,y,4\n", "--weight n"),
    ],
)
def test_matrices_and_rows_agree(rate, text, flags):
    counts = np.array([[0, 7, 9], [3, 0, 6], [1, 4, 0]])
    for method in ("case-v", "edwards", "guilford", "krus-kennedy", "bradley-terry"):
        found = board(rate(text, f"{flags} --method {method}"))
        assert found.index.tolist() == ["x", "y", "z"]
        assert_allclose(found.strength, getattr(scaling, method.replace("-", "_"))(counts))
    pairs = np.argwhere(counts)
    model = PairedComparisonModel().fit(pairs, np.ones(6), counts[counts > 0])
    assert_allclose(board(rate(text, flags)).strength, model.strengths_)


def test_ahp_with_fractions(rate):
    result = rate(",A,B,C\nA,1,2,6\nB,1/2,1,3\nC,1/6,1/3,1\n", "--method ahp")
    assert_allclose(board(result).strength, [0.6, 0.3, 0.1])
    assert "Consistency ratio: 0.000" in result.stderr


@pytest.mark.parametrize("flags", ["", "--matrix row"])
@pytest.mark.parametrize(
    "text", [",x,y\nx,0,1\ny,2,0\nz,3,4\n", ",x,y,z\nx,0,1,2\ny,2,0,1\n", "x,y,z\n0,1,2\n2,0,1\n"]
)
def test_matrix_that_is_not_square(rate, text, flags):
    result = rate(text, f"--method case-v {flags}")
    assert result.exit_code == 1
    assert "square" in result.stderr


@pytest.mark.parametrize(
    ("flags", "phrase"), [("--level 0.8", "80% intervals"), ("--method edwards", "Scale values")]
)
def test_a_report_keeps_names_as_text(rate, tmp_path, monkeypatch, flags, phrase):
    monkeypatch.chdir(tmp_path)
    text = "winner,loser\n" + "<script>,=1+1\n" * 3 + "=1+1,<script>\n"
    assert "must end in .html" in rate(text, "--report data.csv").stderr
    assert len(board(rate(text, f"{flags} --report page.html"))) == 2
    html = (tmp_path / "page.html").read_text()
    assert "<script" not in html
    assert all(each in html for each in ("&lt;script&gt;", "=1+1", phrase))


@pytest.mark.filterwarnings("default:The list of")
def test_one_item_in_two_spellings_is_mentioned(rate):
    result = rate("winner,loser\nAlder,Birch\nBirch,alder\n")
    assert len(board(result)) == 3
    assert "both 'Alder' and 'alder'" in result.stderr


RACES = """\
Race,Boat,Place,crew,home,count,note
1,007,1,x,1,2,calm
1,NA,2,x,0,2,
1,3.10,3,x,0,2,
1,3.10,1,y,1,1,
1,007,,y,0,1,
1,NA,,y,0,1,
2,NA,1,y,0,3,
2,007,2,y,1,3,
"""
RACE_FLAGS = "--query race --item boat --rank place"


def test_rankings(rate, tmp_path):
    page = tmp_path / "page.html"
    result = rate(RACES, f"{RACE_FLAGS} --judge crew --side home --weight count --report {page}")
    table = pd.read_csv(io.StringIO(RACES), keep_default_na=False)
    model = PairedComparisonModel().fit_rankings(
        table, "Race", "Boat", "Place", weight="count", judge="crew", side="home"
    )
    assert sorted(board(result).index) == ["007", "3.10", "NA"]
    assert_allclose(board(result), model.leaderboard())
    assert "home" in result.stderr
    assert "Plackett-Luce" in page.read_text(encoding="utf-8")
    assert "add --weight count" in rate(RACES, f"{RACE_FLAGS} --judge crew").stderr
    assert rate(RACES, f"{RACE_FLAGS} --weight none").stdout == rate(RACES, RACE_FLAGS).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (RACE_FLAGS, "'3.10' has a second place in one ranking, at row 5"),
        (f"{RACE_FLAGS} --link probit", "no probit model. Use --link logit"),
        (f"{RACE_FLAGS} --method case-v", "--rank does not apply to --method case-v"),
        (f"{RACE_FLAGS} --outcome note", "--rank cannot be used with --outcome"),
        (f"{RACE_FLAGS} --n-judges 5", "--n-judges is for a matrix"),
        ("--query race --item boat", "--query needs --rank"),
        ("", "for rankings with --query, --item and --rank"),
    ],
)
def test_faults_in_rankings(rate, flags, message):
    result = rate(RACES, flags)
    assert result.exit_code == 1
    assert message in result.stderr
