"""The page that says what a preference model believes."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone.wording import describe_directions
from prefelicit.reports.cells import format_value
from prefelicit.reports.drawing import rows_height
from prefelicit.reports.page import Page
from prefelicit.reports.preference import plot_tastes, plot_utility_curve

TITLE = "What people prefer"

_PRICE = re.compile(r"(?<![a-z])(cost|price|fare)s?(?![a-z])", re.IGNORECASE)
_MOST_ROWS = 20_000
_MOST_CURVES = 12
_MOST_LINES = 4
_MOST_LEVELS = 20
_MOST_TASTES = 15
# Context splits a curve if its term has this many degrees of freedom.
_CLEAR_FREEDOM = 0.8


def preference_report(
    model: PreferenceClassifier,
    X: pd.DataFrame,
    *,
    price: str | None = None,
    source: str | None = None,
) -> Page:
    """Return a page with a fitted model's curves, trade-offs, importance, tastes and terms.

    `X` holds comparisons. Trade-offs are counted in `price`, or else in the one numeric feature
    that is called cost, price or fare. The page names no user.
    """
    page = Page(TITLE, source)
    page.facts({"comparisons": len(X), "features": len(model.features_)})
    explain(page, model, X, price)
    return page


def explain(page: Page, model: PreferenceClassifier, X: pd.DataFrame, price: str | None) -> None:
    """Add the sections that explain a model."""
    X = model.reader_.comparisons(X).options
    if len(X) > _MOST_ROWS:
        X = X.sample(_MOST_ROWS, random_state=0)
    importance = model.feature_importance(X) if len(X) > 1 else None
    names = model.features_ if importance is None else importance.index
    logistic = isinstance(model.model_, UtilityModel)
    _curves(page, model, X, [name for name in names if name in model.features_], logistic)
    if logistic:
        _trade_offs(page, model, X, price or _usual_price(model))
    if importance is not None:
        page.section(
            "What matters most",
            "Importance is how much the model expects its log-loss to rise when a column is "
            "shuffled among the comparisons. It depends on how widely the column varies here.",
        )
        shares = importance["share"].map("{:.0%}".format)
        page.table(importance.assign(share=shares), bar="importance")
    if isinstance(model.model_, UtilityModel) and model.model_.people.rows.any():
        _tastes(page, model, X)
    if logistic and len(terms := model.terms()):
        page.section(
            "What the model chose",
            "The utility is the sum of these terms. Freedom counts the numbers that the data "
            "settled for a term: near 0, the term hardly acts.",
        )
        page.table(terms.set_index("term").sort_values("freedom", ascending=False))


def _usual_price(model: PreferenceClassifier) -> str | None:
    names = [n for n in model.features_ if _PRICE.search(n) and n not in model.categories_]
    return names[0] if len(names) == 1 else None


def _curves(
    page: Page, model: PreferenceClassifier, X: pd.DataFrame, features: list[str], logistic: bool
) -> None:
    page.section(
        "Utility curves",
        "Higher is better. Only differences count: for the typical person, a lead of 1 wins 73% "
        "of the time where there are no ties. "
        + (
            "Bands are approximate 95% intervals. Features that move together share their effect, "
            "which widens their bands and can bend their curves."
            if logistic
            else "This classifier gives no bands, trade-offs or personal tastes."
        ),
    )
    for sentence in describe_directions(model.directions_, model.overruled_):
        page.text(sentence)
    for feature in features[:_MOST_CURVES]:
        by, caption, height = None, f"The utility of {feature}.", 2.9
        if levels := model.categories_.get(feature):
            height = max(rows_height(min(len(levels), _MOST_LEVELS)), height)
            if len(levels) > _MOST_LEVELS:
                caption = f"The {_MOST_LEVELS} commonest of {len(levels):,} levels of {feature}."
        elif logistic and (by := _splitting_context(model, X, feature)):
            caption = f"The utility of {feature}, by {by}. Compare only the slopes."
        draw = partial(plot_utility_curve, model, feature, X, by=by, top=_MOST_LEVELS)
        page.figure(lambda ax, draw=draw: draw(ax=ax), caption, height)  # type: ignore[misc]
    if len(features) > _MOST_CURVES:
        page.text(f"These are the {_MOST_CURVES} most important of {len(features):,} features.")


def _splitting_context(model: PreferenceClassifier, X: pd.DataFrame, feature: str) -> str | None:
    """Return the column of context, with a few values, that clearly changes a feature's curve."""
    freedom = model.terms().groupby("term")["freedom"].sum()
    found = {}
    for name in model.context_:
        (column,) = model.reader_.layout.sources([name], 0)
        if column in X and 1 < X[column].nunique() <= _MOST_LINES:
            found[name] = freedom.get(f"{feature} × {name}", 0)
    best = max(found, key=found.__getitem__, default=None)
    return best if best and found[best] >= _CLEAR_FREEDOM else None


def _trade_offs(
    page: Page, model: PreferenceClassifier, X: pd.DataFrame, price: str | None
) -> None:
    page.section(
        "Trade-offs",
        "Each number is measured between the two values shown, which span the middle of the data, "
        "and each level against the commonest. Brackets hold 95% intervals, which "
        + (
            "allow for each person's repeated answers."
            if len(model.users_) > 1
            else "take every choice as independent."
        ),
    )
    slopes = model.slopes(X)
    table = pd.DataFrame(index=slopes.index)
    if not price:
        page.text("To value the features in money or minutes, name one as the price.")
    elif len(slopes) > 1 and slopes["slope"].get(price) != 0:
        trades = model.trade_offs(price, X)
        if np.isfinite(trades["low"]).all():
            page.text(
                f"A positive worth is how much more {price} people accept to avoid one more unit "
                "of the feature. A negative worth marks something that they like."
                if slopes.loc[price, "slope"] < 0
                else f"People like more {price}. A worth is the amount of it that equals one more "
                "unit of the feature."
            )
            table[f"worth in {price}"] = _bracketed(trades, "value")
        else:
            page.note(
                f"These data leave open whether people want more {price} or less, other things "
                f"being equal. So nothing is valued in {price}."
            )
    table["utility per unit"] = _bracketed(slopes, "slope")
    ends = zip(slopes["from"], slopes["to"], strict=True)
    table["measured from"] = [f"{_end(start)} to {_end(end)}" for start, end in ends]
    page.table(table)


def _end(value: Any) -> str:
    return format_value(int(value) if isinstance(value, float) and value.is_integer() else value)


def _bracketed(table: pd.DataFrame, value: str) -> pd.Series:
    """Write each row in its own digits, as the rows' units differ."""
    rows = table[[value, "low", "high"]].itertuples(index=False)
    return pd.Series(
        ["{} [{},\N{NO-BREAK SPACE}{}]".format(*map(format_value, row)) for row in rows],
        table.index,
    )


def _tastes(page: Page, model: PreferenceClassifier, X: pd.DataFrame) -> None:
    page.section(
        "Personal tastes",
        f"What the same step in a feature is worth to each of {len(model.users_):,} users. A user "
        "with few answers is placed near the middle, so people differ by more than this shows.",
    )
    page.figure(
        lambda ax: plot_tastes(model, X, top=_MOST_TASTES, ax=ax),
        "Boxes hold half of the users, and lines 90% of them.",
        rows_height(min(len(model.slopes(X)), _MOST_TASTES) + 2),
    )
