"""Answer files: one row for each question that `prefelicit ask` put, which `train` reads."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit.files.atomic import atomic_write
from prefelicit.files.tables import read_table
from prefelicit.files.writing import append_row
from prefelicit.tables.errors import InputError, Row, Setting
from prefelicit.tables.ids import id_text
from prefelicit.tables.outcomes import ANSWER_WORDS

Answer = tuple[str, str, int | None]

_GRADES = {word: grade for grade, word in ANSWER_WORDS.items()}
_SIDES = ("_a", "_b")
_ANOTHER_FILE = "another file with ", Setting("out"), "."


class AnswerFile:
    """One person's rows in an answer file, about `options`: features indexed by text labels."""

    def __init__(self, path: str | os.PathLike[str], options: pd.DataFrame, user: str | None):
        self.path, self.options, self.user = Path(path), options, user
        twins = [name + side for name in ["option", *options.columns] for side in _SIDES]
        self.header = ["user"] * (user is not None) + ["outcome", *twins]

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Lock the file, because an undo in a second `ask` could remove a row of this one."""
        from filelock import FileLock, Timeout

        target = self.path.resolve()
        try:
            lock = FileLock(target.with_name(f".{target.name}.asking"), blocking=False).acquire()
        except Timeout:
            raise InputError(
                f"Another `prefelicit ask` is writing to {self.path}. Name ", *_ANOTHER_FILE
            ) from None
        with lock:
            yield

    def read(self) -> list[Answer]:
        """Return the answers so far. Raise a ValueError if they are about other options."""
        rows = self._own_rows()
        for side in _SIDES:
            self._check_options(rows, side)
        return self._answers(rows)

    def read_others(self) -> list[tuple[str, Answer]]:
        """Return who else answered, and what, about the options that are still on offer."""
        if self.user is None:
            return []
        rows = self._rows()
        on_offer = rows[["option_a", "option_b"]].isin(list(self.options.index)).all(axis=1)
        rows = rows[on_offer & (rows["user"] != self.user) & (rows["option_a"] != rows["option_b"])]
        return list(zip(rows["user"], self._answers(rows), strict=True))

    def add(self, a: str, b: str, grade: int | None) -> None:
        """Append an answer, or a skip, and return once it is on the disk."""
        cells: list[Any] = [self.user] * (self.user is not None)
        cells += [None if grade is None else ANSWER_WORDS[grade], a, b]
        cells += [column[label] for _, column in self.options.items() for label in (a, b)]
        append_row(self.path, dict(zip(self.header, cells, strict=True)))

    def remove_last(self) -> None:
        """Remove this person's last row. Every other byte stays."""
        number = self._own_rows().index[-1]
        lines = list(io.StringIO(self.path.read_bytes().decode(), newline=""))
        records = csv.reader(lines)
        ends = [0, *(records.line_num for _ in records)]  # a quoted cell may span lines
        del lines[ends[number - 1] : ends[number]]
        with atomic_write(self.path) as file:
            file.write("".join(lines).encode())

    def _answers(self, rows: pd.DataFrame) -> list[Answer]:
        answers = []
        for number, word, a, b in rows[["outcome", "option_a", "option_b"]].itertuples():
            if pd.notna(word) and word.casefold() not in _GRADES:
                raise InputError(
                    f"{self.path}: the outcome in ",
                    Row(number),
                    f" is {word!r}, and must be blank or one of: {', '.join(_GRADES)}.",
                    column="outcome",
                )
            answers.append((a, b, _GRADES[word.casefold()] if pd.notna(word) else None))
        return answers

    def _own_rows(self) -> pd.DataFrame:
        rows = self._rows()
        return rows if self.user is None else rows[rows["user"] == self.user]

    def _rows(self) -> pd.DataFrame:
        content = self.path.read_bytes() if self.path.exists() else b""
        if not content.strip():
            return pd.DataFrame(columns=self.header)
        first, *rest = csv.reader(io.StringIO(content.decode("utf-8-sig", "replace"), newline=""))
        if [name.lstrip("'") for name in first] != [name.lstrip("'") for name in self.header]:
            named = first[:1] == ["user"] and self.user is None
            advice = (
                ("Say who answers with ", Setting("user"), ", or name ") if named else ("Name ",)
            )
            raise InputError(
                f"{self.path} has the columns {', '.join(first[:12])}, but these options need "
                f"{', '.join(self.header[:12])}, separated by commas. ",
                *advice,
                *_ANOTHER_FILE,
            )
        if not any(rest):
            return pd.DataFrame(columns=self.header)
        texts = [name for name, column in self.options.items() if column.dtype.kind == "O"]
        labels = ["user", "outcome", *(n + side for n in ["option", *texts] for side in _SIDES)]
        return read_table(self.path, text=labels, decimal=".", header_row=1, row_numbers=True)

    def _check_options(self, rows: pd.DataFrame, side: str) -> None:
        advice = "Use the options that it was made with, or name ", *_ANOTHER_FILE
        for number, label in rows["option" + side].items():
            if label not in self.options.index:
                raise InputError(
                    f"{self.path}: ",
                    Row(number),
                    f" is about {label!r}, which is not among the options. ",
                    *advice,
                    column="option" + side,
                )
            for name, column in self.options.items():
                then, now = rows.at[number, name + side], column[label]
                if not _same(then, now):
                    raise InputError(
                        f"{self.path}: in ",
                        Row(number),
                        f" the {name} of {label!r} is {id_text(then)}, but the options now have "
                        f"{id_text(now)}. ",
                        *advice,
                        column=name + side,
                    )


def _same(then: Any, now: Any) -> bool:
    if pd.isna(then) or pd.isna(now):
        return pd.isna(then) and pd.isna(now)
    if isinstance(then, str) or isinstance(now, str):
        return id_text(then) == id_text(now)
    # A spreadsheet keeps fewer digits than we write.
    return abs(float(then) - float(now)) <= 1e-8 * abs(float(now))
