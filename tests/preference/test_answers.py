"""A fitted model reads later answers on its fitted scale, however they are spelled."""

from copy import deepcopy

import numpy as np
import pytest

from prefelicit import PairedComparisonModel, PreferenceClassifier, as_grades, kendall_scorer
from tests.preference.routes import route_pairs

X, Y = route_pairs()
WITH_TIES = np.where(np.arange(len(Y)) % 5, Y, 0)
NEW = X[:4].assign(user="new")
SPELLINGS = [Y, Y > 0, (Y > 0).astype(int), (Y > 0).astype(float).tolist(), 2 * Y]


def fit(y):
    return PreferenceClassifier("linear", user="user").fit(X, y)


@pytest.fixture(scope="module")
def plain():
    return fit(Y)


@pytest.fixture(scope="module")
def tied():
    return fit(WITH_TIES)


def updated(model, y, rows=NEW, **settings):
    return deepcopy(model).update(rows, y, **settings).decision_function(NEW)


@pytest.mark.parametrize("trained_on", SPELLINGS[:3], ids=["signed", "booleans", "binary"])
def test_every_spelling_gets_the_same_score(trained_on):
    model = fit(trained_on)
    right = np.mean(np.sign(model.decision_function(X)) == Y)
    for y in SPELLINGS:
        assert model.score(X, y) == pytest.approx(right)
        assert kendall_scorer(model, X, y) == pytest.approx(right - 1)


def test_a_rating_gets_the_same_score_for_every_spelling():
    games = [["x", "y"], ["y", "x"], ["y", "x"], ["y", "x"]]
    for trained_on in ([1, -1, -1, 1], [1, 0, 0, 1]):
        model = PairedComparisonModel().fit(games, trained_on)
        assert model.score(games, [1, -1, -1, 1]) == model.score(games, [1, 0, 0, 1]) == 0.75


def test_a_model_fitted_on_winners_first_scores_its_predicted_losses():
    model = PreferenceClassifier("linear").fit([[1, 0], [3, 1], [2, 0]], [1, 1, 1])
    assert model.score([[1, 0], [0, 1]], [1, -1]) == 1


def test_zero_is_a_tie_to_a_model_that_knows_ties(tied):
    with pytest.raises(ValueError, match="0 could be a tie or a win for b"):
        tied.score(X, (Y > 0).astype(int))
    rows = np.flatnonzero(WITH_TIES >= 0)[:20]
    right = np.mean(tied.predict(X.iloc[rows]) == WITH_TIES[rows])
    assert tied.score(X.iloc[rows], WITH_TIES[rows]) == pytest.approx(right)


def test_an_update_needs_to_be_told_what_zero_means_beside_one(plain, tied):
    for model in (plain, tied, deepcopy(plain).set_params(scale="signed")):
        with pytest.raises(ValueError, match="0 could be a tie or a win for b"):
            updated(model, [1, 0, 0, 1])
    as_ties = updated(tied, [1, 0, 0, 1], scale="signed")
    assert updated(deepcopy(tied).set_params(scale="signed"), [1, 0, 0, 1]) == pytest.approx(
        as_ties
    )
    as_losses = updated(tied, [1, 0, 0, 1], scale="binary")
    assert as_losses == pytest.approx(updated(tied, [1, -1, -1, 1]))
    assert as_losses != pytest.approx(as_ties)


def test_an_update_takes_the_models_own_zero(tied):
    assert updated(tied, [0] * 4) == pytest.approx(updated(tied, [0] * 4, scale="signed"))
    binary = fit((Y > 0).astype(int))
    assert updated(binary, [1, 0, 0, 1]) == pytest.approx(updated(binary, [1, -1, -1, 1]))


def test_option_numbers_get_no_score(plain):
    with pytest.raises(ValueError, match="does not say which side won"):
        plain.score(X, np.where(Y > 0, 1, 2))


@pytest.mark.parametrize("y", [[0, 0, 0, 0], [1, 2, 2, 1]])
def test_an_update_refuses_labels_that_the_fitted_scale_leaves_open(plain, y):
    with pytest.raises(ValueError, match="does not say which side won"):
        updated(plain, y)


def test_an_unforeseen_tie_is_half_a_win_each_and_a_large_win_is_a_win(plain):
    halves = updated(
        plain, [1, 1, -1, -1, 1], NEW.iloc[[0, 1, 1, 2, 3]], sample_weight=[1, 0.5, 0.5, 1, 1]
    )
    assert updated(plain, [2, 0, -2, 1]) == pytest.approx(halves)


def test_wins_and_ties_from_words_never_pass_for_wins_and_losses():
    words = ["a", "tie", "tie", "a"]
    with pytest.raises(ValueError, match=r'one_sided=True here, and scale="signed"'):
        as_grades(words)
    y = list(as_grades(words, one_sided=True))
    model = PreferenceClassifier("linear", scale="signed").fit(X[:4], y)
    assert model.classes_.tolist() == [-1, 0, 1]
