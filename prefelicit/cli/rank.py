"""`prefelicit rank`: order new options with a saved model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.inputs import TABLE, naming_rows, read_input, reading_options
from prefelicit.cli.model_input import load_model, naming_context, tell_of_new_levels
from prefelicit.cli.output import print_table, say
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd

_RESULTS = ("utility", "rank")


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False))
@click.argument("options", type=TABLE)
@click.option("--query", metavar="COLUMN", help="Rank within each value of this column.")
@click.option("--user", metavar="COLUMN", help="Who is asking, if not named as in training.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    model_path: str, options: str, query: str | None, user: str | None, trust: tuple[str, ...]
) -> None:
    """Rank options with a saved model.

    OPTIONS has one row per option, with the features that the model was trained on. The same
    rows are printed with their `utility` and `rank`, where 1 is the best.
    """
    from prefelicit.files import find_column, match_columns

    model = load_model(model_path, trust)
    if not hasattr(model, "features_") or not hasattr(model, "rank"):
        raise ValueError(
            f"{model_path} holds a {type(model).__name__}, not a fitted PreferenceClassifier."
        )
    if user and model.user is None:
        raise ValueError("This model was trained without --user, so it has no personal tastes.")
    names = [*model.features_, *model.context_]
    labels = [query, user or model.user, *model.categories_]
    table = read_input(options, text=labels, used=names, unused_as_text=True)

    # Not every model uses its context, so it is left to the model to ask for that.
    optional = [*model.context_, *([model.user] if model.user else [])]
    matched = zip(match_columns(table, optional).columns, table.columns, strict=True)
    headers = {name: find_column(table, name, "a feature of the model") for name in model.features_}
    headers |= {name: header for name, header in matched if name in optional}
    if user:
        headers[model.user] = find_column(table, user, "--user")
    if query:
        query = find_column(table, query, "--query")
        headers.setdefault(query, query)
    elif "query" in match_columns(table, ["query"]):
        say("All rows are ranked together. To rank within each query, add --query query.")
    known = table[list(headers.values())].set_axis(list(headers), axis=1)
    if query and known[query].hasnans:
        row = known[query].isna().idxmax()
        raise ValueError(f"The column {query!r} is blank in row {row}. Each option needs a query.")

    with naming_rows(table), naming_context(model, known):
        ranked = model.rank(known, query=query)
    _tell_of_new_users(model, known)
    tell_of_new_levels(model, known)
    # Results of an earlier ranking give way, unless the model reads those columns.
    kept = {name: f"{name}_given" for name in _RESULTS if name in headers.values()}
    rows = table.rename(columns=kept).drop(columns=list(_RESULTS), errors="ignore")
    print_table(rows.loc[ranked.index].join(ranked[list(_RESULTS)]))


def _tell_of_new_users(model: Any, options: pd.DataFrame) -> None:
    if model.user is None:
        return
    if model.user not in options:
        say(f"There is no column {model.user!r}, so the ranking follows the population's tastes.")
    elif new := set(options[model.user].dropna().unique()).difference(model.users_):
        say(f"New users get the population's tastes ({len(new):,}): {first_few(sorted(new))}")
