"""Talking with a person: single key presses, and two options side by side."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.output import plain

if TYPE_CHECKING:
    import pandas as pd

_SPECIAL_KEYS = {"\x1b[D": "a", "\x1bOD": "a", "\x1b[C": "b", "\x1bOC": "b", "\x04": ""}


@contextmanager
def key_presses() -> Iterator[Callable[[], str]]:
    """Yield a function that waits for a key, in lower case. It returns "" when input ends.

    The left and right arrows count as a and b. Without a terminal, each line is one key.
    """
    if not sys.stdin.isatty():
        lines = (line.strip().lower() for line in sys.stdin)
        yield lambda: next(filter(None, lines), "")
    elif sys.platform == "win32":
        yield lambda: click.getchar().lower()
    else:
        import termios
        import tty

        # click.getchar would drop a key that was pressed before it began to wait.
        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            yield _next_key
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def side_by_side(a: pd.Series, b: pd.Series) -> None:
    """Show two rows as columns, on standard error. Long text wraps, and is never read as markup."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, padding=(0, 2))
    for header in ("", "a", "b"):
        table.add_column(header, overflow="fold")
    for (name, left), right in zip(a.items(), b, strict=True):
        cells = _cell(left), _cell(right)
        style = "dim" if cells[0] == cells[1] else ""
        table.add_row(*(Text(plain(text)) for text in (str(name), *cells)), style=style)
    Console(stderr=True).print(table)


def _cell(value: Any) -> str:
    import pandas as pd

    if pd.isna(value):
        return "?"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _next_key() -> str:
    key = ""
    while key in ("", "\r", "\n", " "):
        if not (key := _next_character()):
            return ""
    if key == "\x1b":
        # The letter that ends an escape sequence, such as the up arrow's A, is no answer.
        key += _next_character()
        while key[1:2] in ("[", "O") and (len(key) == 2 or key[-1] < "@"):
            key += _next_character() or "@"
    return _SPECIAL_KEYS.get(key, key.lower())


def _next_character() -> str:
    return os.read(sys.stdin.fileno(), 1).decode("latin-1")
