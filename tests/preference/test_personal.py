import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

from prefelicit import PreferenceClassifier, pairs_from_choices


def answers(spread, n_users=150, n_answers=24, seed=0):
    rng = np.random.default_rng(seed)
    users = np.tile(np.arange(n_users), n_answers)
    tastes = np.array([-3.0, -2]) + spread * rng.normal(size=(n_users, 2))
    a, b = rng.random((2, len(users), 2))
    X = pd.DataFrame(np.c_[a, b], columns=["time_a", "cost_a", "time_b", "cost_b"]).assign(
        user=users
    )
    return X, np.vecdot(a - b, tastes[users]) + rng.logistic(size=len(users)) > 0


X, Y = answers(spread=4)
PAST = np.arange(len(Y)) < len(Y) // 2


@pytest.fixture(scope="module")
def model():
    """Many of these people like a longer or a dearer trip."""
    return PreferenceClassifier(user="user", monotonic=None).fit(X[PAST], Y[PAST])


def test_known_users_are_predicted_better_than_strangers(model):
    known = log_loss(Y[~PAST], model.predict_proba(X[~PAST]))
    assert known < 0.85 * log_loss(Y[~PAST], model.predict_proba(X[~PAST].assign(user="new")))


def test_every_kind_of_stranger_gets_the_population(model):
    expected = model.predict_proba(X.drop(columns="user"))
    for stranger in ("new", None, 10**6):
        assert (model.predict_proba(X.assign(user=stranger)) == expected).all()


def test_an_id_matches_in_any_type(model):
    for kind in (str, float):
        assert (
            model.decision_function(X.astype({"user": kind})) == model.decision_function(X)
        ).all()


@pytest.mark.parametrize("strangers", [False, True])
def test_probabilities_are_calibrated(model, strangers):
    later, won = answers(spread=4, n_users=600, seed=1) if strangers else (X[~PAST], Y[~PAST])
    p = model.predict_proba(later.assign(user=None) if strangers else later)[:, 1]
    for low, high in [(0.5, 0.6), (0.6, 0.7), (0.7, 1)]:
        rows = (np.maximum(p, 1 - p) >= low) & (np.maximum(p, 1 - p) < high)
        assert np.mean((p > 0.5)[rows] == won[rows]) == pytest.approx(
            np.maximum(p, 1 - p)[rows].mean(), abs=0.05
        )


def test_users_who_are_all_alike_lose_nothing():
    table, y = answers(spread=0)
    losses = [
        log_loss(
            y[~PAST],
            PreferenceClassifier(user=user)
            .fit(table[PAST][columns], y[PAST])
            .predict_proba(table[~PAST]),
        )
        for user, columns in [("user", table.columns), (None, table.columns[:-1])]
    ]
    assert losses[0] < 1.01 * losses[1]


def test_an_update_changes_one_user_as_a_refit_would(model):
    own = X.user == 5
    updated = copy.deepcopy(model).update(X[own & ~PAST], Y[own & ~PAST])
    assert (updated.predict_proba(X[~own]) == model.predict_proba(X[~own])).all()
    refitted = clone(model).fit(X[PAST | own], Y[PAST | own]).predict_proba(X[own])
    assert np.abs(updated.predict_proba(X[own]) - refitted).max() < 0.03
    assert np.abs(model.predict_proba(X[own]) - refitted).max() > 0.06


def test_updates_add_new_users(model):
    updated, slow = copy.deepcopy(model), X[:40]
    for name in ("0a", "a much longer name"):
        updated.update(slow.assign(user=name), slow.time_a > slow.time_b)
        assert updated.score(slow.assign(user=name), slow.time_a > slow.time_b) > 0.85
    assert (updated.predict_proba(X) == model.predict_proba(X)).all()


def test_bad_updates_are_refused(model):
    with pytest.raises(ValueError, match="grade 99 at position 0"):
        model.update(X[:2], [99, -1])
    with pytest.raises(ValueError, match="a user in every row"):
        model.update(X[:2].assign(user=None), [1, -1])


def test_it_matches_the_mixed_logit_on_real_rail_choices(reference_data):
    log = pd.read_csv(reference_data / "choices/dutch_train.csv")
    table, y = pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")
    folds, p = table.groupby("user").cumcount().to_numpy() % 5, np.zeros(len(y))
    for held in (folds == fold for fold in range(5)):
        p[held] = (
            PreferenceClassifier(user="user")
            .fit(table[~held], y[~held])
            .predict_proba(table[held])[:, 1]
        )
    assert log_loss(y, p) < 1.01 * 0.4014


def test_survey_weights_count_by_their_ratios_not_their_size():
    weights = np.random.default_rng(0).lognormal(size=150)[X.user[PAST]]
    small, large = (
        PreferenceClassifier(user="user")
        .fit(X[PAST], Y[PAST], size * weights)
        .predict_proba(X[~PAST])
        for size in (10, 1e6)
    )
    assert small == pytest.approx(large, abs=1e-3)
    assert log_loss(Y[~PAST], large) < 0.6


def test_a_heavy_update_stays_finite_and_is_followed(model):
    rows = X[:12].assign(user="firm")
    won = rows.time_a > rows.time_b
    updated = copy.deepcopy(model).update(rows, won, sample_weight=np.full(12, 200))
    assert updated.score(rows, won) == 1
    assert np.abs(updated.decision_function(rows)).max() < 200


def test_tastes_do_not_take_over_the_effects_of_many_levels():
    rng = np.random.default_rng(0)
    effects, lines = rng.normal(size=150), rng.integers(150, size=(2, 3_000))
    X = pd.DataFrame({"line_a": lines[0], "line_b": lines[1]}).astype(str).add("x")
    margins = effects[lines[0]] - effects[lines[1]]
    y = margins + rng.logistic(size=len(X)) > 0
    model = PreferenceClassifier(user="user").fit(X.assign(user=np.arange(len(X)) % 20), y)
    plain = PreferenceClassifier().fit(X, y)
    assert np.abs(model.predict_proba(X) - plain.predict_proba(X)).mean() < 0.05


@pytest.mark.parametrize("n_users", [2, 20])
def test_a_stranger_is_expected_to_do_what_every_user_does(n_users):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["cost_a", "cost_b"])
    y = X["cost_a"] < X["cost_b"]
    model = PreferenceClassifier(user="user").fit(X.assign(user=np.arange(len(X)) % n_users), y)
    assert model.predict_proba(X)[np.arange(len(X)), y.astype(int)].mean() > 0.97
