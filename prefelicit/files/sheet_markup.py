"""What a worksheet's XML (ECMA-376, part 1, section 18) says and calamine does not report."""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from prefelicit.files.numbers import EXACT_DIGITS

Place = tuple[int, int]  # row and column, from 0


class SheetMarkup:
    """The cells of one sheet whose stored numbers would mislead.

    Attributes
    ----------
    uncalculated : list of places
        Formulas that have no value, or only a placeholder.
    ids : dict from place to text
        Whole numbers that are shown with leading zeros, or are too long for a float.
    """

    def __init__(self, data: bytes, sheet: str) -> None:
        self.uncalculated: list[Place] = []
        self.ids: dict[Place, str] = {}
        results: dict[int, dict[Place, str]] = defaultdict(dict)  # of formulas, by column
        with ZipFile(io.BytesIO(data)) as archive:
            book = fromstring(archive.read("xl/workbook.xml"))
            widths = _padded_widths(archive)
            for place, cell in _cells(archive.open(_sheet_path(archive, book, sheet))):
                stored, kind = cell.findtext("{*}v", ""), cell.get("t", "n")
                if cell.find("{*}f") is not None:
                    results[place[1]][place] = stored
                    if not stored and kind not in ("str", "inlineStr"):
                        self.uncalculated.append(place)
                if kind == "n" and stored.isdecimal():
                    width = widths.get(cell.get("s", "0"), 0)
                    if width or len(stored) > EXACT_DIGITS:
                        self.ids[place] = stored.zfill(width)
        # A program that cannot calculate stores 0, and asks the spreadsheet to do so on opening.
        settings = book.findall("{*}calcPr")
        if any(entry.get("fullCalcOnLoad") in ("1", "true") for entry in settings):
            for column in results.values():
                if set(column.values()) <= {"0", ""}:
                    self.uncalculated += column


def _sheet_path(archive: ZipFile, book: Element, sheet: str) -> str:
    entry = {entry.get("name"): entry for entry in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _padded_widths(archive: ZipFile) -> dict[str, int]:
    """Return the number of digits that each style with a format such as 000 shows."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in formats}
    used = [codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {str(style): len(code) for style, code in enumerate(used) if re.fullmatch("00+", code)}


def _cells(source: IO[bytes]) -> Iterator[tuple[Place, Element]]:
    """Yield every cell. A row or cell that states no place follows the one before it."""
    row = 0
    for _, element in iterparse(source):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 1)), 0
            for cell in element.iterfind("{*}c"):
                column = _column_number(cell.get("r", "")) or column + 1
                yield (row - 1, column - 1), cell
            element.clear()


def _column_number(reference: str) -> int:
    """Return the column of a reference, from 1.

    >>> _column_number("AB7")
    28
    """
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
