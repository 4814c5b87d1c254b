"""One user's belief apart from the model, for a service that keeps beliefs in its own store.

Nothing here changes the model. A belief means something only with the model that it came from.
"""

import warnings
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from prefelicit.preference.belief import Belief
from prefelicit.preference.choices import in_choices
from prefelicit.preference.classifier import PreferenceClassifier
from prefelicit.preference.guesses import Guessing
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import People
from prefelicit.preference.snapshots import on_snapshot
from prefelicit.tables.ids import id_text


@on_snapshot
def belief_of(model: PreferenceClassifier, user: Any) -> Belief:
    """Return what the model knows of a user, which for a new one or None is the population."""
    people = model._logistic("A belief").people
    (code,) = model._user_codes(pd.Series([user], dtype=object), 1)[1]
    return people.belief(code)


def next_belief(
    model: PreferenceClassifier,
    belief: Belief,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    guesses: Guessing = "warn",
) -> Belief:
    """Return the belief that `update` would leave. All the rows count as this user's.

    A `GuessWarning` quotes the user's data. `guesses="average"` learns the same without it.
    """
    fitted = _model_for(model, belief)
    data = model._new_comparisons(X, y, sample_weight, None)
    answers = model._encode_answers(data, np.zeros(len(data), dtype=int), guesses)
    belief, converged = fitted.learn(belief, in_choices(answers))
    if not converged:
        warnings.warn("The update did not converge.", ConvergenceWarning, stacklevel=2)
    return belief


def view_for(model: PreferenceClassifier, user: Any, belief: Belief) -> PreferenceClassifier:
    """Return a model that knows only this user, and shares all else with `model`."""
    fitted, view = _model_for(model, belief), copy(model)
    people = People.unknown(1, fitted.people.covariances[0])
    people.store(0, belief)
    view.users_, view.model_ = np.array([id_text(user)]), fitted.with_people(people)
    return view


def _model_for(model: PreferenceClassifier, belief: Belief) -> UtilityModel:
    fitted = model._logistic("A belief")
    if model.reader_.user is None:
        raise ValueError("A belief needs a model fitted with user=.")
    if belief.means.shape[1] != len(fitted.directions):
        raise ValueError("This belief comes from another model.")
    return fitted
