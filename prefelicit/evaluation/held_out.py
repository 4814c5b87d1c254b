"""Held-out figures for a model or a grid of them, beside those of a linear logit."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from prefelicit.core.arrays import Floats
from prefelicit.evaluation.baseline import linear_logit
from prefelicit.evaluation.folds import Fold, plan_folds
from prefelicit.evaluation.scores import score_log
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.screening import ColumnWarning
from prefelicit.tables.logs import TrainingLog

FIGURES = {
    "kendall_distance": "kendall_distance",
    "log_loss": "pair_log_loss",
    "query_log_loss": "log_loss",
    **{name: name for name in ("top_1", "mrr", "ndcg", "top_probability")},
}
"""The figures that are reported, and their names in `Scores`."""

COLUMNS = ["held_out", "model", *list(FIGURES)[:2], "pairs", *list(FIGURES)[2:], "queries"]
BASELINE = "linear logit"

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
    chances : the probability that each held-out winner was given, by who was held out. Its index
        is the position in the log's comparisons.
    """

    best: int = 0
    figures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    searched: list[dict[str, float]] = field(default_factory=list)
    chances: dict[str, pd.Series] = field(default_factory=dict)


def cross_test(
    candidates: Sequence[PreferenceClassifier],
    log: TrainingLog,
    held_out: str,
    n_folds: int | None,
    run: Runner,
) -> HeldOutTest:
    """Choose the candidate of least held-out log-loss, and measure it beside the baseline.

    The candidates read `y` as signed. `held_out` and `n_folds` are as in `plan_folds`.
    """
    if held_out == "none":
        return HeldOutTest()
    baseline = linear_logit(log)
    rows, searched, chances, chosen = [], [], {}, 0
    for folds in plan_folds(log.comparisons, held_out, n_folds, len(candidates) > 1):
        models = [*((each, log) for each in candidates), baseline]
        for who, (totals, weights, given) in _score(models, folds, run).items():
            tested = np.concatenate([fold.tests[who] for fold in folds])
            queries = tested if log.slates is None else np.unique(log.pair_queries[tested])
            counts = {"pairs": len(tested), "queries": len(queries)}
            ours = _without_hindsight(totals[:-1])
            for name, by_fold in ("prefelicit", ours), (BASELINE, totals[-1]):
                figures = dict(zip(FIGURES, by_fold.sum(axis=0) / weights, strict=True))
                rows.append({"held_out": who, "model": name, **figures, **counts})
            means = totals[:-1].sum(axis=1) / weights
            best = int(means[:, 1].argmin())
            chances[who] = given[best]
        if len(candidates) > 1:
            searched = [dict(zip(FIGURES, mean, strict=True)) for mean in means]
            candidates, chosen = [candidates[best]], best
    return HeldOutTest(chosen, pd.DataFrame(rows, columns=COLUMNS), searched, chances)


def _score(
    models: Sequence[tuple[Any, TrainingLog]], folds: list[Fold], run: Runner
) -> dict[str, tuple[Floats, Floats, list[pd.Series]]]:
    """Fit each model, of which the baseline is the last, on each fold.

    Returns
    -------
    By who was held out: the figures' (models, folds, figures) totals, their weights, and the
    chances that each model gave the winners.
    """
    kinds = list(folds[0].tests)
    tasks = [{"model": model, "log": log, "fold": fold} for model, log in models for fold in folds]
    results = dict(run(_score_fold, tasks, description=f"Testing on {' and '.join(kinds)}"))
    sums, chances, notes = zip(*map(results.get, range(len(tasks))), strict=True)
    for note in sorted(set().union(*notes[: -len(folds)])):
        warnings.warn(f"In a held-out fold: {note}", stacklevel=2)
    by_model = np.arange(len(tasks)).reshape(len(models), len(folds))
    scored = {}
    for kind, who in enumerate(kinds):
        totals, weights = np.array(sums)[by_model, kind].transpose(2, 0, 1, 3)
        weights = weights[0].sum(axis=0)
        given = [pd.concat([chances[task][kind] for task in own]) for own in by_model]
        # Ties have no top pick, so some figures may have nothing to average.
        scored[who] = totals, np.where(weights > 0, weights, np.nan), given
    return scored


def _score_fold(
    model: Any, log: TrainingLog, fold: Fold
) -> tuple[Floats, list[pd.Series], list[str]]:
    """Return each test's (2, figures) totals and weights, its winners' chances, and warnings."""
    train = log.comparisons.take(fold.train)
    X = train.options if model.user or not log.user else train.options.drop(columns=log.user)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = clone(model).fit(X, train.y, train.weights)
    rows = np.concatenate([*fold.tests.values()])
    # A level that training never saw is to be expected in a fold.
    with warnings.catch_warnings(action="ignore"):
        scores = score_log(model, log, rows)
    tables = np.array([each[[*FIGURES.values()]] for each in (scores.totals(), scores.weights)])
    decided = rows[log.comparisons.grades[rows] != 0]
    sums = [tables[:, np.isin(scores.pairs, test)].sum(axis=1) for test in fold.tests.values()]
    given = pd.Series(scores.chances, decided)
    chances = [given[np.isin(decided, test)] for test in fold.tests.values()]
    # The fit on all the rows names the faulty columns.
    notes = [str(each.message) for each in caught if each.category is not ColumnWarning]
    return np.array(sums), chances, notes


def _without_hindsight(totals: Floats) -> Floats:
    """Give each fold the figures of the candidate that the other folds would choose.

    The best candidate's own figures flatter it, since it was chosen for them.
    """
    losses = totals[:, :, 1]
    chosen = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)
    return totals[chosen, np.arange(len(chosen))]
