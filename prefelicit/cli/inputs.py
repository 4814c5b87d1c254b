"""How every command reads its table and its model, and names the file's own rows in errors."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from prefelicit.cli.output import say
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.wording import first_few

if TYPE_CHECKING:
    import pandas as pd

Command = TypeVar("Command", bound=Callable[..., Any])

TABLE = click.Path(dir_okay=False, allow_dash=True)
"""The type of an argument that names a table; `-` is standard input."""

_SETTINGS = "prefelicit.reading"


def split_commas(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def list_option(
    flag: str, text: str, metavar: str = "COLUMN,...", callback: Any = split_commas
) -> Any:
    return click.option(flag, metavar=metavar, multiple=True, callback=callback, help=text)


def log_options(command: Command) -> Command:
    """Add the options that describe a log's layout. Each is a field of `LogColumns`."""
    columns = {
        "--query": "What groups the options offered together.",
        "--chosen": "One row per option: 1 or yes where chosen.",
        "--rank": "One row per option: its rank, where 1 is the best.",
        "--relevance": "One row per option: its grade, where more is better.",
        "--worst": "With --chosen: 1 or yes for the worst option.",
        "--outcome": "Several options in a row: which one won.",
        "--user": "Who chose, for personal tastes.",
        "--option": "The option's label, which is no feature.",
        "--available": "0 or no where an option was not offered.",
        "--weight": "How many queries each one counts as.",
    }
    options = [
        *(click.option(flag, metavar="COLUMN", help=text) for flag, text in columns.items()),
        list_option(
            "--alternatives",
            "Each outcome, and its option's name in the headers.",
            "CODE=NAME,...",
            _codes,
        ),
        click.option(
            "--suffixes", nargs=2, metavar="A B", help="Endings of twin columns, if not found."
        ),
        list_option("--answers", "Every outcome, from best for a to best for b.", "LABEL,..."),
        click.option(
            "--scale",
            metavar="NAME",
            help="Outcomes are signed (0 is a tie), binary (0: b won) or names (the winner's).",
        ),
        click.option("--max-pairs", type=int, help="Refuse a log that gives more pairs than this."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _codes(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    parts = [value.split("=") for value in split_commas(ctx, option, values)]
    codes = {part[0].strip(): part[-1].strip() for part in parts}
    if len(codes) < len(parts) or not all(len(part) <= 2 and all(part) for part in parts):
        raise click.BadParameter("give each option once, as in 1=TRAIN,2=CAR or train,car.")
    return codes


missing_option = list_option(
    "--missing", "What stands for no result, such as 99 or absent.", "CODE,..."
)


def reading_options(command: Command) -> Command:
    """Add the options that settle how a file is read. They reach `read_input` by themselves."""
    options: dict[str, dict[str, Any]] = {
        "--text": {
            "metavar": "COLUMN",
            "multiple": True,
            "help": "Read this column as labels, not numbers. May be repeated.",
        },
        "--header-row": {
            "type": click.IntRange(min=0),
            "metavar": "N",
            "help": "The row that holds the column names, if it is not found; 0 for none.",
        },
        "--sheet": {"metavar": "NAME", "help": "The sheet to read, if a workbook has several."},
        "--decimal": {
            "type": click.Choice([".", ","]),
            "help": "The decimal mark, if the file leaves it open (1,234).",
        },
    }
    for flag, settings in options.items():
        command = click.option(flag, expose_value=False, callback=_remember, **settings)(command)
    return command


def _remember(ctx: click.Context, option: click.Parameter, value: Any) -> None:
    if value or value == 0:
        ctx.meta.setdefault(_SETTINGS, {})[option.name] = value


def take_text_flags() -> tuple[str, ...]:
    """Return the names given to --text, for a command that finds those columns itself."""
    return click.get_current_context().meta.get(_SETTINGS, {}).pop("text", ())


def read_input(
    path: Any, *, text: Iterable[str | int | None] = (), **settings: Any
) -> pd.DataFrame:
    """Read a command's table with `read_table`. Its index, named "row", is the file's own rows.

    `text` lists the columns of ids, labels and outcome words, which stay as typed: by name in
    any letter case, or by position from 0. None and absent names are passed over. `settings`
    go to `read_table`, unless the flags of `reading_options` override them. Among them, `used`
    lists the numeric columns that the command needs, so that a fault in another is no error.
    """
    from prefelicit.files import find_column, read_table

    context = click.get_current_context(silent=True)
    flags = dict(context.meta.get(_SETTINGS, {})) if context else {}
    labels = flags.pop("text", ())
    source = click.open_file("-", "rb") if str(path) == "-" else path
    table = read_table(source, text=[*text, *labels], row_numbers=True, **settings | flags)
    for name in labels:
        find_column(table, name, Setting("text"))
    return table


@contextmanager
def naming_rows(table: pd.DataFrame | pd.Series) -> Iterator[None]:
    """Turn an error's "position 3" into the file's row, such as "row 5".

    Estimators count positions from 0 in what they were given, so `table` must hold those same
    rows, with the index that `read_input` gave them.
    """
    try:
        yield
    except InputError as error:
        raise error.located(table.index) from error


def load_model(path: str, trusted: tuple[str, ...]) -> Any:
    """Return the saved model or, from a saved search, its best one."""
    from prefelicit.files import load

    saved = load(path, trusted=trusted)
    return getattr(saved, "best_estimator_", saved)


def tell_of_new_levels(model: Any, options: pd.DataFrame) -> None:
    from prefelicit.tables.encoding import unseen_levels

    for name, new in unseen_levels(getattr(model, "categories_", {}), options).items():
        say(f"New levels of {name!r} count as its average ({len(new):,}): {first_few(new)}")
