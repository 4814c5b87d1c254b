"""`prefelicit rank`: order new options with a saved model."""

from __future__ import annotations

import json
import warnings
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.inputs import (
    TABLE,
    list_option,
    load_model,
    naming_rows,
    read_input,
    reading_options,
    tell_of_new_levels,
)
from prefelicit.cli.output import print_table, say
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.routes.legs import Route
    from prefelicit.tables.wide_options import WideOptions

_RESULTS = ("utility", "rank", "probability")
_JSON_HEAD = 1_024


def _named_values(
    ctx: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str | None]:
    parts = [value.partition("=") for value in values]
    if not all(name.strip() and sign for name, sign, _ in parts):
        raise click.BadParameter("give a name and its value, as in weather=rain.")
    return {name.strip(): value.strip() or None for name, _, value in parts}


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False))
@click.argument("options", type=TABLE)
@click.option("--query", metavar="COLUMN", help="Rank within each value of this column.")
@click.option(
    "--user",
    metavar="COLUMN|ID",
    help="Who is asking: a column not named as in training, or an id for a router's answer.",
)
@click.option(
    "--context",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_named_values,
    help="The context of every option, such as weather=rain. May be repeated.",
)
@click.option(
    "--max-overlap",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Put last the routes that share more than this, such as 0.8, with a better one.",
)
@click.option("--available", metavar="COLUMN", help="0 or no where an option is not offered.")
@list_option("--alternatives", "Several options in a row: their names, if not found.", "NAME,...")
@click.option(
    "--strict", is_flag=True, help="Refuse gaps that training never had, and far-off values."
)
@click.option("--explain", is_flag=True, help="Add each feature's part in a row's lead or lag.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    model_path: str,
    options: str,
    query: str | None,
    user: str | None,
    context: dict[str, str | None],
    max_overlap: float | None,
    available: str | None,
    alternatives: list[str],
    strict: bool,
    explain: bool,
    trust: tuple[str, ...],
) -> None:
    """Rank options with a saved model.

    OPTIONS has one row per option, with the features that the model was trained on. The same
    rows are printed with their `utility`, their `rank`, where 1 is the best, and their
    `probability` of being chosen. A row that holds several options, as time_car and time_bus
    do, is a query of its own, and each of its options is printed as a row.

    OPTIONS may also be the JSON answer of OpenTripPlanner, MOTIS, Valhalla or OSRM.
    """
    import pandas as pd

    from prefelicit.routes import diversify, route_overlaps, route_table
    from prefelicit.routes.traveller import for_traveller
    from prefelicit.tables.headers import match_headers
    from prefelicit.tables.roles import find_roles, suggested_columns

    model = load_classifier(model_path, trust)
    if user and model.user is None:
        raise ValueError("This model was trained without --user, so it has no personal tastes.")
    reading = {
        "text": [*filter(None, [query, user or model.user]), *model.categories_],
        "used": [*model.features_, *model.context_],
    }
    piped = _read_pipe(options)
    if (routes := _read_router_answer(options, piped, model.features_)) is not None:
        table, wide = for_traveller(route_table(routes), model, user, context), None
        table.index, user = pd.RangeIndex(1, len(table) + 1, name="route"), None
        if not routes:
            say("The router found no route.")
            print_table(table.assign(**dict.fromkeys(_RESULTS)))
            return
    elif max_overlap is not None:
        raise InputError(
            Setting("max_overlap"), f" needs a router's answer, but {options} is a table."
        )
    else:
        table, wide = _read_options(options, piped, model, reading, alternatives)
        table = for_traveller(table, model, None, context) if context else table
    labels = table.index
    if wide:
        table, label = wide.one_a_row(table, model.features_, available, say)
        query, available, labels = "query", None, pd.Index(table[label])
    elif not query and (unused := suggested_columns(table.columns, "query")):
        advice = Setting("query", unused[0])
        say("All rows are ranked together. To rank within each query, add ", advice, ".")

    roles = find_roles(table.columns, {"user": user})
    known = table.assign(**{model.user: table[roles["user"]]}) if user else table
    settings = {"query": query, "available": available}
    with naming_rows(table):
        ranked = model.rank(known, **settings, guesses="refuse" if strict else "warn")
    results = ranked[list(_RESULTS)].reset_index(drop=True)
    if query and not wide:
        _tell_of_lone_options(table, query)
    if routes and max_overlap is not None:
        results["rank"] = diversify(results["utility"], route_overlaps(routes), max_overlap)
    if explain:
        against = "against" if wide else "against_route" if routes else "against_row"
        results = results.join(_parts(model, known.set_axis(labels), against, settings))
    if routes and model.user is not None and model.user not in known:
        say(
            "The ranking follows the population's tastes. For a person's, add ",
            Setting("user", "ID"),
            ".",
        )
    else:
        _tell_of_new_users(model, known)
    tell_of_new_levels(model, known)
    # Replace the results of an earlier ranking, but keep such columns if they are inputs.
    read = match_headers(table.columns, [*reading["used"], *reading["text"]]).values()
    kept = {name: f"{name}_given" for name in results if name in read}
    rows = table.rename(columns=kept).drop(columns=list(results), errors="ignore")
    print_table(rows.reset_index(drop=True).join(results))


