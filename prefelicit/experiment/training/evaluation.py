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
from prefelicit.evaluation.metrics import kendall_distance
from prefelicit.evaluation.splitters import KnownUserSplit, NewUserSplit
from prefelicit.experiment import run_tasks
from prefelicit.experiment.training.config import ModelSettings, TrainConfig
from prefelicit.experiment.training.roles import Comparisons
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.explanations import winner_chances

FIGURES = ["kendall_distance", "log_loss"]
COLUMNS = ["held_out", "model", *FIGURES, "pairs"]
BASELINE = "linear logit"

ENOUGH_HELD_OUT = 20_000
"""Once this many pairs are tested, further folds would barely change the figures."""

_SMALLEST_PROBABILITY = 1e-6

Folds = list[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Evaluation:
    """The chosen settings, their held-out `figures`, and those of each candidate of a grid.

    `chances` holds the probability that each held-out winner was given, by who was held out.
    """

    best: ModelSettings
    figures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    candidates: list[tuple[ModelSettings, dict[str, float]]] = field(default_factory=list)
    chances: dict[str, Floats] = field(default_factory=dict)


def build_model(settings: ModelSettings, data: Comparisons, seed: int) -> PreferenceClassifier:
    arguments = settings.model_dump()
    if settings.monotonic:
        arguments["monotonic"] = {
            data.feature(name, "--monotonic"): sign for name, sign in settings.monotonic.items()
        }
    return PreferenceClassifier(**arguments, user=data.user, scale="signed", random_state=seed)


def evaluate(data: Comparisons, config: TrainConfig) -> Evaluation:
    """Choose the candidate of least held-out log-loss, and measure it for known and new users."""
    candidates = config.candidates()
    baseline = PreferenceClassifier(basis="linear", C=np.inf, scale="signed")
    rows, searched, chances = [], [], {}
    for held_out, folds in _plan_folds(data, config, fewest=min(len(candidates), 2)):
        models = [build_model(settings, data, config.seed) for settings in candidates]
        scores, given = _score(data, [*models, baseline], folds, config, f"Testing on {held_out}")
        sizes = np.array([len(test) for _, test in folds])
        ours = _without_hindsight(scores[:-1], sizes)
        for name, by_fold in (("prefelicit", ours), (BASELINE, scores[-1])):
            rows.append((held_out, name, *np.average(by_fold, 0, sizes), sizes.sum()))
        means = np.average(scores[:-1], 1, sizes)
        best = means[:, 1].argmin()
        chances[held_out] = np.concatenate(given[best])
        if len(candidates) > 1:
            searched = [
                (settings, dict(zip(FIGURES, mean, strict=True)))
                for settings, mean in zip(candidates, means, strict=True)
            ]
            candidates = [candidates[best]]
    return Evaluation(candidates[0], pd.DataFrame(rows, columns=COLUMNS), searched, chances)


def _plan_folds(data: Comparisons, config: TrainConfig, fewest: int) -> Iterator[tuple[str, Folds]]:
    if config.held_out == "none":
        return
    X, user = data.X, data.user
    ids = pd.DataFrame({"query": X.index, "user": X[user].to_numpy() if user else None})
    queries = ids.drop_duplicates()
    n_users = queries["user"].nunique() + queries["user"].isna().sum()
    kinds: list[tuple[str, Callable[..., Any], int]] = []
    if n_users < len(queries) and (config.held_out != "new" or n_users == 1):
        kinds.append(("known users", KnownUserSplit, len(queries)))
    if n_users > 1 and (config.held_out != "known" or not kinds):
        kinds.append(("new users" if user else "new queries", NewUserSplit, n_users))
    if not kinds:
        raise ValueError("There is only one query, so none can be held out.")
    for name, splitter, n_groups in kinds:
        n_folds = int(min(config.folds, n_groups))
        n_tested = max(fewest, math.ceil(n_folds * ENOUGH_HELD_OUT / len(X)))
        yield name, list(islice(splitter(n_folds, user=user).split(X), n_tested))


def _score(
    data: Comparisons, models: Sequence[Any], folds: Folds, config: TrainConfig, description: str
) -> tuple[Floats, list[list[Floats]]]:
    """Return figures of shape (models, folds, figures), and each model's winners' chances.

    The baseline comes last.
    """
    impersonal = data.X.drop(columns=data.user or [])
    tasks = [
        {"model": model, "X": data.X if model.user else impersonal, "y": data.y, "fold": fold}
        for model in models
        for fold in folds
    ]
    scores = np.empty((len(tasks), len(FIGURES)))
    chances: list[list[Floats]] = [[] for _ in models]
    notes: set[str] = set()
    for position, (figures, given, warned) in run_tasks(
        _score_fold,
        tasks,
        n_jobs=config.n_jobs,
        scheduler=config.scheduler,
        description=description,
    ):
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
    same_side = np.sign(model.classes_) == np.sign(y[test])[:, None]
    likelihoods = np.maximum((probabilities * same_side).sum(axis=1), _SMALLEST_PROBABILITY)
    figures = [kendall_distance(y[test], predicted, scale="signed"), -np.log(likelihoods).mean()]
    chances = winner_chances(y[test], probabilities, model.classes_, scale="signed")
    return figures, chances, [str(warning.message) for warning in caught]


def _without_hindsight(scores: Floats, sizes: Ints) -> Floats:
    """Give each fold the figures of the candidate that the other folds would choose.

    The best candidate's own figures flatter it, since it was chosen for them.
    """
    losses = scores[:, :, 1] * sizes
    chosen = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)
    return scores[chosen, np.arange(len(sizes))]
