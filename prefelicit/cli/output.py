"""What commands print: results on standard output, messages on standard error."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

# Control characters other than a line break, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(plain("red\x1b[31m"))
    red\x1b[31m
    """
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Print a message on standard error. It may hold users' text: no markup is read."""
    click.echo(plain(message), err=True)


def print_table(table: pd.DataFrame, *, err: bool = False) -> None:
    """Print a result: an aligned table on a terminal, CSV at full precision in a pipe.

    Only the columns are printed, so call `reset_index()` first to show the index. With `err`
    the table is a message: it goes to standard error, and is always aligned.
    """
    from prefelicit.files import write_csv

    if err or sys.stdout.isatty():
        click.echo(plain(table.to_string(index=False)), err=err)
    else:
        write_csv(table, sys.stdout.buffer)
        sys.stdout.buffer.flush()
