"""Deciding what each column holds: numbers, yes and no, or text."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from prefelicit.files.cells import Cells, first_true, recode
from prefelicit.files.numbers import EXACT_DIGITS, GAP_WORDS, MARKS, Numerals, cast_numbers, matches
from prefelicit.files.records import as_text
from prefelicit.tables.errors import InputError, Setting
from prefelicit.tables.ids import warn_of_near_twins
from prefelicit.tables.vocabulary import is_label_header

_YES = pa.array(["true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero"])
_NO = pa.array(["false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso"])
_ROWS_COMPARED, _LABELS_COMPARED = 100_000, 2_000  # typing errors arise in small tables
_WHOLE, _EXPONENT = r"^-?(0|[1-9]\d*)(\.0)?$", r"^\d(\.\d+)?[eE]\+0\d$"
_PADDED = r"^0(\d+|[xX]\w+)$"


@dataclass
class _Unparsed:
    """A column of numbers that cannot be parsed until the file's decimal mark is known."""

    column: pa.ChunkedArray
    texts: pa.Array  # its distinct cells, without the words for a gap
    numerals: Numerals

    def first(self, mask: pa.Array) -> int | None:
        return first_true(pc.is_in(self.column, self.texts.filter(mask)))


def type_columns(
    cells: Cells, text: Collection[str], used: Collection[str], decimal: str | None
) -> dict[str, pa.ChunkedArray]:
    """Give each column its type. A doubtful one raises an error if in `used`, or stays text."""
    free = [name for name in cells.columns if name not in text]
    expects_points = decimal == "." or (decimal is None and cells.delimiter != ";")

    def read_all(names: list[str], points: bool) -> dict[str, pa.ChunkedArray | _Unparsed]:
        return {name: _read(name, cells.columns[name], points) for name in names}

    found = read_all(free, expects_points)
    if decimal is None and expects_points and "," in _evidence(found.values())[0]:
        expects_points = False
        floats = [
            name
            for name, column in found.items()
            if not isinstance(column, _Unparsed) and column.type == pa.float64()
        ]
        found |= read_all(floats, points=False)
    shown, grouped = _evidence(found.values())
    shown |= {"."} if expects_points else set()

    typed = {}
    for name, column in cells.columns.items():
        typed[name] = read = found[name] if name in found else _tidy_numbered(_as_labels(column))
        if isinstance(read, _Unparsed):
            try:
                known = "." if name in cells.pointed else decimal
                mark = known or _decimal_mark(cells, name, read, shown, grouped)
                typed[name] = _numbers(cells, name, read, mark)
            except InputError:
                if name in used:
                    raise
                typed[name] = column
        elif name in used and name in free and read.type == pa.string():
            _warn_of_near_twins(name, read)
    return _without_point_zero(typed, text)


def _read(name: str, column: pa.ChunkedArray, points: bool) -> pa.ChunkedArray | _Unparsed:
    """Type a column as far as its own cells allow. With `points`, 1.234 is not in doubt."""
    if column.type != pa.string():
        return _as_labels(column) if _loses_digits(column) else column
    if holds_labels := is_label_header(name):
        column = _tidy_numbered(column)
    plain = cast_numbers(column)
    if plain is not None and not _has_padded_number(column):
        whole = plain.type == pa.int64()
        if _loses_digits(plain) or (not whole and _long_ids(column)):
            return column
        if whole or (points and not holds_labels):
            return plain
    if holds_labels:
        is_float_id = plain is not None and pc.all(matches(column, r"^\d+\.0$")).as_py()
        return cast_numbers(_drop_point_zero(column)) if is_float_id else column
    counted = pc.value_counts(column.drop_null())
    texts, counts = counted.field("values"), counted.field("counts")
    words = pc.ascii_lower(texts)
    known = pc.invert(pc.is_in(words, GAP_WORDS))
    texts, counts, words = texts.filter(known), counts.filter(known), words.filter(known)
    if _padded_ids(texts) or _long_ids(texts):
        return column
    yes = pc.is_in(words, _YES)
    if pc.all(pc.or_(yes, pc.is_in(words, _NO))).as_py() and cast_numbers(texts) is None:
        return recode(column, texts, yes)
    numerals = Numerals(texts)
    quantities = numerals.quantities()
    n_cells, n_distinct = (
        pc.sum(counts.filter(quantities), min_count=0).as_py(),
        quantities.true_count,
    )
    mostly_numbers = 2 * n_cells >= pc.sum(counts, min_count=0).as_py()
    if mostly_numbers or n_distinct >= 3 * (len(texts) - n_distinct):
        return _Unparsed(column, texts, numerals)
    return column


