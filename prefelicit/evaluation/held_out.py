"""Held-out figures for a model or a grid of them, beside those of the plain linear logit."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from prefelicit.core.arrays import Floats, Ints
from prefelicit.evaluation.metrics import winner_chances
from prefelicit.evaluation.splitters import KnownUserSplit, NewUserSplit
from prefelicit.preference import PreferenceClassifier
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.grades import GradeScale

FIGURES = ["kendall_distance", "log_loss"]
COLUMNS = ["held_out", "model", *FIGURES, "pairs"]
BASELINE = "linear logit"

ENOUGH_HELD_OUT = 20_000
"""Once this many pairs are tested, further folds would barely change the figures."""

_SMALLEST_PROBABILITY = 1e-6

Folds = list[tuple[Ints, Ints]]
Runner = Callable[..., Iterator[tuple[int, Any]]]
"""Takes a function, its tasks and a `description`; yields each task's position and result."""


@dataclass(frozen=True)
class HeldOutTest:
    """The result of `cross_test`. By default, that of no test.

    Attributes
    ----------
    best : the position of the chosen candidate.
    figures : its figures and the baseline's, by who was held out.
    searched : each candidate's figures, if there were several.
    chances : the probability that each held-out winner was given, by who was held out.
    """

    best: int = 0
    figures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    searched: list[dict[str, float]] = field(default_factory=list)
    chances: dict[str, Floats] = field(default_factory=dict)


def cross_test(
    candidates: Sequence[PreferenceClassifier],
    data: Comparisons,
    held_out: str,
    n_folds: int,
    run: Runner,
) -> HeldOutTest:
    """Choose the candidate of least held-out log-loss, and measure it for known and new users.

    The candidates read `y` as signed. `held_out` is "known", "new", "both" or "none".
    """
    baseline = PreferenceClassifier(basis="linear", C=np.inf, scale="signed")
    rows, searched, chances, chosen = [], [], {}, 0
    for who, folds in _plan_folds(data, held_out, n_folds, fewest=min(len(candidates), 2)):
        scores, given = _score(data, [*candidates, baseline], folds, run, f"Testing on {who}")
        sizes = np.array([len(test) for _, test in folds])
        ours = _without_hindsight(scores[:-1], sizes)
        for name, by_fold in (("prefelicit", ours), (BASELINE, scores[-1])):
            rows.append((who, name, *np.average(by_fold, 0, sizes), sizes.sum()))
        means = np.average(scores[:-1], 1, sizes)
        best = int(means[:, 1].argmin())
        chances[who] = np.concatenate(given[best])
        if len(candidates) > 1:
            searched = [dict(zip(FIGURES, mean, strict=True)) for mean in means]
            candidates, chosen = [candidates[best]], best
    return HeldOutTest(chosen, pd.DataFrame(rows, columns=COLUMNS), searched, chances)


def _plan_folds(
    data: Comparisons, held_out: str, most_folds: int, fewest: int
) -> Iterator[tuple[str, Folds]]:
    if held_out == "none":
        return
    user = None if data.users is None else data.users.name
    users, ids = data.user_codes()
    queries = data.query_codes(users)
    n_queries = queries.max() + 1
    # As in the splitters, a query without a user counts as a person of its own.
    n_users = len(ids) + len(np.unique(queries[users < 0]))
    kinds: list[tuple[str, Callable[..., Any], int]] = []
    if n_users < n_queries and (held_out != "new" or n_users == 1):
        kinds.append(("known users", KnownUserSplit, n_queries))
    if n_users > 1 and (held_out != "known" or not kinds):
        kinds.append(("new users" if user else "new queries", NewUserSplit, n_users))
    if not kinds:
        raise ValueError("There is only one query, so none can be held out.")
    for name, splitter, n_groups in kinds:
        n_folds = int(min(most_folds, n_groups))
        n_tested = max(fewest, math.ceil(n_folds * ENOUGH_HELD_OUT / len(data)))
        yield name, list(islice(splitter(n_folds, user=user).split(data.options), n_tested))


def _score(
    data: Comparisons, models: Sequence[Any], folds: Folds, run: Runner, description: str
) -> tuple[Floats, list[list[Floats]]]:
    """Return figures of shape (models, folds, figures), and each model's winners' chances.

    The baseline comes last.
    """
    X, y = data.options, data.y
    impersonal = X if data.users is None else X.drop(columns=data.users.name, errors="ignore")
    tasks = [
        {"model": model, "X": X if model.user else impersonal, "y": y, "fold": fold}
        for model in models
        for fold in folds
    ]
    scores = np.empty((len(tasks), len(FIGURES)))
    chances: list[list[Floats]] = [[] for _ in models]
    notes: set[str] = set()
    for position, (figures, given, warned) in run(_score_fold, tasks, description=description):
        scores[position] = figures
        chances[position // len(folds)].append(given)
        if tasks[position]["model"] is not models[-1]:
            notes.update(warned)
    for note in sorted(notes):
        warnings.warn(f"In a held-out fold: {note}", stacklevel=2)
    return scores.reshape(len(models), len(folds), len(FIGURES)), chances


def _score_fold(
    model: Any, X: pd.DataFrame, y: np.ndarray, fold: tuple[Ints, Ints]
) -> tuple[list[float], Floats, list[str]]:
    train, test = fold
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = clone(model).fit(X.iloc[train], y[train])
    # A level that training never saw is to be expected in a fold.
    with warnings.catch_warnings(action="ignore"):
        probabilities = model.predict_proba(X.iloc[test])
        predicted = model.predict(X.iloc[test])
    answers = GradeScale.of(model.classes_).read(y[test], "signed")
    same_side = np.sign(answers.scale.grades) == np.sign(answers.grades)[:, None]
    likelihoods = np.maximum((probabilities * same_side).sum(axis=1), _SMALLEST_PROBABILITY)
    figures = [answers.kendall_distance(predicted), -np.log(likelihoods).mean()]
    chances = winner_chances(answers, probabilities)
    return figures, chances, [str(warning.message) for warning in caught]


def _without_hindsight(scores: Floats, sizes: Ints) -> Floats:
    """Give each fold the figures of the candidate that the other folds would choose.

    The best candidate's own figures flatter it, since it was chosen for them.
    """
    losses = scores[:, :, 1] * sizes
    chosen = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)
    return scores[chosen, np.arange(len(sizes))]
