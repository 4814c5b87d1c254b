"""Keeping changes of taste through a refit, which would average a user's old tastes and new ones.

Replaying everybody's answers would take far longer than the fit. So:

1. A score test finds the users whose latest answers pull away from their fitted tastes.
2. Their answers are replayed from the prior, as `update` would take them.
3. The replay replaces the fitted tastes if it explains those latest answers much better.
"""

from dataclasses import replace

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups, run_numbers
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.tastes import spread_root
from prefelicit.preference.belief import Belief
from prefelicit.preference.choices import in_choices
from prefelicit.preference.classifier import PreferenceClassifier
from prefelicit.preference.drift import WIDTH_OF_CHANGE
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.tables.comparisons import Comparisons

UNDATED = -1
_FEWEST_ANSWERS = 4
# In log-likelihood. The test lets through some steady users, whose replay then gains about 0.1.
_LEAST_PROMISE, _LEAST_GAIN = 3.5, 2.0


def follow_changes(model: PreferenceClassifier, data: Comparisons, moments: Ints) -> None:
    """Give the users of a model just fitted on `data` their latest tastes.

    `moments` numbers each row's answer in order of time. `UNDATED` rows precede all the others.
    """
    fitted = model.model_
    if not isinstance(fitted, UtilityModel) or model.reader_.user is None:
        return
    users = data.user_codes()[0]
    answers = model._encode_answers(data, users, "average")
    order = np.lexsort((moments, users))
    people = fitted.people.branch()
    for rows in np.split(order, np.flatnonzero(np.diff(users[order])) + 1):
        user, dated = int(users[rows[0]]), rows[moments[rows] != UNDATED]
        if user == NEW_USER or len(np.unique(moments[dated])) < _FEWEST_ANSWERS:
            continue
        history = _History(fitted, answers.take(dated), moments[dated])
        tastes = fitted.people.belief(user).means[0]
        if history.score_test(tastes) > _LEAST_PROMISE:
            belief = _replay(fitted, answers.take(rows), moments[rows])
            gains = history.losses(tastes) - history.losses(belief.means[0])
            if gains[::-1].cumsum().max() > _LEAST_GAIN:
                people.store(user, belief)
    model.model_ = fitted.with_people(people)


class _History:
    """One user's answers in order, each as a choice of its winner. A tie favours no tastes."""

    def __init__(self, fitted: UtilityModel, answers: EncodedPairs, moments: Ints) -> None:
        a, b = np.hsplit(fitted.parts(np.hstack([answers.a[:-1], answers.b[:-1]])), 2)
        leads = (a - b) * np.sign(answers.levels)
        self.offsets = leads[0] + (answers.a[-1] - answers.b[-1]) * np.sign(answers.levels)
        self.features, self.answers = leads[1:].T, Groups(run_numbers(moments))
        self.spread = fitted.people.covariances[0]

    def losses(self, tastes: Floats) -> Floats:
        margins = self.offsets + self.features @ tastes
        return np.logaddexp(0, np.logaddexp.reduceat(-margins, self.answers.starts))

    def score_test(self, tastes: Floats) -> float:
        """Return the most that other tastes promise to gain on a run of the latest answers."""
        starts, codes = self.answers.starts, self.answers.codes
        chances = np.exp(-self.offsets - self.features @ tastes - self.losses(tastes)[codes])
        whitened = self.features @ (WIDTH_OF_CHANGE * spread_root(self.spread))
        pulls = chances[:, None] * whitened
        scores = np.add.reduceat(pulls, starts)
        best, first, length = 0.0, len(starts), _FEWEST_ANSWERS
        while first > 0:
            first, length = max(len(starts) - length, 0), 3 * length // 2
            latest, rows = scores[first:], slice(starts[first], None)
            precision = np.eye(len(tastes)) + pulls[rows].T @ whitened[rows] - latest.T @ latest
            score = latest.sum(axis=0)
            best = max(best, float(score @ np.linalg.solve(precision, score)) / 2)
        return best


def _replay(fitted: UtilityModel, answers: EncodedPairs, moments: Ints) -> Belief:
    belief, answers = fitted.people.belief(NEW_USER), replace(answers, users=None)
    for rows in np.split(np.arange(len(moments)), np.flatnonzero(np.diff(moments)) + 1):
        belief = fitted.learn(belief, in_choices(answers.take(rows)))[0]
    return belief
