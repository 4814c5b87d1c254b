import io
import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import load, read_table
from prefelicit.cli.main import main

STORED = Path(__file__).parent / "stored"
NAMES = ["=1+1", "<script>", "007", "NA", 'say "hi", [bold]\nagain', "\x1b[31mred"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[2] / "data" / "flats.csv", ".")
    pd.DataFrame({"name": NAMES}).to_csv("names.csv", index=False)


def run(line, keys="", status=0):
    result = CliRunner().invoke(main, line.split(), input="\n".join(keys) + "\n")
    assert result.exit_code == status, result.output
    return result


def outcomes():
    return read_table("answers.csv")["outcome"].fillna("").tolist()


def printed(result):
    return read_table(io.BytesIO(result.stdout_bytes))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_real_terminal_with_a_kill_an_interrupt_and_a_resume():
    import pexpect

    def start():
        line = ["-m", "prefelicit", "ask", "flats.csv"]
        return pexpect.spawn(
            sys.executable,
            line,
            encoding="utf-8",
            timeout=60,
            # A test run that a shell started in the background would pass on an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def question(child, number, key=""):
        child.expect_exact(f"Question {number}.")
        child.expect_exact("Keys:")
        child.send(key)
        return child.before

    with start() as child:
        for number, key in enumerate(["a", "\x1b[A\x1b[C", "T"], start=1):  # up is no answer
            question(child, number, key)
        pending = question(child, 4)
        assert "commute" in pending
        assert "Another `prefelicit ask`" in run("ask flats.csv", status=1).stderr
        child.kill(signal.SIGKILL)
        child.wait()
    assert outcomes() == ["a", "b", "tie"]

    with start() as child:
        child.expect_exact("holds 3 answers")
        assert question(child, 4, "1") == pending
        question(child, 5)
        child.sendintr()
        child.expect(pexpect.EOF)
        assert child.wait() == 130
    assert outcomes() == ["a", "b", "tie", "a by far"]

    with start() as child:
        question(child, 5, "u")
        question(child, 4, "5")
        question(child, 5, "q")
        child.expect(r"utility +se +chance_best +rank")
        child.expect(pexpect.EOF)
        assert child.wait() == 0
    assert outcomes() == ["a", "b", "tie", "b by far"]


def test_resuming_gives_the_file_and_ranking_of_one_sitting():
    whole = run("ask flats.csv --out whole.csv", "absx5t")
    run("ask flats.csv", "absau")
    assert run("ask flats.csv", "5t").stdout == whole.stdout
    assert Path("answers.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert printed(whole)["rank"].tolist() == list(range(1, 41))


def test_train_reads_the_answers_and_its_model_starts_the_next_person(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    run("ask flats.csv --user ann", "abs15tabbaab")
    run("train answers.csv --out m.skops")
    model = load("m.skops")
    assert model.features_ == ["rent", "size", "commute", "outside"]
    assert model.classes_.tolist() == [-2, -1, 0, 1, 2]
    ranking = printed(run("ask flats.csv --model m.skops --user bo --questions 0"))
    assert ranking["utility"].to_numpy() == pytest.approx(model.utility(ranking))


def test_people_share_a_file_and_undo_only_their_own():
    run("ask flats.csv --user ann", "a1")
    run("ask flats.csv --user bo", "b")
    assert "no answer to take back" in run("ask flats.csv --user ann", "uuu").stderr
    assert read_table("answers.csv")[["user", "outcome"]].to_numpy().tolist() == [["bo", "b"]]
    assert "--user" in run("ask flats.csv", status=1).stderr


def test_odd_names_stay_text_and_rate_reads_the_file():
    result = run("ask names.csv", "a1s" + "b" * 12)
    assert "Every pair has been asked" in result.stderr
    assert "\x1b" not in result.stderr
    assert "[bold]" in result.stderr
    assert sorted(printed(result)["name"]) == sorted(NAMES)
    assert "'=1+1" in Path("answers.csv").read_text()
    assert ",=1+1" not in Path("answers.csv").read_text()
    assert sorted(printed(run("rate answers.csv"))["item"]) == sorted(NAMES)


def test_undo_removes_rows_that_span_lines():
    run("ask names.csv", "ab")
    before = Path("answers.csv").read_bytes()
    run("ask names.csv", "a" * 11)
    run("ask names.csv", "u" * 11)
    assert Path("answers.csv").read_bytes() == before
    run("ask names.csv", "uu")
    run("ask names.csv", "t")
    assert outcomes() == ["tie"]


def test_it_stops_when_told_to():
    run("ask flats.csv --questions 3", "asaaaa")
    assert outcomes() == ["a", "", "a", "a"]
    Path("two.csv").write_text("name\ntea\ncoffee\nmilk\n")
    run("ask two.csv --until 0.45 --out sure.csv", "aaa")
    assert len(read_table("sure.csv")) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda flats: flats.assign(rent=flats.rent + 1), "the rent of"),
        (lambda flats: flats.assign(name=flats.name + "!"), "not among the options"),
        (lambda flats: flats.drop(columns="size"), "has the columns"),
    ],
)
def test_other_options_are_noticed(change, message):
    run("ask flats.csv", "ab")
    before = Path("answers.csv").read_bytes()
    change(pd.read_csv("flats.csv")).to_csv("other.csv", index=False)
    assert message in run("ask other.csv", "a", status=1).stderr
    assert Path("answers.csv").read_bytes() == before