def _read_pipe(path: str) -> bytes | None:
    """Return the contents of an input that can be read only once."""
    if path == "-" or Path(path).is_fifo():
        with click.open_file(path, "rb") as pipe:
            return pipe.read()
    return None


def _read_router_answer(path: str, piped: bytes | None, features: list[str]) -> list[Route] | None:
    """Return the routes, or None if the input is a table."""
    from prefelicit.routes.reading import is_router_answer, parse_routes
    from prefelicit.tables.headers import match_headers

    with Path(path).open("rb") if piped is None else BytesIO(piped) as file:
        head = file.read(_JSON_HEAD)
        if not head.decode(json.detect_encoding(head), "ignore").lstrip().startswith("{"):
            return None
        try:
            answer = json.loads(head + file.read())
        except ValueError:
            return None  # JSON Lines, or else the table's reader says where the fault is
    # A table's records may be wrapped under any key, such as "itineraries".
    records = [value[0] for value in answer.values() if isinstance(value, list) and value]
    is_table = any(
        isinstance(each, dict)
        and "legs" not in each
        and len(match_headers(each, features)) == len(features)
        for each in records
    )
    return parse_routes(answer) if is_router_answer(answer) and not is_table else None


def _read_options(
    path: str, piped: bytes | None, model: Any, reading: dict[str, Any], alternatives: list[str]
) -> tuple[pd.DataFrame, WideOptions | None]:
    """Return the table, and its layout if each row holds several options."""
    from prefelicit.tables.wide_options import WideOptions

    def read(settings: dict[str, Any]) -> pd.DataFrame:
        source = path if piped is None else BytesIO(piped)
        return read_input(source, **settings, unused_as_text=True)

    table = read(reading)
    # As for `train`, an option may be given as CODE=NAME.
    listed = [each.rpartition("=")[2].strip() for each in alternatives]
    headers = list(table.columns)
    others = [name for name in (*reading["used"], *reading["text"]) if name not in model.features_]
    if wide := WideOptions.find(headers, model.features_, others, model.categories_, listed):
        table = read(wide.reading(headers, reading))
    return table, wide


def _parts(model: Any, options: pd.DataFrame, against: str, settings: Any) -> pd.DataFrame:
    from prefelicit.preference.guesses import GuessWarning

    with warnings.catch_warnings(action="ignore", category=GuessWarning):  # rank has told of them
        parts = model.explain(options, **settings)
    names = [against, *(f"{name}_part" for name in parts.columns[1:])]
    return parts.set_axis(names, axis=1).reset_index(drop=True)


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


def _tell_of_lone_options(options: pd.DataFrame, query: str) -> None:
    from prefelicit.tables.headers import find_column

    ids = options[find_column(options, query, Setting("query"))]
    if len(lone := ids[~ids.duplicated(keep=False)]):
        say(f"Queries with only one option, which is sure ({len(lone):,}): {first_few(lone)}")
