import json

import numpy as np
import pytest

from prefelicit.routes import otp_preferences, rank_routes
from prefelicit.service.app import create_app
from prefelicit.service.learning import Learner
from tests.service.travellers import CONTEXT, FEATURES, demo_model


def by_bus(line, minutes, cents):
    walk = {"mode": "WALK", "duration": 300}
    ride = {"mode": "BUS", "duration": 60 * minutes, "route": {"shortName": line}}
    return {"duration": 60 * (minutes + 8), "legs": [walk, ride], "fares": [{"cents": cents}]}


def plan(*itineraries):
    return {"data": {"plan": {"itineraries": itineraries}}}


ANSWER = json.loads(
    json.dumps(plan(by_bus("7", 20, 300), by_bus("7", 21, 300), by_bus("8", 40, 350)))
)


@pytest.fixture
def learner(open_store, tmp_path):
    return Learner(demo_model(), b"demo", open_store(tmp_path / "answers.db"))


def assert_ranks_routes(call, answer, context, **more):
    status, result = call(
        "POST", "/rank", {"user": "u01", "context": context, "routes": answer, **more}
    )
    assert status == 200, result
    expected = rank_routes(demo_model(), answer, "u01", context, **more)
    for name in ("utility", "rank", "probability"):
        np.testing.assert_allclose([each[name] for each in result["options"]], expected[name], 1e-5)
    return result


def test_a_routers_answer_is_ranked_and_chosen_from(serve_app, learner):
    call = serve_app(create_app(learner))
    diverse = assert_ranks_routes(call, ANSWER, CONTEXT, max_overlap=0.5)
    assert [each["rank"] for each in diverse["options"]] == [1, 3, 2]
    assert call("POST", "/rank", {"routes": plan()})[1]["options"] == []
    assert (
        call("POST", "/choices", {"id": 1, "user": "ann", "routes": ANSWER, "chosen": 2})[0] == 200
    )
    (stored,) = call("GET", "/users/ann")[1]["answers"]
    assert set(stored["options"][0]) == set(FEATURES)
    for user in ("ann", "u01", None):
        model = learner.model_for("ann") if user == "ann" else demo_model()
        result = call(
            "POST", "/otp-preferences", {"user": user, "context": CONTEXT, "api": "plan"}
        )[1]
        assert result["preferences"] == otp_preferences(model, user, CONTEXT, api="plan")
        assert result["known_user"] == bool(user)


@pytest.mark.filterwarnings("ignore::prefelicit.preference.guesses.GuessWarning")
def test_real_answers_are_ranked_as_in_python(serve_app, learner, reference_data):
    call, paths = serve_app(create_app(learner)), sorted(reference_data.glob("routers/*.json"))
    assert paths
    for path in paths:
        assert assert_ranks_routes(call, json.loads(path.read_bytes()), None)["warnings"]


def test_router_settings_take_the_arguments_of_python(serve_app, learner):
    call = serve_app(create_app(learner))
    swapped = {"door_to_door": False, "features": {"walk": "wait", "wait": "walk"}}
    result = call("POST", "/otp-preferences", swapped)[1]
    assert result["preferences"] == otp_preferences(demo_model(), **swapped)
    assert result["warnings"] == []
    status, result = call("POST", "/otp-preferences", {"features": {"time": "ivt"}})
    assert (status, result["detail"][0]["loc"]) == (422, ["body", "features"])
    (warning,) = call("POST", "/otp-preferences", {"context": {"weather": "snow"}})[1]["warnings"]
    assert "snow" in warning
