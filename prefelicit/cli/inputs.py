"""How every command reads its table, and names the file's own rows in its errors.

::

    @click.command()
    @click.argument("data", type=TABLE)
    @click.option("--user")
    @reading_options
    def command(data: str, user: str) -> None:
        from prefelicit.files import find_column

        table = read_input(data, text=[user], used=["score"])
        user = find_column(table, user, "--user")
        with naming_rows(table):
            model.fit(table, ...)
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from prefelicit.tables.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Command = TypeVar("Command", bound=Callable[..., Any])

TABLE = click.Path(dir_okay=False, allow_dash=True)
"""The type of an argument that names a table; `-` is standard input."""

_SETTINGS = "prefelicit.reading"


def reading_options(command: Command) -> Command:
    """Add the options that settle how a file is read. They reach `read_input` by themselves."""
    options: dict[str, dict[str, Any]] = {
        "--text": {
            "metavar": "COLUMN",
            "multiple": True,
            "help": "Read this column as labels, not numbers. May be repeated.",
        },
        "--header-row": {
            "type": click.IntRange(min=1),
            "metavar": "N",
            "help": "The row that holds the column names, if it is not found.",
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
    if value:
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
        find_column(table, name, "--text")
    return table


@contextmanager
def naming_rows(table: pd.DataFrame | pd.Series) -> Iterator[None]:
    """Turn "position 3" in a ValueError into the file's row, such as "row 5".

    Estimators count positions from 0 in what they were given, so `table` must hold those same
    rows, with the index that `read_input` gave them. "positions 3 and 8" works too.
    """

    def rows(match: re.Match[str]) -> str:
        def row(number: re.Match[str]) -> str:
            return str(table.index[int(number[0].replace(",", ""))])

        try:
            return f"row{match[1]} " + re.sub(r"\d+(?:,\d{3})*", row, match[2])
        except IndexError:
            return match[0]

    try:
        yield
    except InputError as error:
        raise error.located(table.index) from error
    except ValueError as error:
        listed = r"\bposition(s?) (\d+(?:,\d{3})*(?:(?:, | and )\d+(?:,\d{3})*)*)"
        raise ValueError(re.sub(listed, rows, str(error))) from error