def test_bad_input_is_named():
    assert "an input" in run("ask flats.csv --out flats.csv", status=1).stderr
    Path("twice.csv").write_text("name\ntea\nmilk\ntea\n")
    assert "row 2 and row 4" in run("ask twice.csv", status=1).stderr


def test_an_answer_file_of_the_first_release_resumes():
    shutil.copy(STORED / "options-0.1.csv", "options.csv")
    shutil.copy(STORED / "answers-0.1.csv", "answers.csv")
    result = run("ask options.csv --user 007", "t")
    assert "holds 5 answers" in result.stderr
    assert printed(result)["name"][0] == "=1+1"
    assert Path("answers.csv").read_bytes().startswith((STORED / "answers-0.1.csv").read_bytes())


def test_judges_who_share_a_file_cover_the_options_on_both_sides_and_see_no_leader():
    pd.DataFrame({"name": [f"essay {k}" for k in range(24)]}).to_csv("essays.csv", index=False)
    for judge in range(6):
        assert "Best so far" not in run(f"ask essays.csv --user j{judge}", "aabtab").stderr
    rows = read_table("answers.csv")
    assert len({frozenset(pair) for pair in rows[["option_a", "option_b"]].to_numpy()}) == 36
    leans = rows["option_a"].value_counts().sub(rows["option_b"].value_counts(), fill_value=0)
    assert len(leans) == 24
    assert leans.abs().max() <= 2
    assert "Best so far" in run("ask essays.csv --out alone.csv", "ab").stderr


def test_options_with_features_are_pooled_from_the_second_person_unless_told_otherwise():
    def is_pooled(flags):
        return "everyone's answers" in run(f"ask flats.csv {flags}", "ab").stderr

    assert not is_pooled("--user ann")
    assert is_pooled("--user bo")
    assert not is_pooled("--user cy --personal")
    openings = read_table("answers.csv").groupby("user")[["option_a", "option_b"]].first()
    assert not set(openings.loc["ann"]) & set(openings.loc["bo"])


def test_the_answers_of_others_about_withdrawn_options_are_passed_over():
    run("ask names.csv --user ann", "a" * 15)
    pd.DataFrame({"name": NAMES[:3]}).to_csv("fewer.csv", index=False)
    assert "Every pair has been asked" in run("ask fewer.csv --user bo", "aaa").stderr
