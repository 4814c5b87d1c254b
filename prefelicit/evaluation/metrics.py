"""How well predictions agree with answers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import MetadataRequest

from prefelicit.core.arrays import Floats
from prefelicit.tables.grades import Answers, read_answers, read_grades, read_weights


def kendall_distance(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    scale: str = "auto",
) -> float:
    """Return the share of pairs whose predicted sign (-1, 0 or 1) is not the true one.

    Either argument holds signed grades or differences of utility. Booleans, and a `y_true` of only
    0 and 1, mean "a won"; pass `scale="signed"` if such a 0 is a tie.

    >>> kendall_distance([1, -2, 0, 1], [0.3, -1.5, 0.2, -4.0])
    0.5
    >>> kendall_distance([1, 0, 0, 1], [1, 0, 1, 1])
    0.25
    """
    predicted = np.asarray(y_pred)
    predicted_signs = np.sign(read_grades(predicted, "signed")[0])
    true, binary = read_grades(y_true, "signed" if scale == "auto" else scale)
    if len(true) != len(predicted_signs) or len(true) == 0:
        raise ValueError(
            f"y_true has {len(true)} rows and y_pred has {len(predicted_signs)}; they need the "
            "same number, and at least one."
        )
    # Labels such as 1 and 2 could be option numbers. Take them as grades only if a prediction is
    # negative.
    if scale == "auto" and (true.max() <= 1 or true.min() < 0 or predicted_signs.min() >= 0):
        true, binary = read_grades(y_true)
    if binary and np.isin(predicted, (0, 1)).all():
        predicted_signs = np.where(predicted == 1, 1.0, -1.0)
    weights = read_weights(sample_weight, len(true))
    return float(np.average(np.sign(true) != predicted_signs, weights=weights))


def kendall_scorer(
    estimator: Any, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> float:
    """Return minus the Kendall distance, for `scoring=` in scikit-learn, where more is better."""
    predicted = estimator.predict(X)
    if not hasattr(estimator, "classes_"):
        return -kendall_distance(y, predicted, sample_weight)
    return -read_answers(estimator, y).kendall_distance(predicted, sample_weight)


def _weights_request() -> MetadataRequest:
    request = MetadataRequest(owner="kendall_scorer")
    request.score.add_request(param="sample_weight", alias=True)
    return request


# How scikit-learn asks a scorer whether it takes weights, with and without metadata routing.
# `make_scorer` would answer both, but its metric never sees the model, whose scale says what 0 is.
vars(kendall_scorer).update(
    get_metadata_routing=_weights_request, _accept_sample_weight=lambda: True
)


def winner_chances(answers: Answers, probabilities: Floats) -> Floats:
    """Return the probability that each winner was given, among the comparisons not tied.

    `probabilities` has a column for each grade of the answers' scale.
    """
    answers.require_rows(len(probabilities))
    sides, won = np.sign(answers.scale.grades), answers.grades
    a, b = (probabilities[won != 0] @ (sides == side) + 1e-300 for side in (1, -1))
    return np.where(won[won != 0] > 0, a, b) / (a + b)
