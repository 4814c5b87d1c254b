"""Errors that carry their column, rows and remedy as data, so that each interface can word them."""

import json
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Position:
    """A row, counted from 0 in whatever the function was given."""

    number: int

    def __str__(self) -> str:
        return f"position {self.number}"


@dataclass(frozen=True)
class Row:
    """A row, by its number in a file or its label in an index."""

    label: Hashable

    def __str__(self) -> str:
        return f"row {self.label}"


@dataclass(frozen=True)
class Setting:
    """An argument that the user can set, with the value to give it if that is known.

    >>> print(Setting("decimal", ","), Setting("sheet"))
    decimal="," sheet=
    """

    name: str
    value: Any = None

    def __str__(self) -> str:
        quoted = isinstance(self.value, str | list)
        value = json.dumps(self.value, ensure_ascii=False) if quoted else self.value
        return f"{self.name}={'' if value is None else value}"


class InputError(ValueError):
    """A fault in what the user gave. Its message is its parts, joined without spaces.

    >>> error = InputError("1,234 at ", Position(1), " is unclear. Pass ", Setting("decimal", ","))
    >>> print(error)
    1,234 at position 1 is unclear. Pass decimal=","
    >>> print(error.located([4, 5]).worded(lambda setting: f"--{setting.name} {setting.value}"))
    1,234 at row 5 is unclear. Pass --decimal ,
    """

    def __init__(self, *parts: str | Position | Row | Setting, column: Hashable = None) -> None:
        super().__init__(*parts)
        self.column = column

    @property
    def rows(self) -> list[Position | Row]:
        return [part for part in self.args if isinstance(part, Position | Row)]

    @property
    def remedy(self) -> list[Setting]:
        return [part for part in self.args if isinstance(part, Setting)]

    def __str__(self) -> str:
        return self.worded(str)

    def worded(self, spell: Callable[[Setting], str]) -> str:
        """Return the message, with each setting as `spell` writes it."""
        return "".join(
            spell(part) if isinstance(part, Setting) else str(part) for part in self.args
        )

    def located(self, labels: Sequence[Hashable]) -> Self:
        """Return this error with each position replaced by that row's label."""
        return self._with_parts(
            *(Row(labels[p.number]) if isinstance(p, Position) else p for p in self.args)
        )

    def prefixed(self, text: str) -> Self:
        """Return this error with `text`, such as a file's name, before its message."""
        return self._with_parts(text, *self.args)

    def _with_parts(self, *parts: str | Position | Row | Setting) -> Self:
        error = copy(self)
        error.args = parts
        return error


class MissingColumnError(InputError):
    """The table lacks `column`."""
