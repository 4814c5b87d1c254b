import io
import re
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from prefelicit.files import read_table
from prefelicit.tables.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
ZEROS = SAMPLES / "formulas_stored_as_zero.xlsx"
SHEET = "xl/worksheets/sheet1.xml"


def edited(source, member, pattern, replacement):
    with ZipFile(source) as old, ZipFile(file := io.BytesIO(), "w") as new:
        for name in old.namelist():
            text = old.read(name).decode()
            new.writestr(name, re.sub(pattern, replacement, text) if name == member else text)
    file.seek(0)
    return file


def saved(book):
    book.save(file := io.BytesIO())
    file.seek(0)
    return file


@pytest.mark.parametrize(("name", "row"), [("formulas_stored_as_zero", 2), ("prefixed_xml", 3)])
def test_formulas_that_were_never_calculated_are_refused(name, row):
    with pytest.raises(InputError, match=f"formula in row {row}, column 4 was never calculated"):
        read_table(SAMPLES / f"{name}.xlsx")


def test_cells_need_not_state_their_places():
    with pytest.raises(InputError, match="formula in row 2, column 4"):
        read_table(edited(ZEROS, SHEET, r' r="\w+"', ""))


def test_calculated_formulas_give_their_values():
    by_a_spreadsheet = edited(ZEROS, "xl/workbook.xml", ' fullCalcOnLoad="1"', "")
    assert read_table(by_a_spreadsheet)["cost"].tolist() == [0, 0, 0]
    by_a_program = edited(ZEROS, SHEET, r"(E[23]\*1</f><v>)0", r"\g<1>2.5")
    assert read_table(by_a_program)["cost"].tolist() == [2.5, 2.5, 0]


def test_an_empty_style_is_no_obstacle():
    table = read_table(SAMPLES / "empty_fill_style.xlsx")
    assert table.to_numpy().tolist() == [[3, 1, 34, 2.2], [3, 2, 39, 3]]


def test_long_ids_keep_their_digits():
    book = edited(SAMPLES / "empty_fill_style.xlsx", SHEET, "<v>1</v>", f"<v>{2**60 + 1}</v>")
    assert read_table(book)["option"].tolist() == [2**60 + 1, 2]


def test_an_error_value_is_not_a_gap():
    book = openpyxl.Workbook()
    for row in [["a", "x"], ["u", 1], ["v", "#DIV/0!"]]:
        book.active.append(row)
    with pytest.raises(InputError, match="'#DIV/0!' in row 3, column 'x'"):
        read_table(saved(book))


def test_a_table_away_from_the_corner_of_a_later_sheet():
    book = openpyxl.Workbook()
    page = book.create_sheet("trips")
    page["C3"], page["D3"], page["C4"], page["D4"] = "who", "day", 7, datetime(2024, 5, 1)
    page["C4"].number_format = "000"
    table = read_table(saved(book), row_numbers=True)
    assert table.to_dict("index") == {4: {"who": "007", "day": "2024-05-01"}}


def test_damaged_markup_gets_a_message():
    with pytest.raises(InputError, match="damaged"):
        read_table(edited(ZEROS, SHEET, "</sheetData>.*", ""))
