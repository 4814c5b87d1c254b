import json

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.routes import otp_preferences

# The dislike of a minute's riding, walking and waiting, and of a change.
TASTES = {
    "usual": (0.1, 0.2, 0.15, 1.2),
    "stiff": (0.1, 0.4, 0.1, 0.5),
    "settled": (0.1, 0.12, 0.3, 2.5),
    "idle": (0, 0.3, 0.1, 2),
}


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    others = np.array(TASTES["usual"]) * random.lognormal(0, 0.5, (30, 4))
    people = TASTES | {f"u{number}": each for number, each in enumerate(others)}
    users = np.repeat(list(people), [1500 if name in TASTES else 40 for name in people])
    parts = random.uniform([10, 0, 0, 0], [50, 15, 15, 3], (len(users), 3, 4))
    parts[..., 3] //= 1
    dislikes = np.einsum("qof,qf->qo", parts, [people[user] for user in users])
    best = (random.gumbel(size=dislikes.shape) - dislikes).argmax(axis=1)
    log = pd.DataFrame(parts.reshape(-1, 4), columns=["ride", "walk", "wait", "changes"])
    return log.assign(
        time=log["ride"] + log["walk"] + log["wait"],
        user=users.repeat(3),
        query=np.arange(len(log)) // 3,
        chosen=(best[:, None] == np.arange(3)).ravel(),
    )


def fit(log, without):
    pairs = pairs_from_choices(log.drop(columns=without), user="user")
    return PreferenceClassifier(basis="linear", user="user").fit(*pairs)


@pytest.fixture(scope="module")
def model(log):
    return fit(log, "ride")


def ratios(settings):
    change = settings["walkBoardCost"] + settings["transferPenalty"]
    return settings["walkReluctance"], settings["waitReluctance"], change / 60


@pytest.mark.parametrize("user", ["usual", "stiff", "settled"])
def test_a_synthetic_users_tastes_are_recovered(model, user):
    ride, *others = TASTES[user]
    found = ratios(otp_preferences(model, user, api="plan"))
    np.testing.assert_allclose(found, np.divide(others, ride), rtol=0.1, atol=0.25)


def test_time_in_vehicles_gives_the_same_settings(log, model):
    own = {"door_to_door": False, "features": {"time": "ride"}}
    found = ratios(otp_preferences(fit(log, "time"), "stiff", api="plan", **own))
    np.testing.assert_allclose(found, ratios(otp_preferences(model, "stiff", api="plan")), 0.05)


def test_a_stranger_gets_the_populations_settings(model):
    slopes = model.slopes()["slope"]
    expected = slopes[["walk", "wait", "changes"]] / slopes["time"] + [1, 1, 0]
    np.testing.assert_allclose(ratios(otp_preferences(model, "new", api="plan")), expected, 0.01)
    assert otp_preferences(model, "new") == otp_preferences(model)


def test_one_who_hardly_minds_time_gets_the_upper_bounds(model):
    walk, wait, change = ratios(otp_preferences(model, "idle", api="plan"))
    assert (walk, change) == (10, 60)
    assert 5 < wait <= 10


def test_settings_stay_positive_for_one_who_likes_walks_and_changes(log):
    mirrored = log[log["user"] == "stiff"].assign(
        walk=lambda rows: 15 - rows["walk"], changes=lambda rows: 2 - rows["changes"]
    )
    settings = otp_preferences(fit(mirrored, "ride"), api="plan")
    assert settings["walkReluctance"] == 0.1
    assert settings["walkBoardCost"] == settings["transferPenalty"] == 1


def test_plan_connection_nests_the_same_values(model):
    flat = otp_preferences(model, "settled", api="plan")
    assert json.loads(json.dumps(otp_preferences(model, "settled"))) == {
        "street": {"walk": {"reluctance": flat["walkReluctance"], "boardCost": 600}},
        "transit": {
            "board": {"waitReluctance": flat["waitReluctance"]},
            "transfer": {"cost": flat["transferPenalty"]},
        },
    }


def test_a_missing_feature_leaves_the_routers_default(log):
    model = fit(log[log["user"] == "usual"], ["ride", "wait", "changes"])
    assert list(otp_preferences(model, api="plan")) == ["walkReluctance"]


def test_a_model_must_dislike_time(log):
    rows = log[log["user"] == "usual"]
    with pytest.raises(ValueError, match=r"no numeric feature 'time'.*features="):
        otp_preferences(fit(rows, "time"))
    with pytest.raises(ValueError, match="does not dislike time"):
        otp_preferences(fit(rows.assign(time=-rows["time"]), "ride"))


@pytest.mark.parametrize(
    "mistake", [{"api": "rest"}, {"features": {"speed": "time"}}, {"context": {"mood": "good"}}]
)
def test_a_mistyped_argument_is_refused(model, mistake):
    with pytest.raises(ValueError, match=next(iter(mistake))):
        otp_preferences(model, **mistake)
