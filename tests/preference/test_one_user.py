"""One user's belief apart from the model, and erasing a user from it."""

import pickle
from copy import copy
from zipfile import ZipFile

import numpy as np
import pytest

import prefelicit as pe
from prefelicit.preference.belief import Belief
from prefelicit.preference.one_user import belief_of, next_belief, view_for
from tests.preference.routes import route_pairs, side

X, Y = route_pairs(n_options=3)
OPTIONS = side(X)[:6].reset_index(drop=True)
CHOICES = [X.index == query for query in X.index.unique()[:6]]


@pytest.fixture(scope="module")
def fitted():
    return pe.PreferenceClassifier("linear", user="user", monotonic={"cost": -1}).fit(X, Y)


def told(model, user, choices=CHOICES):
    model = copy(model)
    for rows in choices:
        model.update(X[rows].assign(user=user), Y[rows])
    return model


def saved(model, folder):
    pe.save(model, folder / "model.prefelicit")
    return folder / "model.prefelicit"


@pytest.mark.parametrize("user", ["u03", "newcomer"])
def test_a_stored_belief_learns_and_ranks_as_the_model_would(fitted, user):
    before, stored = pickle.dumps(fitted.tastes()), belief_of(fitted, user).to_bytes()
    for rows in CHOICES:
        answers = X[rows].drop(columns="user"), Y[rows]
        stored = next_belief(fitted, Belief.from_bytes(stored), *answers).to_bytes()
    view, updated = view_for(fitted, user, Belief.from_bytes(stored)), told(fitted, user)
    options = OPTIONS.assign(user=user)
    assert stored == belief_of(updated, user).to_bytes()
    assert view.rank(options).equals(updated.rank(options))
    assert view.explain(options).equals(updated.explain(options))
    assert not view.rank(options).equals(fitted.rank(options))
    assert pickle.dumps(fitted.tastes()) == before


def test_a_newcomer_ends_where_training_would_have_put_them(fitted):
    own = X.user == "u03"
    again = copy(fitted).forget("u03").update(X[own], Y[own])
    assert again.utility(OPTIONS.assign(user="u03")) == pytest.approx(
        fitted.utility(OPTIONS.assign(user="u03")), abs=0.02
    )


def test_a_view_takes_everyone_else_for_a_stranger(fitted):
    view = view_for(fitted, "u03", belief_of(fitted, "u03"))
    expected = fitted.utility(OPTIONS.assign(user=None))
    assert (view.utility(OPTIONS.assign(user="u01")) == expected).all()


def test_a_gap_can_be_learned_from_in_silence(fitted):
    answers = fitted, belief_of(fitted, "u03"), X[:2].assign(time_a=np.nan), Y[:2]
    with pytest.warns(pe.GuessWarning):
        expected = next_belief(*answers)
    assert next_belief(*answers, guesses="average").to_bytes() == expected.to_bytes()


def test_a_damaged_or_foreign_belief_is_refused(fitted):
    data = belief_of(fitted, "u03").to_bytes()
    for damaged in (b"", data[:-8], data[:-8] + np.float64("nan").tobytes()):
        with pytest.raises(ValueError, match="no belief"):
            Belief.from_bytes(damaged)
    with pytest.raises(ValueError, match="another model"):
        view_for(fitted, "u03", Belief.gaussian(np.zeros(1), np.eye(1)))


def test_a_saved_model_goes_on_learning_as_it_would_have(fitted, tmp_path):
    model = told(told(fitted, "u03"), "u01", CHOICES[:2])
    loaded = pe.load(saved(model, tmp_path))
    for user in ("u01", "u02", "u03", "newcomer"):
        found, expected = (belief_of(told(each, user), user) for each in (loaded, model))
        assert found.to_bytes() == expected.to_bytes()


@pytest.mark.parametrize("user", ["u03", "newcomer"])
def test_nothing_of_a_forgotten_user_is_left(fitted, user, tmp_path):
    model, traces = (
        told(fitted, "u01", [X.user == "u02"]),
        {user.encode(), user.encode("utf-32-le")},
    )
    for rows in CHOICES:
        model = told(model, user, [rows])
        traces |= {mean[0].tobytes() for mean in belief_of(model, user).means}
    assert sum(trace in pickle.dumps(model) for trace in traces) > 2
    others = model.tastes().drop(user)

    model.forget(user)
    with ZipFile(saved(model, tmp_path)) as members:
        contents = b"".join(map(members.read, members.namelist())) + pickle.dumps(model)
    assert not any(trace in contents for trace in traces)
    assert model.tastes().equals(others)
    assert belief_of(model, user).to_bytes() == belief_of(model, None).to_bytes()


def test_forget_reads_ids_as_every_other_method_does(fitted, tmp_path):
    model = told(fitted, 7, CHOICES[:1]).forget(7.0, " u01", "nobody", None).forget()
    assert set(fitted.users_) - set(model.users_) == {"u01"}
    assert "7" not in model.users_
    with pytest.raises(TypeError, match=r"forget\(\*ids\)"):
        model.forget(["u02"])
    empty = pe.load(saved(model.forget(*model.users_), tmp_path))
    assert told(empty, "u02").users_.tolist() == ["u02"]


def test_a_forest_forgets_the_id():
    model = pe.PreferenceClassifier(classifier="forest", user="user").fit(X[:40], Y[:40])
    assert model.forget("u01").users_.tolist() == ["u02"]
