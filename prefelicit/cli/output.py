"""What commands print: results on standard output, messages on standard error."""

from __future__ import annotations

import re
import shlex
import sys
from typing import TYPE_CHECKING

import click

from prefelicit.tables.errors import Part, Setting, join_parts

if TYPE_CHECKING:
    import pandas as pd

# Control characters other than a line break, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_DECIMALS = 8
# The flags that are not named as the Python argument is, by command.
_OTHER_NAMES: dict[tuple[str | None, str], str] = {
    ("train", "options"): "answers",
    ("evaluate", "options"): "answers",
    ("rate", "n"): "n_judges",
}


def plain(text: str) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(plain("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(*message: Part) -> None:
    """Print a message on standard error. It may hold users' text: no markup is read."""
    click.echo(plain(join_parts(message, as_flag)), err=True)


def print_table(table: pd.DataFrame, *, err: bool = False) -> None:
    """Print a result: an aligned table on a terminal, CSV at full precision in a pipe.

    Only the columns are printed, so call `reset_index()` first to show the index. With `err`
    the table is a message: it goes to standard error, and is always aligned.
    """
    from prefelicit.files import write_csv

    if err or sys.stdout.isatty():
        header, *rows = _aligned(table)
        click.echo("\n".join([click.style(header, bold=True), *rows]), err=err)
    else:
        write_csv(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _aligned(table: pd.DataFrame) -> list[str]:
    # rich only measures: its tables read markup, cut cells short and take minutes when long.
    from rich.cells import cell_len

    columns = []
    for name, column in table.items():
        cells = [plain(cell).replace("\n", r"\n") for cell in [str(name), *_shown(column)]]
        lengths = list(map(cell_len, cells))
        width, to_right = max(lengths), column.dtype.kind in "iuf"
        pads = [" " * (width - length) for length in lengths]
        pairs = zip(pads, cells, strict=True) if to_right else zip(cells, pads, strict=True)
        columns.append(["".join(pair) for pair in pairs])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _shown(column: pd.Series) -> list[str]:
    """Format a column, with one number of decimals for all its floats."""
    import numpy as np

    style = ""
    if column.dtype.kind == "f":
        values = column.to_numpy(float, na_value=np.nan)
        sizes = np.abs(values[np.isfinite(values) & (values != 0)])
        if (sizes == sizes.round()).all():
            style = "z.0f"
        else:
            # A typical value gets three digits, and values near 1 get three decimals.
            magnitude = int(np.floor(np.log10(np.median(sizes))))
            decimals = max(3 - max(magnitude, 0), 2 - magnitude, 1)
            style = f"z.{decimals}f" if decimals <= _MAX_DECIMALS else ".3g"
    gaps = column.isna().tolist()
    return ["" if gap else format(value, style) for value, gap in zip(column, gaps, strict=True)]


def as_flag(setting: Setting) -> str:
    """Spell a setting as it is typed in a shell.

    >>> as_flag(Setting("header_row")), as_flag(Setting("text", ["zip code"]))
    ('--header-row', "--text 'zip code'")
    """
    values = setting.value if isinstance(setting.value, list) else [setting.value]
    context = click.get_current_context(silent=True)
    command = (context.invoked_subcommand or context.info_name) if context else None
    flag = "--" + _OTHER_NAMES.get((command, setting.name), setting.name).replace("_", "-")
    return " ".join([flag, *(shlex.quote(str(value)) for value in values if value is not None)])
