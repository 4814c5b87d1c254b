"""Updates from several threads, with readers beside them."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import copy, deepcopy

import numpy as np
import pytest
from sklearn.base import clone

from prefelicit import PreferenceClassifier
from tests.preference.routes import route_pairs, side

X, Y = route_pairs()
OPTIONS = side(X)


@pytest.fixture(scope="module")
def fitted():
    return PreferenceClassifier("linear", user="user").fit(X, Y)


@pytest.fixture
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def answer(model, user):
    return model.update(X[:3].assign(user=user), Y[:3])


def test_threads_give_what_one_thread_gives(fitted, restless_threads):
    users = [f"a{k % 12}" for k in range(24)]  # each twice, and before every known user
    shared, serial = deepcopy(fitted), deepcopy(fitted)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda user: answer(shared, user), users))
    for user in users:
        answer(serial, user)
    assert shared.tastes().equals(serial.tastes())


@pytest.mark.parametrize(
    "read",
    [
        lambda model: model.utility(OPTIONS),
        lambda model: model.rank(OPTIONS)["probability"],
        lambda model: model.decision_function(X),
        lambda model: model.predict_proba(X),
        lambda model: model.predict(X),
    ],
    ids=["utility", "rank", "decision_function", "predict_proba", "predict"],
)
def test_an_update_in_the_middle_of_a_read_moves_no_other_user(fitted, read, monkeypatch):
    model, expected = deepcopy(fitted), read(fitted)
    look_up = PreferenceClassifier._user_codes

    def interrupted(self, *arguments):
        codes = look_up(self, *arguments)
        answer(model, "a newcomer")
        return codes

    monkeypatch.setattr(PreferenceClassifier, "_user_codes", interrupted)
    assert np.array_equal(read(model), expected)
    assert "a newcomer" in model.users_


def test_copies_go_their_own_ways(fitted):
    model = fitted
    for _ in range(2):  # so that there are spare rows to share
        model = copy(model).update(*route_pairs(n_users=20, n_queries=1))
    model, before = answer(model, "u01"), model.tastes()
    for twin in (copy(model), deepcopy(model), pickle.loads(pickle.dumps(model))):
        told = answer(copy(model), "u02")
        expected = told.tastes()
        answer(twin, "u03")
        assert told.tastes().equals(expected)
    assert model.tastes().equals(before)
    assert not hasattr(clone(model), "users_")


def test_repeated_updates_do_not_grow_the_model(fitted):
    model = deepcopy(fitted)
    for _ in range(10):
        answer(model, model.users_[0])
    assert len(model.model_.people.means) <= len(model.users_) + 2
