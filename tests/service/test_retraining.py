"""Each answer counts once, and an erased user stays erased, whichever model is served."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from prefelicit import PreferenceClassifier, load, pairs_from_choices
from prefelicit.cli.main import main
from prefelicit.service.answers import Answer
from prefelicit.service.app import create_app
from prefelicit.service.learning import Learner
from prefelicit.service.retraining import read_store
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.logs import read_log
from tests.service.travellers import assert_ranks_as, choice, log, replay, slate, table

QUICK = ["--basis", "linear", "--no-track"]


@pytest.fixture
def train(tmp_path):
    log().head(480).to_csv(tmp_path / "log.csv", index=False)

    def train(name, *flags, data=True):
        roles = [str(tmp_path / "log.csv"), "--user", "user", "--option", "option"] * data
        held_out = [] if "--folds" in flags else ["--held-out", "none"]
        arguments = ["train", *roles, *QUICK, *held_out, *flags, "--out", str(tmp_path / name)]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return tmp_path / name

    return train


@pytest.fixture
def serve(serve_app, open_store):
    return lambda path, url: serve_app(create_app(Learner.load(path, open_store(url))))


def post(call, choices):
    assert [call("POST", "/choices", body)[0] for body in choices] == [200] * len(choices)


def test_each_answer_counts_once_under_any_model(train, serve, store_url, tmp_path):
    early, late = ([choice(user, k) for k in ks for user in ("u01", "7")] for ks in ([0, 1], [2]))
    old = train("old.skops")
    call = serve(old, store_url)
    post(call, early)
    new = train("new.skops", "--store", store_url, "--folds", "2")
    post(call, late)

    rows = [
        table(body).assign(query=body["id"], chosen=np.arange(4) == body["chosen"])
        for body in early
    ]
    whole = pd.concat([log().head(480).drop(columns="option"), *rows]).astype({"query": str})
    fitted = PreferenceClassifier("linear", user="user")
    fitted.fit(*pairs_from_choices(whole.astype({"chosen": int}), user="user"))
    np.testing.assert_allclose(load(new).coef_, fitted.coef_, rtol=1e-4)

    # Another store that holds one of the same answers.
    other = serve(new, tmp_path / "other.db")
    post(other, early[:1] + late)
    cases = [(serve(new, store_url), new, late), (call, old, early + late), (other, new, late)]
    for served, path, lacking in cases:
        model = replay(load(path), lacking)
        for user in ("u01", "7", 7, "7.0"):
            assert assert_ranks_as(model, served, slate(user))["known_user"]


def test_an_erased_user_stays_erased(train, serve, store_url):
    plain = train("plain.skops")
    call = serve(plain, store_url)
    post(call, [choice("u01", 0), choice("u01", 1), choice("a/b c", 0)])
    before = train("before.skops", "--store", store_url)
    export = call("GET", "/users/u01")[1]
    assert [each["id"] for each in export["answers"]] == ["u01/0", "u01/1"]
    assert export["in_model"] and export["tastes"]["cost"] < 0
    assert call("DELETE", "/users/u01") == (200, {"user": "u01", "erased_answers": 2})
    assert call("DELETE", "/users/a/b%20c")[1]["erased_answers"] == 1
    after = train("after.skops", "--store", store_url)
    assert not {"u01", "a/b c"} & set(load(after).users_)
    served = {path: serve(path, store_url) for path in (plain, before, after)}
    for path, call in served.items():
        assert call("GET", "/users/u01")[0] == 404
        assert not assert_ranks_as(load(path).forget("u01"), call, slate("u01"))["known_user"]

    # They return, even with an answer that an earlier model was trained on.
    again = [choice("u01", 0), choice("u01", 5)]
    post(call, again)
    for path, call in served.items():
        assert_ranks_as(replay(load(path).forget("u01"), again), call, slate("u01"))
    latest = train("latest.skops", "--store", store_url)
    assert assert_ranks_as(load(latest), serve(latest, store_url), slate("u01"))["known_user"]


def test_a_store_alone_can_be_trained_on(train, open_store, tmp_path):
    store, rows = open_store(tmp_path / "answers.db"), log().head(240)
    for query, own in rows.groupby("query"):
        options = own[["time", "cost"]].to_dict("records")
        store.add(
            Answer(str(query), own["user"].iloc[0], options, chosen=int(own["chosen"].argmax()))
        )
    store.add(Answer("skipped", "judge", options))
    store.add(Answer("names only", "judge", [{}, {}], grade=1))
    model = load(train("alone.skops", "--store", str(tmp_path / "answers.db"), data=False))
    X, y = pairs_from_choices(rows[["user", "query", "chosen", "time", "cost"]], user="user")
    expected = PreferenceClassifier("linear", user="user").fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-4)
    assert len(model.trained_on_) == rows["query"].nunique()
    assert not hasattr(deepcopy(model).fit(X, y), "trained_on_")


@pytest.mark.parametrize(
    ("outcomes", "grades", "weights"),
    [([2, 0, -1], [0, -2, 1], None), ([1, -1, -1], [1, -1, -1, 1], [0.5, 0.5, 1, 1])],
)
def test_stored_answers_take_the_types_and_the_scale_of_the_log(
    open_store, tmp_path, outcomes, grades, weights
):
    pairs = pd.DataFrame(
        {
            "who": [7, 7, 8],
            "outcome": map(str, outcomes),
            "day": [1, 2, 3],
            "sky": ["Rain", "dry", "dry"],
            "Ride_a": ["0:10", "0:20", "1:00"],
            "Ride_b": ["0:30", "0:15", "0:45"],
        }
    )
    named = LogColumns(user="who", time="day", scale="signed")
    store = open_store(tmp_path / "answers.db")
    tie = Answer("tie", "7", [{"ride": 5}, {"ride": "0:06"}], {"sky": "rain "}, grade=0)
    for answer in (tie, replace(tie, id="b", grade=-3), replace(tie, id="a", grade=None, chosen=0)):
        store.add(answer)
    data = read_store(store, read_log(pairs, named), named, print).log.comparisons
    new = data.take(np.arange(3, len(data)))
    first_is_a = np.where(new.options["Ride_a"] == pd.Timedelta(minutes=5), 1, -1)
    assert (new.grades * first_is_a).tolist() == grades
    assert weights == (None if new.weights is None else new.weights.tolist())
    assert set(data.options["sky"]) == {"Rain", "dry"} and data.user_codes()[1] == ["7", "8"]
    assert (new.time > 3).all()


def test_a_stored_word_among_numbers_is_a_gap(open_store, tmp_path):
    store, named = open_store(tmp_path / "answers.db"), LogColumns(user="user")
    store.add(Answer("1", "ann", [{"time": "soon"}, {"time": "inf"}, {"time": 7}], chosen=2))
    with pytest.warns(UserWarning, match="'time'.*gaps .2."):
        stored = read_store(store, read_log(log().head(60), named), named, print)
    times = stored.log.comparisons.options[["time_a", "time_b"]].tail(2)
    assert times.fillna(0).sum(axis=1).tolist() == [7, 7]


def test_a_store_that_does_not_exist_is_not_made(tmp_path):
    arguments = ["train", "--store", str(tmp_path / "typo.db"), "--out", str(tmp_path / "m.skops")]
    assert "There is no store" in CliRunner().invoke(main, arguments).output
    assert list(tmp_path.iterdir()) == []
