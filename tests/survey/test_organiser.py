"""The organiser's page and download, and the command's own messages."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit.cli.main import main
from prefelicit.files import load, read_table
from prefelicit.service.answers import Answer
from prefelicit.service.survey.results import overview
from tests.survey.visitors import free_port


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def test_results_need_the_organisers_secret(launch, flats):
    survey = launch(flats)
    ann = survey.visitor().start().answer()
    for secret in ("", survey.keys.participants, ann.cookie.partition("=")[2], "\xe9"):
        for path, body in [("overview", None), ("answers.csv", None), ("invitations", {})]:
            response = ann.call(f"/organiser/{path}", body, authorization=f"Bearer {secret}")
            assert response.status == 401
    assert ann.user not in survey.visitor().go("/organiser/").html
    assert ann.user in survey.organiser.go("overview").html
    assert survey.keys.organiser not in survey.secret_link.partition("#")[0]


def test_the_overview_stands_from_the_first_answer(launch, flats):
    survey = launch(flats, answers="ties")
    assert "Nobody has answered" in survey.organiser.go("overview").html
    assert survey.organiser.call("answers.csv").body.startswith(b"user,outcome,option_a,option_b,")
    ann, bo = survey.visitor().start(), survey.visitor().start()
    for person, grade in [(ann, 0), (bo, 0), (ann, 1), (bo, 1), (ann, -1), (ann, 1)]:
        person.answer(grade)
        assert not re.search(r"\bnan\b", survey.organiser.go("overview").html)
    found = overview(survey)
    assert (len(found.judges), found.n_finished, found.n_answers) == (2, 1, 6)


def test_the_overview_finds_the_best_item_and_a_reversed_judge(launch):
    survey, rng = launch(pd.DataFrame({"name": [*"abcdef"]})), np.random.default_rng(0)
    for number in range(300):
        (a, b), judge = rng.choice([*"abcdef"], 2, replace=False), number % 10
        grade = 1 if (a < b) == (judge != 3) else -1
        notes = {"a": a, "b": b, "seconds": None}
        survey.store.add(
            Answer(str(number), f"j{judge}", [{}, {}], {}, None, grade, "trial", notes)
        )
    rows = re.findall('class="text"><bdi>(.*?)<', survey.organiser.go("overview").html)
    assert rows[:7] == [*"abcdef", "j3"]


def test_rate_and_train_read_the_download_as_it_is(launch, flats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flats = flats[:8].assign(name=["=1+1", "@x", "-a", "007", "a,b", 'say "x"', "é", "NA"])
    survey, rent = launch(flats, questions=20, answers="grades"), flats.set_index("name")["rent"]
    for _ in range(3):
        ann = survey.visitor().start()
        while ann.names:
            a, b = (name.replace("&#34;", '"') for name in ann.names)
            ann.answer(int(np.clip(round((rent[b] - rent[a]) / 150), -2, 2)))
    content = survey.organiser.call("answers.csv").body
    assert b",'=1+1" in content and b",=" not in content and b",@" not in content
    (tmp_path / "answers.csv").write_bytes(content)
    table = read_table("answers.csv")
    assert len(table) == 60 and (table["seconds_to_answer"] == 1.5).all()
    assert pd.to_datetime(table["answered_at"]).is_monotonic_increasing

    (tmp_path / "rated.csv").write_bytes(
        run("rate", "answers.csv", "--report", "r.html").stdout_bytes
    )
    rated = read_table("rated.csv", text=["item"])["item"].tolist()
    assert sorted(rated) == sorted(rent.index) and rated[0] == rent.idxmin()
    assert ann.user in run("rate", "answers.csv", "--show", "judges").stdout
    trained = run("train", "answers.csv", "--user", "user", "--out", "model.skops", "--no-track")
    assert trained.exit_code == 0, trained.output
    model = load("model.skops")
    assert (model.features_, model.context_) == (["rent", "size", "commute", "outside"], [])


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("name\nx\n", [], "at least 2 options"),
        ("name,file\nx,a.png\ny,b.png\n", [], "'file' in row 2 names 'a.png'"),
        ("name\nx\ny\n", ["--hide-names"], "leave out --hide-names"),
        ("name\nx\ny\n", ["--finish-url", "javascript:x"], "give a whole address"),
    ],
)
def test_a_mistake_is_named_before_any_store_is_made(tmp_path, content, flags, message):
    (tmp_path / "options.csv").write_text(content)
    store = tmp_path / "answers.db"
    result = run(
        "survey", tmp_path / "options.csv", "--store", store, "--port", free_port(), *flags
    )
    assert result.exit_code and message in result.stderr
    assert not store.exists()
