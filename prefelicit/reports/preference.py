"""Plots of a fitted preference model: its curves, its calibration and its users' tastes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike
from scipy import special

from prefelicit.core.arrays import Floats, Ints
from prefelicit.evaluation.metrics import winner_chances
from prefelicit.evaluation.scores import SUFFIXES
from prefelicit.preference import PreferenceClassifier
from prefelicit.reports.drawing import (
    LITERAL,
    Drawing,
    axes_or_new,
    draw_intervals,
    first_rows,
    label,
    name_rows,
    rows_height,
)
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.grades import read_answers
from prefelicit.tables.headers import take_columns

_MOST_LINES = 10
_FEW_POINTS = 8
_FEWEST_IN_BIN = 25
_Z = special.ndtri(0.975)
_PERCENTILES = {"5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95}


def plot_utility_curve(
    model: PreferenceClassifier,
    feature: str,
    X: Any = None,
    *,
    by: str | None = None,
    top: int | None = 20,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Drawing:
    """Draw `model.utility_curve(feature, X)` with its band.

    `by` names a column of `X`, such as the weather, and draws a line for each of its values. The
    artists are the lists "lines" and "bands". A category gets "points" and "intervals" for its
    `top` commonest levels.
    """
    if feature in model.categories_:
        if by is not None:
            raise ValueError(f"by= needs a numeric feature, and {feature!r} is a category.")
        table = first_rows(model.utility_curve(feature, X, confidence=confidence), top)
        table = table.sort_values("utility", ascending=False)
        ax = axes_or_new(ax, rows_height(len(table)))
        artists = draw_intervals(ax, table, "utility")
        ax.set_ylabel(label(feature), **LITERAL)
        return Drawing(ax, table, artists)

    parts = {None: X} if by is None else _parts(model, X, by)
    curves = {
        name: model.utility_curve(feature, rows, confidence=confidence)
        for name, rows in parts.items()
    }
    ax = axes_or_new(ax)
    artists = {"lines": [], "bands": []}
    for number, curve in enumerate(curves.values()):
        x, color = curve.index.to_numpy(), f"C{number}"
        marker = "o" if len(x) <= _FEW_POINTS else ""
        artists["lines"] += ax.plot(x, curve["utility"], color=color, marker=marker, markersize=4)
        if "low" in curve:
            band = ax.fill_between(x, curve["low"], curve["high"], color=color, alpha=0.2, lw=0)
            artists["bands"].append(band)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=not (x % 1).any()))
    ax.set_xlabel(label(feature), **LITERAL)
    ax.set_ylabel("utility")
    ax.grid(alpha=0.3)
    if by is None:
        return Drawing(ax, curves[None], artists)
    _legend(ax, artists["lines"], list(curves), by)
    return Drawing(ax, pd.concat(curves, names=[by]), artists)


def plot_calibration(
    model: PreferenceClassifier, X: Any, y: ArrayLike, *, n_bins: int = 10, ax: Axes | None = None
) -> Drawing:
    """Draw how often the model's favourite wins against how sure the model is. Hold X and y out.

    Ties are left out. The artists are "diagonal", and the lists "lines" and "intervals".
    """
    answers = read_answers(model, y)
    chances = winner_chances(answers, model.predict_proba(X))
    by_row = pd.Series(chances, np.flatnonzero(answers.grades))
    data = Comparisons.of(pd.DataFrame(as_pandas(X)), model.user, SUFFIXES)
    drawing = draw_calibration({"model": by_row}, n_bins, ax, data)
    return Drawing(drawing.ax_, drawing.table_.droplevel(0), drawing.artists_)


def draw_calibration(
    chances: Mapping[str, Floats | pd.Series],
    n_bins: int = 10,
    ax: Axes | None = None,
    data: Comparisons | None = None,
) -> Drawing:
    """Draw a line for each named array of the probabilities that the winners were given.

    With `data`, each is a Series by position in it, and intervals allow for its users and queries.
    """
    clusters = []
    if data is not None:
        queries = data.query_codes(users := data.user_codes()[0])
        clusters = [queries, np.where(users < 0, -1 - queries, users)]
    tables = {
        name: _reliability(pd.Series(each), n_bins, clusters) for name, each in chances.items()
    }
    ax = axes_or_new(ax)
    (diagonal,) = ax.plot([0.5, 1], [0.5, 1], color="0.6", linestyle="--", linewidth=1)
    artists: dict[str, Any] = {"diagonal": diagonal, "lines": [], "intervals": []}
    for number, table in enumerate(tables.values()):
        x, color = table["predicted"], f"C{number}"
        artists["lines"] += ax.plot(x, table["observed"], "o-", color=color, markersize=4, lw=1)
        artists["intervals"] += [ax.vlines(x, table["low"], table["high"], color=color, alpha=0.4)]
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set(xlabel="predicted chance of the favourite", ylabel="how often it won")
    ax.grid(alpha=0.3)
    if len(tables) > 1:
        _legend(ax, artists["lines"], list(tables))
    return Drawing(ax, pd.concat(tables), artists)


def plot_tastes(
    model: PreferenceClassifier, X: Any = None, *, top: int | None = 15, ax: Axes | None = None
) -> Drawing:
    """Draw how the known users differ in the utility of a typical step in each feature.

    The steps are those of `model.slopes(X)`; the `top` that vary most are drawn. The artists are
    "medians", "middles" (half of the users) and "ranges" (90% of them). No user is named.
    """
    tastes, steps = model.tastes(X), model.slopes(X)
    names = []
    for name, start, end in steps[["from", "to"]].itertuples():
        if isinstance(start, str):
            names.append(name)
        else:
            tastes[name] *= end - start
            names.append(f"{name}, {_short(start)} to {_short(end)}")
    table = tastes.quantile(list(_PERCENTILES.values())).set_axis(list(_PERCENTILES)).T
    order = np.argsort((table["5%"] - table["95%"]).to_numpy(), kind="stable")
    table = first_rows(table.iloc[order].rename_axis("feature"), top)
    rows = np.arange(len(table))
    ax = axes_or_new(ax, rows_height(len(table)))
    ax.axvline(0, color="0.6", linewidth=1)
    artists = {
        "ranges": ax.hlines(rows, table["5%"], table["95%"], color="C0", linewidth=1),
        "middles": ax.hlines(rows, table["25%"], table["75%"], color="C0", linewidth=7),
        "medians": ax.plot(table["50%"].to_numpy(), rows, "|", color="white", markersize=7)[0],
    }
    name_rows(ax, [names[row] for row in order[: len(table)]])
    ax.set_xlabel("change in utility")
    ax.grid(axis="x", alpha=0.3)
    return Drawing(ax, table, artists)


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _parts(model: PreferenceClassifier, X: Any, by: str) -> dict[Any, pd.DataFrame]:
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        raise ValueError("by= names a column of X, so X must be a DataFrame.")
    column = [by] if by in X else model.reader_.layout.sources([by], 0)
    groups = X.groupby(take_columns(X, column)[0].name, observed=True)
    if not 0 < groups.ngroups <= _MOST_LINES:
        raise ValueError(f"by= draws 1 to {_MOST_LINES} lines, and {by!r} has {groups.ngroups:,}.")
    return dict(iter(groups))


def _legend(ax: Axes, lines: list[Any], names: list[Any], title: str = "") -> None:
    # The texts are set afterwards, since a legend drops a name that starts with an underscore.
    legend = ax.legend(lines, ["?"] * len(lines), title=label(title) or None, frameon=False)
    legend.get_title().set(**LITERAL)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=label(name), **LITERAL)


def _reliability(chances: pd.Series, n_bins: int, clusters: list[Ints]) -> pd.DataFrame:
    """Bin comparisons by the favourite's chance, with Wilson's 95% interval for its wins.

    A bin's size is divided by its largest design effect, under each way to cluster the rows.
    """
    if n_bins < 1:
        raise ValueError(f"n_bins must be at least 1, not {n_bins!r}.")
    if not len(chances):
        raise ValueError("Every comparison is a tie, so there is no calibration to draw.")
    sure, won = np.maximum(chances, 1 - chances), (1 + np.sign(chances - 0.5)) / 2
    n_bins = min(n_bins, max(len(chances) // _FEWEST_IN_BIN, 1))
    bins = np.searchsorted(np.quantile(sure, np.arange(1, n_bins) / n_bins), sure)
    groups = pd.DataFrame({"predicted": sure, "observed": won}).groupby(bins)
    table = groups.mean().assign(pairs=groups.size()).reset_index(drop=True)
    effects = [
        [_design_effect(wins, each[wins.index]) for each in clusters]
        for _, wins in groups["observed"]
    ]
    n, share = table["pairs"] / np.max(effects, axis=1, initial=1), table["observed"]
    middle = (n * share + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * np.sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return table.assign(low=middle - reach, high=middle + reach)


def _design_effect(values: pd.Series, clusters: Ints) -> float:
    """Return the clustered variance of the mean, over that for independent values."""
    totals = (values - values.mean()).groupby(clusters).sum()
    if len(totals) < 2 or not values.var():
        return 1.0
    return float(len(totals) * totals.var() / (len(values) * values.var()))
