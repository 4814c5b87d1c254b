"""`prefelicit rank`: order new options with a saved model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.inputs import (
    TABLE,
    load_model,
    naming_rows,
    read_input,
    reading_options,
    tell_of_new_levels,
)
from prefelicit.cli.output import print_table, say
from prefelicit.tables.errors import Setting
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd

_RESULTS = ("utility", "rank", "probability")


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False))
@click.argument("options", type=TABLE)
@click.option("--query", metavar="COLUMN", help="Rank within each value of this column.")
@click.option("--user", metavar="COLUMN", help="Who is asking, if not named as in training.")
@click.option("--available", metavar="COLUMN", help="0 or no where an option is not offered.")
@click.option("--explain", is_flag=True, help="Add each feature's part in a row's lead or lag.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    model_path: str,
    options: str,
    query: str | None,
    user: str | None,
    available: str | None,
    explain: bool,
    trust: tuple[str, ...],
) -> None:
    """Rank options with a saved model.

    OPTIONS has one row per option, with the features that the model was trained on. The same
    rows are printed with their `utility`, their `rank`, where 1 is the best, and their
    `probability` of being chosen.
    """
    from prefelicit.tables.headers import match_headers
    from prefelicit.tables.roles import find_roles, suggested_columns

    model = load_classifier(model_path, trust)
    if user and model.user is None:
        raise ValueError("This model was trained without --user, so it has no personal tastes.")
    names = [*model.features_, *model.context_]
    labels = [query, user or model.user, *model.categories_]
    table = read_input(options, text=labels, used=names, unused_as_text=True)

    roles = find_roles(table.columns, {"user": user})
    known = table.assign(**{model.user: table[roles["user"]]}) if user else table
    if not query and (unused := suggested_columns(table.columns, "query")):
        advice = Setting("query", unused[0])
        say("All rows are ranked together. To rank within each query, add ", advice, ".")
    with naming_rows(table):
        results = model.rank(known, query=query, available=available)[list(_RESULTS)]
        if explain:
            parts = model.explain(known, query=query, available=available)
            names_shown = ["against_row", *(f"{name}_part" for name in parts.columns[1:])]
            results = results.join(parts.set_axis(names_shown, axis=1))
    _tell_of_new_users(model, known)
    tell_of_new_levels(model, known)
    # Replace the results of an earlier ranking, but keep such columns if they are inputs.
    read = match_headers(table.columns, filter(None, [*names, *labels])).values()
    kept = {name: f"{name}_given" for name in results if name in read}
    rows = table.rename(columns=kept).drop(columns=list(results), errors="ignore")
    print_table(rows.join(results))


def load_classifier(path: str, trusted: tuple[str, ...]) -> Any:
    model = load_model(path, trusted)
    if not hasattr(model, "features_") or not hasattr(model, "rank"):
        raise ValueError(
            f"{path} holds a {type(model).__name__}, not a fitted PreferenceClassifier."
        )
    return model


def _tell_of_new_users(model: Any, options: pd.DataFrame) -> None:
    from prefelicit.tables.ids import read_ids

    if model.user is None:
        return
    if (users := model.reader_.users(options)) is None:
        say(f"There is no column {model.user!r}, so the ranking follows the population's tastes.")
    elif new := set(read_ids(users, model.users_)[1]).difference(model.users_):
        say(f"New users get the population's tastes ({len(new):,}): {first_few(sorted(new))}")
