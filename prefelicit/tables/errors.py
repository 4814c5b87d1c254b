"""Errors that carry their column, rows and remedy as data, so that each interface can word them."""

import json
from collections.abc import Callable, Hashable, Iterable, Sequence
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
    index_name: Hashable = None

    def __str__(self) -> str:
        return f"{self.index_name or 'row'} {self.label}"


@dataclass(frozen=True)
class Setting:
    """An argument that the user can set, with the value to give it if that is known.

    `in_python` is for a remedy that Python offers as a function, and not as an argument.

    >>> print(Setting("decimal", ","), Setting("sheet"))
    decimal="," sheet=
    """

    name: str
    value: Any = None
    in_python: str | None = None

    def __str__(self) -> str:
        if self.in_python:
            return self.in_python
        quoted = isinstance(self.value, str | list)
        value = json.dumps(self.value, ensure_ascii=False) if quoted else self.value
        return f"{self.name}={'' if value is None else value}"


Part = str | Position | Row | Setting
Tell = Callable[..., None]
"""Takes the parts of a message that is no error, such as a count of the rows left out."""


def join_parts(parts: Iterable[Part], spell: Callable[[Setting], str] = str) -> str:
    """Return a message, with each setting as `spell` writes it."""
    return "".join(spell(part) if isinstance(part, Setting) else str(part) for part in parts)


def listed(parts: Sequence[Part], last: str = "or") -> list[Part]:
    """Put commas between parts, and a word before the last.

    >>> join_parts(listed([Setting("a"), Setting("b"), Setting("outcome")], "and"))
    'a=, b= and outcome='
    """
    joints = ["", *[", "] * (len(parts) - 2), f" {last} "]
    return [piece for pair in zip(joints, parts, strict=False) for piece in pair]


class InputError(ValueError):
    """A fault in what the user gave. Its message is its parts, joined without spaces.

    >>> error = InputError("1,234 at ", Position(1), " is unclear. Pass ", Setting("decimal", ","))
    >>> print(error)
    1,234 at position 1 is unclear. Pass decimal=","
    >>> print(error.located([4, 5]).worded(lambda setting: f"--{setting.name} {setting.value}"))
    1,234 at row 5 is unclear. Pass --decimal ,
    """

    def __init__(self, *parts: Part, column: Hashable = None) -> None:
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
        return join_parts(self.args, spell)

    def located(self, labels: Sequence[Hashable]) -> Self:
        """Return this error with each position replaced by that row's label."""
        return self._with_parts(
            *(Row(labels[p.number]) if isinstance(p, Position) else p for p in self.args)
        )

    def prefixed(self, text: str) -> Self:
        """Return this error with `text`, such as a file's name, before its message."""
        return self._with_parts(text, *self.args)

    def _with_parts(self, *parts: Part) -> Self:
        error = copy(self)
        error.args = parts
        return error


class MissingColumnError(InputError):
    """The table lacks `column`."""