def _tidy_numbered(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undo what R does to ids that are whole numbers: NA for a gap, and 1e+05 for 100000."""
    for part in (ids[:100], ids):  # most columns of words show themselves at once
        distinct = pc.unique(part).drop_null()
        odd = distinct.filter(pc.invert(matches(distinct, _WHOLE)))
        is_gap = pc.is_in(pc.ascii_lower(odd), GAP_WORDS)
        if pc.or_(is_gap, matches(odd, _EXPONENT)).false_count:
            return ids
    if not len(odd) or len(distinct) - is_gap.true_count < 2:
        return ids
    spelled = {
        text: None if gap else as_text(float(text))
        for text, gap in zip(odd.to_pylist(), is_gap.to_pylist(), strict=True)
    }
    tidied = [spelled.get(text, text) for text in distinct.to_pylist()]
    return recode(ids, distinct, pa.array(tidied, pa.string()))


def _has_padded_number(numbers: pa.ChunkedArray) -> bool:
    """Whether a cell is like 007. A pattern is slow, so most cells are ruled out by their start."""
    may_be = pc.and_not(pc.starts_with(numbers, "0"), pc.starts_with(numbers, "0."))
    return bool(pc.any(matches(pc.unique(numbers.filter(may_be)), _PADDED)).as_py())


def _padded_ids(texts: pa.Array) -> bool:
    """Whether cells such as 007 are common enough, or all the rest as long, to mark ids."""
    n_padded = matches(texts, _PADDED).true_count
    same_length = len(pc.unique(pc.binary_length(texts))) == 1
    return bool(n_padded) and (10 * n_padded >= len(texts) or same_length)


def _long_ids(texts: pa.Array) -> bool:
    """Whether the cells are digits alone, and too many for a float."""
    longest = pc.max(pc.binary_length(texts)).as_py() or 0
    return longest > EXACT_DIGITS and pc.all(pc.ascii_is_decimal(texts)).as_py()


def _loses_digits(column: pa.ChunkedArray) -> bool:
    """Whether gaps would turn these whole numbers into floats that cannot hold them."""
    if column.type != pa.int64() or not column.null_count:
        return False
    return (pc.max(pc.abs(column)).as_py() or 0) >= 10**EXACT_DIGITS


def _evidence(columns: Collection[pa.ChunkedArray | _Unparsed]) -> tuple[set[str], set[str]]:
    """Return the marks that the file shows as decimal marks, and as marks between thousands."""
    numerals = [column.numerals for column in columns if isinstance(column, _Unparsed)]
    shown = {mark for each in numerals for mark in each.shown()}
    return shown, {mark for each in numerals for mark in each.grouped()}


def _decimal_mark(
    cells: Cells, name: str, read: _Unparsed, shown: set[str], grouped: set[str]
) -> str:
    """Return the column's decimal mark, if the file proves what the mark in 1,234 is for."""
    numerals = read.numerals
    own = numerals.shown()
    if len(own) == 2:
        own = {max(MARKS, key=lambda mark: numerals.only(mark).true_count)}
    marks = own or shown
    for mark, other in (MARKS, MARKS[::-1]):
        doubtful = numerals.doubtful(mark)
        if not doubtful.true_count or marks == {mark} or (marks == {other} and mark in grouped):
            continue
        position = read.first(doubtful)
        assert position is not None
        raise cells.fault(
            name,
            position,
            f"is ambiguous: {mark!r} may be a decimal mark or stand between thousands. Say which "
            "is the decimal mark (",
            Setting("decimal", mark),
            " or ",
            Setting("decimal", other),
            ").",
        )
    return "," if marks == {","} else "."


def _numbers(cells: Cells, name: str, read: _Unparsed, mark: str) -> pa.ChunkedArray:
    readable = pc.and_not(read.numerals.readable[mark], matches(read.texts, _PADDED))
    if readable.false_count:
        position = read.first(pc.invert(readable))
        assert position is not None
        value = read.column[position].as_py()
        if re.match(_PADDED, value):
            fault = "starts with a zero, as an id would. Remove the zero"
        elif read.numerals.numeric[read.texts.index(value).as_py()].as_py():
            fault = f"is not a number with the decimal mark {mark!r}. Use one mark in a column"
        else:
            fault = "is not a plain number. Write the number alone, or leave the cell empty"
        advice = "; if the column holds labels, say so (", Setting("text", [name]), ")."
        # A word in the first row alone may be the true header, below a title.
        header = Setting("header_row", int(cells.rows[0]))
        is_header = position == 0 and readable.false_count == 1 and value[:1].isalpha()
        last = (" If that row is the header, pass ", header, ".") if is_header else ()
        raise cells.fault(name, position, fault, *advice, *last)
    return recode(read.column, read.texts, read.numerals.values(mark))


def _as_labels(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type in (pa.string(), pa.int64()):
        return column.cast(pa.string())
    distinct = pc.unique(column)
    return recode(column, distinct, pa.array(map(as_text, distinct.to_pylist()), pa.string()))


def _drop_point_zero(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_slice_codeunits(column, 0, -2)


def _without_point_zero(
    typed: dict[str, pa.ChunkedArray], text: Collection[str]
) -> dict[str, pa.ChunkedArray]:
    """Spell ids that went through a float column (7.0, 12.0) as they were before it (7, 12).

    They may be versions, and stay, if a header ends in .0 or a column mixes 1.0 with 2.5.
    """
    pointed = [name for name in text if pc.any(pc.ends_with(typed[name], ".0")).as_py()]
    if any(name.endswith(".0") for name in typed) or not all(
        pc.all(matches(typed[name], r"^-?(0|[1-9]\d*)\.0$")).as_py() for name in pointed
    ):
        return typed
    return typed | {name: _drop_point_zero(typed[name]) for name in pointed}


def _warn_of_near_twins(name: str, column: pa.ChunkedArray) -> None:
    if not is_label_header(name):
        labels = pc.unique(column[:_ROWS_COMPARED]).drop_null()[:_LABELS_COMPARED]
        warn_of_near_twins(labels.to_pylist(), f"Column {name!r}")
