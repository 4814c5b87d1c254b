"""A fitted model's figures on each query of a log, which `evaluate` and `train` both average."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.evaluation.metrics import winner_chances
from prefelicit.evaluation.ranking import SMALLEST_PROBABILITY, slate_figures
from prefelicit.preference import PreferenceClassifier
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.grades import Answers, GradeScale
from prefelicit.tables.headers import match_headers, take_columns
from prefelicit.tables.logs import TrainingLog

SUFFIXES = ("_a", "_b")
_PAIR_FIGURES = ["kendall_distance", "pair_log_loss"]
_CALIBRATION_BINS = 10
_QUERY = "(query)"


@dataclass(frozen=True)
class Scores:
    """Figures with a row for each query, or for each comparison of a log of pairs.

    Attributes
    ----------
    values, weights : a column for each figure. A figure is the weighted mean of its column.
    pairs : the position in the log of one of each row's comparisons.
    chances : the probability that each comparison's winner was given.
    """

    values: pd.DataFrame
    weights: pd.DataFrame
    pairs: Ints
    chances: Floats

    def totals(self) -> pd.DataFrame:
        return self.values * self.weights

    def means(self) -> pd.Series:
        """Return each figure, and the expected calibration error of the top picks."""
        predicted, totals, weight = (
            self.values["top_probability"],
            self.totals(),
            self.weights.sum(),
        )
        bins = (predicted * _CALIBRATION_BINS).round(9).clip(upper=_CALIBRATION_BINS - 1) // 1
        excess = (totals["top_probability"] - totals["top_target"]).groupby(bins).sum()
        sums = {**totals.sum(), "calibration_error": excess.abs().sum()}
        return pd.Series(sums) / pd.Series({**weight, "calibration_error": weight["top_1"]})


def score_log(model: PreferenceClassifier, log: TrainingLog, rows: Ints) -> Scores:
    """Score the queries whose comparisons are the log's `rows`."""
    data = log.comparisons.take(rows)
    weights = np.ones(len(rows)) if data.weights is None else data.weights
    by_pair, chances = _pair_figures(model, data)
    if log.slates is None:
        first, sizes = np.arange(len(rows)), np.ones(len(rows), dtype=int)
        by_slate = _slates_of_two(chances, data.grades != 0)
        by_slate["log_loss"] = by_pair["pair_log_loss"]  # which also scores ties
    else:
        queries = log.pair_queries[rows]
        tested, first, sizes = np.unique(queries, return_index=True, return_counts=True)
        by_pair = by_pair.groupby(queries).mean()
        offered = np.flatnonzero(np.isin(log.slates.queries, tested))
        by_slate = _slate_figures(model, log, offered)
    values = by_slate.join(by_pair)
    counted = values.notna().mul(weights[first], axis=0)
    counted[_PAIR_FIGURES] = counted[_PAIR_FIGURES].mul(sizes, axis=0)
    return Scores(values.fillna(0), counted, rows[first], chances)


def _pair_figures(model: PreferenceClassifier, data: Comparisons) -> tuple[pd.DataFrame, Floats]:
    """Return each comparison's figures, and the winners' chances."""
    X = _in_layout_of(model, data)
    probabilities = model.predict_proba(X)
    answers = Answers(data.grades, GradeScale.of(model.classes_, model.scale))
    sides, signs = np.sign(answers.scale.grades), np.sign(answers.grades)
    likelihoods = (probabilities * (sides == signs[:, None])).sum(axis=1)
    # The prediction is the median grade. Where that lies between two grades, each counts half.
    below = probabilities.cumsum(axis=1)
    wrong = [sides[(below < 0.5 + slack).sum(axis=1)] != signs for slack in (-1e-10, 1e-10)]
    figures = np.mean(wrong, axis=0), -np.log(np.maximum(likelihoods, SMALLEST_PROBABILITY))
    table = pd.DataFrame(dict(zip(_PAIR_FIGURES, figures, strict=True)))
    return table, winner_chances(answers, probabilities)


def _in_layout_of(model: PreferenceClassifier, data: Comparisons) -> pd.DataFrame:
    """Name the columns as in the model's training table, whose context may not have been twins."""
    X, layout, names = data.options, model.reader_.layout, needed_columns(model)
    columns = {} if model.user is None or data.users is None else {model.user: data.users}
    for side, suffix in enumerate(SUFFIXES):
        found = match_headers(X.columns, [name + suffix for name in names])
        sources = take_columns(X, [found.get(name + suffix, name) for name in names])
        columns |= dict(zip(layout.sources(names, side), sources, strict=True))
    return pd.DataFrame({name: column.array for name, column in columns.items()})


def needed_columns(model: PreferenceClassifier) -> list[str]:
    return list(dict.fromkeys(variable.column for variable in model.reader_.variables))


def _slates_of_two(chances: Floats, has_winner: Mask) -> pd.DataFrame:
    """Take each comparison for a slate. A tie has no best option, and gets gaps."""
    probability = np.full((len(has_winner), 2), 0.5)
    probability[has_winner] = np.column_stack([chances, 1 - chances])
    queries, is_loser = np.divmod(np.arange(probability.size), 2)
    figures = slate_figures(probability.ravel(), probability.ravel(), 1.0 - is_loser, queries)
    return figures.where(pd.Series(has_winner), axis=0)


def _slate_figures(model: PreferenceClassifier, log: TrainingLog, offered: Ints) -> pd.DataFrame:
    assert log.slates is not None
    rows, queries = log.slates.rows.iloc[offered], log.slates.queries[offered]
    options = rows[list(match_headers(rows.columns, needed_columns(model)).values())]
    if model.user is not None and log.user is not None:
        options = options.assign(**{model.user: rows[log.user].array})
    ranked = model.rank(
        options.set_axis(pd.Index(queries, name=_QUERY)), query=_QUERY, guesses="average"
    )
    utility, probability = ranked[["utility", "probability"]].to_numpy().T
    return slate_figures(utility, probability, log.slates.gains[offered], queries)
