"""Held-out figures for a model or a grid of them, beside those of a linear logit."""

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
from prefelicit.evaluation.baseline import linear_logit
from prefelicit.evaluation.scores import score_log
from prefelicit.evaluation.splitters import KnownUserSplit, NewUserSplit
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.screening import ColumnWarning
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.logs import TrainingLog
from prefelicit.tables.queries import ordered_codes

FIGURES = {
    "kendall_distance": "kendall_distance",
    "log_loss": "pair_log_loss",
    "query_log_loss": "log_loss",
    **{name: name for name in ("top_1", "mrr", "ndcg", "top_probability")},
}
"""The figures that are reported, and their names in `Scores`."""

COLUMNS = ["held_out", "model", *list(FIGURES)[:2], "pairs", *list(FIGURES)[2:], "queries"]
BASELINE = "linear logit"

ENOUGH_HELD_OUT = 20_000
"""Once this many pairs are tested, further folds would barely change the figures."""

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
    log: TrainingLog,
    held_out: str,
    n_folds: int,
    run: Runner,
) -> HeldOutTest:
    """Choose the candidate of least held-out log-loss, and measure it beside the baseline.

    The candidates read `y` as signed. `held_out` is "known", "new", "both" or "none". A log with
    times is tested on its latest queries.
    """
    if held_out == "none":
        return HeldOutTest()
    data, baseline = log.comparisons, linear_logit(log)
    plan = _group_folds if data.time is None else _latest_folds
    rows, searched, chances, chosen = [], [], {}, 0
    for who, folds in plan(data, held_out, n_folds, min(len(candidates), 2)):
        models = [*((each, log) for each in candidates), baseline]
        totals, weights, given = _score(models, folds, run, f"Testing on {who}")
        tested = np.concatenate([test for _, test in folds])
        queries = tested if log.slates is None else np.unique(log.pair_queries[tested])
        counts = {"pairs": len(tested), "queries": len(queries)}
        for name, by_fold in (
            ("prefelicit", _without_hindsight(totals[:-1])),
            (BASELINE, totals[-1]),
        ):
            figures = dict(zip(FIGURES, by_fold.sum(axis=0) / weights, strict=True))
            rows.append({"held_out": who, "model": name, **figures, **counts})
        means = totals[:-1].sum(axis=1) / weights
        best = int(means[:, 1].argmin())
        chances[who] = np.concatenate(given[best])
        if len(candidates) > 1:
            searched = [dict(zip(FIGURES, mean, strict=True)) for mean in means]
            candidates, chosen = [candidates[best]], best
    return HeldOutTest(chosen, pd.DataFrame(rows, columns=COLUMNS), searched, chances)


def _group_folds(
    data: Comparisons, held_out: str, most_folds: int, fewest: int
) -> Iterator[tuple[str, Folds]]:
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


def _latest_folds(
    data: Comparisons, held_out: str, n_folds: int, n_periods: int
) -> Iterator[tuple[str, Folds]]:
    """Test the latest 1/n_folds of the queries in periods, each after all that came before it."""
    users = data.user_codes()[0]
    queries = data.query_codes(users)
    ends = pd.Series(ordered_codes(data.time)).groupby(queries).max().to_numpy()
    shares = 1 - np.arange(n_periods, 0, -1) / (n_periods * n_folds)
    # Queries of the same time stay together, so cut at the nearest change of time.
    earlier = np.cumsum(np.bincount(ends)) / len(ends)
    cuts = np.unique(
        [np.abs(earlier[earlier < 1] - share).argmin() for share in shares if earlier[0] < 1]
    )
    periods = np.searchsorted(cuts, ends[queries])
    folds: Folds = []
    for period in range(1, len(cuts) + 1):
        train, test = periods < period, periods == period
        if held_out != "both":
            test &= np.isin(users, users[train & (users >= 0)]) == (held_out == "known")
        if test.any():
            folds.append((np.flatnonzero(train), np.flatnonzero(test)))
    who = "latest queries" if held_out == "both" else f"latest queries of {held_out} users"
    if len(folds) < n_periods:
        raise ValueError(f"There are too few {who}, or too few different times, to test on.")
    yield who, folds


def _score(
    models: Sequence[tuple[Any, TrainingLog]], folds: Folds, run: Runner, description: str
) -> tuple[Floats, Floats, list[list[Floats]]]:
    """Return the figures' (models, folds, figures) totals, their weights, and winners' chances.

    The baseline comes last.
    """
    tasks = [{"model": model, "log": log, "fold": fold} for model, log in models for fold in folds]
    sums = np.empty((len(models), len(folds), 2, len(FIGURES)))
    chances: list[list[Floats]] = [[] for _ in models]
    notes: set[str] = set()
    for position, (both, given, warned) in run(_score_fold, tasks, description=description):
        model, fold = divmod(position, len(folds))
        sums[model, fold] = both
        chances[model].append(given)
        if model < len(models) - 1:
            notes.update(warned)
    for note in sorted(notes):
        warnings.warn(f"In a held-out fold: {note}", stacklevel=2)
    weights = sums[0, :, 1].sum(axis=0)
    # Ties have no top pick, so some figures may have nothing to average.
    return sums[:, :, 0], np.where(weights > 0, weights, np.nan), chances


def _score_fold(
    model: Any, log: TrainingLog, fold: tuple[Ints, Ints]
) -> tuple[Floats, Floats, list[str]]:
    train = log.comparisons.take(fold[0])
    X = train.options if model.user or not log.user else train.options.drop(columns=log.user)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = clone(model).fit(X, train.y, train.weights)
    # A level that training never saw is to be expected in a fold.
    with warnings.catch_warnings(action="ignore"):
        scores = score_log(model, log, fold[1])
    sums = [table[list(FIGURES.values())].sum() for table in (scores.totals(), scores.weights)]
    # The fit on all the rows names the faulty columns.
    notes = [str(each.message) for each in caught if each.category is not ColumnWarning]
    return np.array(sums), scores.chances, notes


def _without_hindsight(totals: Floats) -> Floats:
    """Give each fold the figures of the candidate that the other folds would choose.

    The best candidate's own figures flatter it, since it was chosen for them.
    """
    losses = totals[:, :, 1]
    chosen = (losses.sum(axis=1, keepdims=True) - losses).argmin(axis=0)
    return totals[chosen, np.arange(len(chosen))]
