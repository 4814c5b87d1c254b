import json
import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.service.answers import Answer
from prefelicit.service.app import create_app
from prefelicit.service.learning import Learner
from tests.service.travellers import (
    assert_ranks_as,
    choice,
    demo_model,
    log,
    replay,
    slate,
    table,
)


@pytest.fixture
def store(open_store, tmp_path):
    return open_store(tmp_path / "answers.db")


@pytest.fixture
def call(serve_app, store):
    return serve_app(create_app(Learner(demo_model(), b"demo", store)))


def test_ranks_and_reasons_are_those_of_python(call):
    model = demo_model()
    for user, count in [("u01", 20), ("stranger", 3), (None, 2), (" u02 ", 60), ("u03", 1)]:
        body = slate(user, count, count)
        result = assert_ranks_as(model, call, body)
        assert result["known_user"] == (user not in ("stranger", None))
        assert result["warnings"] == []
        parts = model.explain(table(body))
        against = [None if pd.isna(each) else each for each in parts.pop("against")]
        assert [each["against"] for each in result["options"]] == against
        reasons = pd.DataFrame([each["reasons"] for each in result["options"]])
        pd.testing.assert_frame_equal(reasons, parts, atol=1e-9, check_column_type=False)


def test_choices_are_learned_as_by_update(serve_app, open_store, store_url):
    # Two workers, which share nothing but the store.
    calls = [
        serve_app(create_app(Learner(demo_model(), b"demo", open_store(store_url)))) for _ in "ab"
    ]
    choices = [choice(user, seed, 2 + seed) for seed in range(4) for user in ("u01", "new")]
    choices[2]["options"][0] = choices[2]["options"][1]
    for number, body in enumerate(choices):
        answer = {"id": body["id"], "duplicate": False, "warnings": []}
        assert calls[number // 2 % 2]("POST", "/choices", body) == (200, answer)
    assert calls[0]("POST", "/choices", choices[3])[1]["duplicate"]
    for change in ({"chosen": 0}, {"user": "u02"}):
        status, result = calls[0]("POST", "/choices", choices[3] | change)
        assert (status, result["detail"][0]["loc"]) == (409, ["body", "id"])
    model = replay(deepcopy(demo_model()), choices)
    for call in calls:
        for user in ("u01", "new", "u02"):
            assert assert_ranks_as(model, call, slate(user))["known_user"]


@pytest.mark.parametrize("graded", [False, True])
def test_grades_from_a_questionnaire_count_at_once(serve_app, store, graded):
    X, y = pairs_from_choices(log().head(600), user="user", option="option")
    y = y * np.random.default_rng(0).integers(3, size=len(y)) if graded else y
    model = PreferenceClassifier("linear", user="user").fit(X.reset_index(drop=True), y)
    call, model = serve_app(create_app(Learner(model, b"", store))), deepcopy(model)
    for seed, grade in enumerate([2, 0, -1, -2, 1]):
        body = slate("ann", seed, 2)
        store.add(Answer(str(seed), "ann", body["options"], body["context"], grade=grade))
        a, b = (table(body).iloc[[side]].reset_index(drop=True) for side in (0, 1))
        model.update(a.add_suffix("_a").join(b.add_suffix("_b")), [grade], scale="signed")
    store.add(Answer("skipped", "ann", body["options"], body["context"]))
    store.add(Answer("about something else", "ann", [{"size": 1}, {"size": 2}], chosen=0))
    assert_ranks_as(model, call, slate("ann"))


def test_positions_labels_dates_and_gaps_are_read_as_in_python(serve_app, store):
    rows = log().head(450).assign(by=lambda own: np.where(own["changes"], "007", "tram"))
    rows["leaves"] = pd.Timestamp("2027-01-04") + pd.to_timedelta(rows["wait"], unit="h")
    rows["ride"] = pd.to_timedelta(rows["time"], unit="min")
    rows["cost"] = rows["cost"].mask(rows.index % 7 == 0)
    rows = rows[["user", "query", "chosen", "option", "by", "leaves", "ride", "cost"]]
    model = PreferenceClassifier("linear", user="user", position="option")
    model.fit(*pairs_from_choices(rows, user="user"))
    call, model = serve_app(create_app(Learner(model, b"", store))), deepcopy(model)
    options = [
        {"option": 3, "by": "007", "leaves": "2027-01-04T03:00Z", "ride": "0:45", "cost": None},
        {"option": 1, "by": "Tram ", "leaves": "2027-01-04T09:00+02:00", "ride": "PT1H", "cost": 4},
        {"option": 2, "by": 7, "leaves": "2027-01-04T01:00Z", "ride": 30, "cost": 5.5},
    ]
    body = {"user": "u01", "context": {}, "options": options}
    assert call("POST", "/choices", body | {"id": 1, "chosen": 0})[0] == 200
    result = assert_ranks_as(replay(model, [body | {"chosen": 0}]), call, body)
    reasons = pd.DataFrame([each["reasons"] for each in result["options"]])
    np.testing.assert_allclose(reasons, model.explain(table(body))[list(reasons)], atol=1e-9)


def test_a_model_without_tastes_ranks_and_stores(serve_app, store):
    X, y = pairs_from_choices(log().head(150).drop(columns="user"), option="option")
    model = PreferenceClassifier(classifier="forest").fit(X, y)
    call = serve_app(create_app(Learner(model, b"", store)))
    assert "only stored" in call("POST", "/choices", choice("ann", 0))[1]["warnings"][-1]
    assert not assert_ranks_as(model, call, slate("ann", count=3))["known_user"]
    assert call("GET", "/users/ann")[1]["tastes"] is None


def test_guesses_are_warnings_in_the_response(call):
    body = slate("u01")
    body["options"][1]["cost"] = None
    del body["options"][2]["wait"]
    body["options"][3]["time"] = 9000
    body["context"] = {"purpose": "school", "weather": " RAIN"}
    status, result = call("POST", "/rank", body)
    with warnings.catch_warnings(action="ignore"):
        assert_ranks_as(demo_model(), call, body)
    levels, guesses = result["warnings"]
    assert status == 200 and "'purpose'" in levels and "school" in levels
    assert all(word in guesses for word in ("'cost'", "option 1", "'wait'", "9000 in option 3"))


def changed(body, path, value):
    *parents, last = path
    target = body
    for step in parents:
        target = target[step]
    target[last] = value
    return body


def test_a_bad_request_names_its_field(call, store):
    faults = [
        (("usr",), "u01"),
        (("user",), True),
        (("user",), " "),
        (("user",), "x" * 300),
        (("id",), None),
        (("chosen",), 4),
        (("chosen",), -1),
        (("chosen",), True),
        (("options",), []),
        (("options",), slate("u01", count=1)["options"]),
        (("options",), slate("u01", count=501)["options"]),
        (("max_overlap",), 0.5),
        (("options", 2), 7),
        (("options", 2, "tiem"), 30),
        (("options", 2, "time"), "soon"),
        (("options", 2, "time"), "inf"),
        (("options", 2, "time"), [30]),
        (("options", 2, "time"), float("nan")),
        (("options", 2, "time"), 10**400),
        (("options", 2, "time"), 1e17),
        (("context", "wether"), "rain"),
        (("context", "time"), 30),
        (("context", "weather"), "\ud800"),
    ]
    for path, value in faults:
        status, result = call("POST", "/choices", changed(choice("u01", 0), path, value))
        assert (status, result["detail"][0]["loc"]) == (422, ["body", *path])
    for change, path in [
        ({"context": {"purpose": "work"}}, ["context", "weather"]),
        ({"options": [{"time": 1}]}, ["options", 0, "cost"]),
        ({"routes": {}}, ["options"]),
        ({"options": None, "routes": "/etc/hostname"}, ["routes"]),
    ]:
        status, result = call("POST", "/rank", slate("u01") | change)
        assert (status, result["detail"][0]["loc"]) == (422, ["body", *path])
    for content in (b"", b"{", b"[]", b"\xff", b"[" * 100_000):
        assert call("POST", "/rank", content)[0] in (400, 422)
    assert list(store.answers()) == []


def test_keys_are_matched_as_headers_are(call):
    body = slate("u01")
    expected = call("POST", "/rank", body)[1]["options"]
    rows = table(body).drop(columns="user").rename(columns=str.upper).assign(id=[*"abcd"])
    served = call("POST", "/rank", {"user": "u01", "options": rows.to_dict("records")})[1]
    assert [each.pop("id") for each in served["options"]] == [*"abcd"]
    assert served["options"] == expected


def test_a_web_page_cannot_reach_it(call):
    assert call("GET", "/users/u01", host="localhost.example.org")[0] == 403
    assert call("GET", "/users/u01", host="[::1]:80")[0] == 200
    assert call("POST", "/choices", choice("u01", 0), content_type="text/plain")[0] == 415
    assert call("POST", "/rank", b" " * (8 * 2**20 + 1))[0] == 413


def test_a_token_guards_all_but_health(serve_app, store):
    call = serve_app(create_app(Learner(demo_model(), b"", store), "a-long-and-secret-token"))
    for method, path in [("GET", "/users/u01"), ("DELETE", "/users/u01"), ("POST", "/rank")]:
        assert call(method, path)[0] == call(method, path, authorization="Bearer a")[0] == 401
    right = {"authorization": "Bearer a-long-and-secret-token", "host": "planner.example.org"}
    assert call("GET", "/users/u01", **right)[1]["in_model"]
    assert call("GET", "/health")[1]["status"] == "ok"


def test_the_description_covers_every_path(call):
    description = call("GET", "/openapi.json")[1]
    paths = {"/rank", "/choices", "/otp-preferences", "/health", "/users/{user}"}
    assert set(description["paths"]) == paths
    assert "known_user" in json.dumps(description["components"]["schemas"]["RankResult"])
