"""Adding to a router's routes what only the caller knows: who travels, and in what context."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from prefelicit.preference import PreferenceClassifier
from prefelicit.tables.errors import InputError
from prefelicit.tables.headers import match_headers


def for_traveller(
    options: pd.DataFrame, model: PreferenceClassifier, user: Any, context: Mapping[str, Any] | None
) -> pd.DataFrame:
    """Return the options with the model's columns of user and context, a gap where not given."""
    given = dict(context or {})
    keys = match_headers(list(given), model.context_)
    if unknown := [key for key in given if key not in keys.values()]:
        known = f"It has {', '.join(model.context_)}." if model.context_ else "It has none."
        raise InputError(f"The model has no context {unknown[0]!r}. {known}", column=unknown[0])
    headers = match_headers(options.columns, model.context_)
    columns = {name: None for name in model.context_ if name not in headers}
    columns |= {headers.get(name, name): given[key] for name, key in keys.items()}
    if user is not None and model.user is not None:
        columns[model.user] = user
    return options.assign(**columns)
