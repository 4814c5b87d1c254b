import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from prefelicit import PreferenceClassifier, load, save

RANDOM = np.random.default_rng(0)
X = RANDOM.random((300, 4))
MARGINS = 5 * (X[:, 0] - X[:, 2]) + RANDOM.logistic(size=300)
WITH_TIES = np.digitize(MARGINS, [-0.7, 0.7]) - 1
FOUR_GRADES = np.array([-2, -1, 1, 2])[np.digitize(MARGINS, [-1.5, 0, 1.5])]


def model(scale="auto"):
    return PreferenceClassifier("linear", C=10.0, scale=scale)


@pytest.mark.parametrize("y", [WITH_TIES, FOUR_GRADES], ids=["ties", "four"])
def test_the_advice_for_recoded_grades_gives_the_plain_fit(y):
    for scale in ("auto", "signed"):
        with pytest.raises(ValueError, match="recode grades") as refusal:
            cross_val_predict(model(scale), X, y, method="predict_proba")
        assert refusal.value.remedy[0].value == np.unique(y).tolist()
    advised, folds = model(refusal.value.remedy[0].value), np.split(np.arange(300), 2)
    held_out = cross_val_predict(advised, X, y, method="predict_proba", cv=[folds, folds[::-1]])
    assert held_out[150:] == pytest.approx(model().fit(X[:150], y[:150]).predict_proba(X[150:]))
    plain = model().fit(X, y).predict_proba(X)
    voting = VotingClassifier([("only", advised)], voting="soft").fit(X, y)
    assert voting.predict_proba(X) == pytest.approx(plain)
    assert advised.fit(X, y).predict_proba(X) == pytest.approx(plain)
    bagged = BaggingClassifier(advised, 3, random_state=0).fit(X, y)
    assert log_loss(y, bagged.predict_proba(X)) < log_loss(y, plain) + 0.02


@pytest.mark.parametrize(("scale", "ensemble"), [("auto", True), ([-1, 0, 1], False)])
def test_calibration_keeps_every_grade(scale, ensemble):
    calibrated = CalibratedClassifierCV(model(scale), cv=2, ensemble=ensemble).fit(X, WITH_TIES)
    plain = model().fit(X, WITH_TIES).predict_proba(X)
    assert log_loss(WITH_TIES, calibrated.predict_proba(X)) < log_loss(WITH_TIES, plain) + 0.05


def test_a_stored_model_of_places_scores_places_and_grades_alike(tmp_path):
    save(model([-1, 0, 1]).fit(X, WITH_TIES + 1), tmp_path / "model")
    stored, right = load(tmp_path / "model"), model().fit(X, WITH_TIES).score(X, WITH_TIES)
    assert stored.classes_.tolist() == [0, 1, 2]
    assert stored.score(X, WITH_TIES + 1) == stored.score(X, WITH_TIES) == right


def test_winners_first_with_ties_are_not_taken_for_places():
    y = np.digitize(MARGINS, [-2, -0.7, 0.7, 2]) - 2
    winners_first = np.where(y[:, None] < 0, X[:, [2, 3, 0, 1]], X)
    assert model("signed").fit(winners_first, abs(y)).classes_.tolist() == [-2, -1, 0, 1, 2]


@pytest.mark.parametrize(
    ("scale", "message"), [([-2, -1, 0, 1, 2], "every one of their places"), ([0, 1], "symmetric")]
)
def test_a_list_that_leaves_the_middle_open_is_refused(scale, message):
    with pytest.raises(ValueError, match=message):
        model(scale).fit(X, np.unique(FOUR_GRADES, return_inverse=True)[1])
