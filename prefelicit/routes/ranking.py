"""Ranking a router's answer for one person on one trip."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.diversity import diversify
from prefelicit.preference.guesses import Guessing
from prefelicit.routes.overlap import route_overlaps
from prefelicit.routes.reading import load_routes
from prefelicit.routes.table import route_table
from prefelicit.routes.traveller import for_traveller


def rank_routes(
    model: PreferenceClassifier,
    answer: Any,
    user: Any = None,
    context: Mapping[str, Any] | None = None,
    *,
    max_overlap: float | None = None,
    guesses: Guessing = "warn",
) -> pd.DataFrame:
    """Return the table of `read_routes`, with the `utility`, `rank` and `probability` of `rank`.

    `context` maps the model's context columns to their values; one that is left out is a gap.
    With `max_overlap`, a route that shares more than that with a better one is ranked after all
    that do not. That changes `rank` only.
    """
    routes = load_routes(answer)
    table = for_traveller(route_table(routes), model, user, context)
    if not routes:
        return table.assign(utility=0.0, rank=0, probability=0.0)
    ranked = model.rank(table, guesses=guesses)
    if max_overlap is not None:
        ranked["rank"] = diversify(ranked["utility"], route_overlaps(routes), max_overlap)
    return ranked
