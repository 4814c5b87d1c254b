"""A fitted model's figures on a new log, alone or against a rival's."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.utils.validation import check_is_fitted

from prefelicit.core.arrays import Ints
from prefelicit.evaluation.scores import Scores, needed_columns, score_log
from prefelicit.preference import PreferenceClassifier
from prefelicit.tables.errors import MissingColumnError, Setting
from prefelicit.tables.frames import named_table
from prefelicit.tables.headers import find_header, header_key, missing_columns
from prefelicit.tables.ids import id_text
from prefelicit.tables.logs import LogColumns, TrainingLog, read_log

FIGURES = [
    *("log_loss", "top_1", "mrr", "ndcg", "kendall_distance"),
    *("top_probability", "calibration_error"),
]
_CONFIDENCE = 0.95


def evaluate(
    model: Any,
    log: Any,
    query: str | None = None,
    chosen: str | None = None,
    *,
    rival: Any = None,
    **columns: Any,
) -> Any:
    """Measure a fitted model on a log of answers; docs/training.md defines each figure.

    Parameters
    ----------
    model : a fitted PreferenceClassifier, or a fitted search whose best estimator is one.
    log : DataFrame
        In any layout that `prefelicit train` reads.
    query, chosen, **columns
        The roles of its columns, named as that command's flags are: `user`, `rank`, `relevance`,
        `worst`, `available`, `weight`, `outcome`, `alternatives` and so on. `query` and `chosen`
        default to columns of those names, and `user` to the model's.
    rival : another fitted model, to compare with on the same queries.

    Returns
    -------
    Series of log_loss, top_1, mrr, ndcg, kendall_distance, top_probability, calibration_error.
    With a rival, a DataFrame of those columns. Its rows are "model", "rival", their "difference",
    and the "low" and "high" ends of its 95% interval, clustered by user or else by query.

    Examples
    --------
    >>> X = pd.DataFrame({"time_a": [20, 45, 30, 60], "time_b": [35, 25, 50, 40]})
    >>> model = PreferenceClassifier().fit(X, [1, -1, 1, -1])
    >>> trips = pd.DataFrame({"query": [1, 1, 2, 2], "time": [20, 40] * 2, "chosen": [1, 0, 0, 1]})
    >>> evaluate(model, trips)[["top_1", "mrr"]].tolist()
    [0.5, 0.75]
    """
    given = [model] if rival is None else [model, rival]
    models = [getattr(each, "best_estimator_", each) for each in given]
    read = _read(named_table(log, [], "evaluate"), models, query=query, chosen=chosen, **columns)
    scores = [score_log(each, read, np.arange(len(read.comparisons))) for each in models]
    if rival is None:
        return scores[0].means()[FIGURES]
    return compare(scores[0], scores[1], _clusters(read)[scores[0].pairs])[FIGURES]


def columns_for(models: list[PreferenceClassifier], **columns: Any) -> LogColumns:
    """Return how to read a log for these models. The default user column may be absent."""
    for model in models:
        if not isinstance(model, PreferenceClassifier):
            raise ValueError(f"evaluate needs a PreferenceClassifier, not {type(model).__name__}.")
        check_is_fitted(model)
    features = [name for model in models for name in needed_columns(model)]
    usual = None if "user" in map(header_key, features) else "user"
    user = columns.pop("user", None) or next((m.user for m in models if m.user), usual)
    labels = [name for model in models for name in model.categories_ if name in features]
    return replace(LogColumns(user=user, features=features, text=labels), **columns)


def compare(model: Scores, rival: Scores, clusters: Ints) -> pd.DataFrame:
    """Return both models' figures, their difference, and its jackknife interval over clusters.

    The degrees of freedom come from Kish's effective number of clusters, which keeps the coverage
    where a few users give most of the answers.
    """
    totals = (model.totals() - rival.totals()).groupby(clusters).sum()
    weights = model.weights.groupby(clusters).sum()
    table = pd.DataFrame({"model": model.means(), "rival": rival.means()})
    table["difference"] = difference = table["model"] - table["rival"]
    count = len(totals)
    left_out = (totals.sum() - totals) / (weights.sum() - weights)
    se = (left_out.var() * (count - 1) ** 2 / count) ** 0.5
    effective = weights.sum() ** 2 / (weights**2).sum()
    reach = special.stdtrit((effective - 1).clip(lower=1), (1 + _CONFIDENCE) / 2) * se
    return table.assign(low=difference - reach, high=difference + reach).T


def _read(table: pd.DataFrame, models: list[PreferenceClassifier], **columns: Any) -> TrainingLog:
    named = columns_for(models, **columns)
    if named.user and not columns.get("user") and find_header(table.columns, named.user) is None:
        if any(model.user for model in models):
            warnings.warn(
                f"There is no column {named.user!r}, so everyone gets the population's tastes.",
                stacklevel=3,
            )
        named = replace(named, user=None)
    if (outcome := find_header(table.columns, named.outcome or "outcome")) is not None:
        # Outcomes are read as a file spells them.
        table = table.assign(**{outcome: table[outcome].astype(object).map(id_text, "ignore")})
    try:
        return read_log(table, named)
    except MissingColumnError as error:
        if Setting("features") not in error.remedy:
            raise
        raise missing_columns(table.columns, [error.column], "which the model needs") from None


def _clusters(log: TrainingLog) -> Ints:
    """Return each comparison's user. Queries stand in where there is none, or only one."""
    users, ids = log.comparisons.user_codes()
    queries = log.comparisons.query_codes(users)
    return np.where(users < 0, -1 - queries, users) if len(ids) > 1 else queries
