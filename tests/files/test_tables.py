import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from prefelicit.files import read_table
from prefelicit.tables.errors import InputError, Row, Setting

SAMPLES = Path(__file__).parent / "samples"
CLEAN = pd.DataFrame(
    {
        "user": ["007", "3.10", "NA", "Zoë"],
        "chosen": [True, False, False, True],
        "time": [58, 50, -3, 1200],
        "cost": [7.5, np.nan, 0.25, 1234.5],
        "purpose": ["work", "shop, food", 'say "hi"', "work"],
    }
)
ROWS = [
    ["user", "chosen", "time", "cost", "purpose"],
    ["007", "yes", "58", "7.5", "work"],
    ["3.10", "no", "50", "", "shop, food"],
    ["NA", "No", "-3", "0.25", 'say "hi"'],
    ["Zoë", "TRUE", "1200", "1234.5", "work"],
]


def as_csv(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return file.getvalue()


def with_costs(*costs):
    return [[*row[:3], cost, row[4]] for row, cost in zip(ROWS, ["cost", *costs], strict=True)]


def read(content, **settings):
    data = content.encode() if isinstance(content, str) else content
    return read_table(io.BytesIO(data), **settings)


def workbook(change=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    if change:
        change(page)
    book.save(file := io.BytesIO())
    return file.getvalue()


SPELLINGS = {
    "plain": as_csv(),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "decimal commas": as_csv(with_costs("7,5", "", "0,25", "1234,5"), delimiter=";"),
    "quoted decimal commas": as_csv(with_costs("7,5", "", "0,25", "1234,5")),
    "thousands points": as_csv(with_costs("7,5", "", "0,25", "1.234,5"), delimiter=";"),
    "thousands spaces": as_csv(with_costs("7,5", "", "0,25", "1\u00a0234,5"), delimiter=";"),
    "thousands commas": as_csv(with_costs("7.5", "", ".25", "1,234.5")),
    "currency": as_csv(with_costs("$7.50", "", "$0.25", "$1,234.50")),
    "percent": as_csv(with_costs("750%", "", "25%", "123450%")),
    "exponent": as_csv(with_costs("7.5E+00", "NaN", "2.5e-1", "+1234.5")),
    "a word for a gap": as_csv(with_costs("7.5", "n/a", "0.25", "1234.5")),
    "typographic minus": as_csv().replace("-3", "−3"),
    "byte-order mark": as_csv().encode("utf-8-sig"),
    "UTF-16": as_csv(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": as_csv().encode("cp1252"),
    "decomposed accents": as_csv().replace("ë", "e\u0308"),
    "CRLF": as_csv(lineterminator="\r\n"),
    "CR": as_csv(lineterminator="\r"),
    "no last line end": as_csv().rstrip(),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "title": "Survey, spring 2024\n\n" + as_csv(),
    "padded title": as_csv([["Survey", "", "", "", ""], ["By", "Ann", "", "", ""], *ROWS]),
    "group names": as_csv([["Who", "", "Route", "", ""], *ROWS]),
    "comment": "# from a, b, c\n" + as_csv(),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([[], *ROWS[:2], [], ["  "], [""] * 5, *ROWS[2:], [""] * 5, []]),
    "stray spaces": as_csv([[f" {cell}\u00a0" for cell in row] for row in ROWS]),
    "space before a quote": as_csv().replace(',"', ', "'),
    "final separator": as_csv([[*row, ""] for row in ROWS]),
    "final separator below the header": as_csv([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
    "final separator in the header": as_csv([[*ROWS[0], ""], *ROWS[1:]]),
    "empty first column": as_csv([["", *row] for row in ROWS]),
    "gzip": gzip.compress(as_csv().encode()),
    "Parquet": CLEAN.to_parquet(),
    "Parquet with an index": CLEAN.set_index("user").to_parquet(),
    "Parquet with a leftover index": CLEAN.set_axis([9, 2, 4, 5]).to_parquet(),
    "Parquet categories": CLEAN.astype({"user": "category", "time": "int16"}).to_parquet(),
    "JSON Lines": CLEAN.to_json(orient="records", lines=True),
    "JSON Lines with a comment": "// trips\n\n" + CLEAN.to_json(orient="records", lines=True),
    "JSON array": CLEAN.to_json(orient="records", indent=2),
    "Excel": workbook(data=[ROWS[0], *CLEAN.astype(object).where(CLEAN.notna()).values.tolist()]),
    "Excel with text for numbers": workbook(notes=[["Read"], ["me"]], data=[["Title"], [], *ROWS]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_way_of_saving_gives_the_clean_table(name):
    assert_frame_equal(read(SPELLINGS[name]), CLEAN)


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.text("abZéü€’ ,;\"'-.\n", max_size=8).map(lambda text: f"x{text}y"),
            st.integers(-99_999, 99_999),
            st.integers(-9_999, 9_999).map(lambda cents: cents / 100 + 0.0),
        ),
        min_size=1,
        max_size=8,
    ),
    order=st.permutations([0, 1, 2]),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], [["Export"], []], [["Trips in May; all users", "", ""]]]),
)
def test_ways_of_saving_combine(rows, order, delimiter, mark, end, encoding, title):
    cells = [["name", "time", "cost"]] + [[a, b, str(c).replace(".", mark)] for a, b, c in rows]
    cells = [[row[position] for position in order] for row in cells]
    table = read(as_csv(title + cells, delimiter=delimiter, lineterminator=end).encode(encoding))
    assert list(table[["name", "time", "cost"]].itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("x", ["007", "12"], ["007", "12"]),
        ("x", ["007", "3.10", "NA"], ["007", "3.10", "NA"]),
        ("x", ["0x1F", "12"], ["0x1F", "12"]),
        ("x", ["NA", "EU", "None"], ["NA", "EU", "None"]),
        ("x", ["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        ("x", ["A5", "p2", "7"], ["A5", "p2", "7"]),
        ("x", ["yes", "no", "maybe"], ["yes", "no", "maybe"]),
        ("user", ["3.10", "3.1"], ["3.10", "3.1"]),
        ("respondent", ["3.10", "3.1"], ["3.10", "3.1"]),
        ("Trip ID", ["1", "NA", "2"], [1, np.nan, 2]),
        ("Trip ID", ["01", "NA", "02"], ["01", "NA", "02"]),
        ("user", ["1e+05", "100001"], [100000, 100001]),
        ("user", ["1e5", "2"], ["1e5", "2"]),
        ("item", ["yes", "no"], ["yes", "no"]),
        ("user", ["7.0", "12.0"], [7, 12]),
        ("x", ["3.10", "3.1"], [3.1, 3.1]),
        ("x", ["0", "10", "0.5"], [0, 10, 0.5]),
        ("x", ["1", "NA"], [1, np.nan]),
        ("x", ["NA", ""], [np.nan, np.nan]),
        ("x", ["yes", "", "no"], [1, np.nan, 0]),
        ("x", ["WAHR", "FALSCH"], [True, False]),
        ("x", ["1", "0"], [1, 0]),
    ],
)
def test_what_a_column_holds(header, cells, expected):
    table = read(as_csv([[header, "other"], *([cell, "z"] for cell in cells)]))
    assert_frame_equal(table[[header]], pd.DataFrame({header: expected}))


def test_long_whole_numbers_with_a_gap_keep_their_digits():
    number = 2**60 + 1
    for content in (f"x,y\n{number},a\n,b\n", f'{{"x":{number},"y":"a"}}\n{{"y":"b"}}'):
        assert read(content)["x"][0] == str(number)


def test_ids_match_whichever_format_they_came_in():
    table = pd.DataFrame({"who": [7.0, np.nan, 12.0], "x": [1, 2, 3]})
    table.to_excel(book := io.BytesIO(), index=False)
    lines = table.to_json(orient="records", lines=True)
    for content in (table.to_csv(index=False), table.to_parquet(), book.getvalue(), lines):
        assert read(content, text=["WHO", None, "absent"])["who"].dropna().tolist() == ["7", "12"]


def test_versions_keep_their_point_zero():
    table = read("a,b\n1.0,2.5\n2.0,1.0\n", text=[0, 1])
    assert table.to_numpy().tolist() == [["1.0", "2.5"], ["2.0", "1.0"]]


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("a,x\nu,1.234\n", {}, 1.234),
        ("a;x\n2.5;1.234\n", {}, 1.234),
        ("a;x\n2,5;1,234\n", {}, 1.234),
        ("a;x\n1.000,5;1.234\n", {}, 1234),
        ("a\tx\n1.000,5\t1.234\n", {}, 1234),
        ('a,x\n"1,000.5","1,234"\n', {}, 1234),
        ("a;x\nu;0,123\n", {}, 0.123),
        ('a,x\nu,"1,234"\n', {"decimal": "."}, 1234),
        ('a,x\nu,"1,234"\n', {"decimal": ","}, 1.234),
        ("a,x\nu,1.234\n", {"decimal": ","}, 1234),
    ],
)
def test_the_file_or_the_user_settles_the_decimal_mark(content, settings, expected):
    assert read(content, **settings)["x"][0] == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,x\nu,5\nv,"1,234"\n', "'1,234' in row 3, column 'x' is ambiguous"),
        ('a,x\n2.5,"1,234"\n', "'1,234' in row 2, column 'x' is ambiguous"),
        ("a;x\nu;1.234\n", "'1.234' in row 2, column 'x' is ambiguous"),
        ("a\tx\n2,5\t1.234\n", "'1.234' in row 2, column 'x' is ambiguous"),
        ("a;x\nu;1.5\nv;2,5\nw;3,5\n", "'1.5' in row 2, column 'x' is not a number with"),
        ("Title\n\na,x\nu,1\n\nv,free\nw,2\n", "'free' in row 6, column 'x' is not a plain"),
        ('a,x\n"two\nlines",1\nv,free\n', "'free' in row 3, column 'x'"),
        ("a,x\n" + "u,free\n" * 9 + "u,1\nu,2\nu,3\n", "'free' in row 2, column 'x'"),
        ("a,x\nu,12 min\nv,1 h\n", "'12 min' in row 2, column 'x'"),
        ("a,x\nu,$1\nv,€2\n", r"'\$1' in row 2, column 'x'"),
        ("a,x\nu,1\nv,#DIV/0!\n", "'#DIV/0!' in row 3, column 'x'"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "4 cells in row 3.* column 4"),
        ("a,b,c\n" + "1,2,3\n" * 500 + "4,5", "row 502 ends before column 'c'"),
        ("a,b\nr1,1,2\nr2,3,4\n", "3 cells in row 2"),
        ("a,,c\n1,2,3\n", "'2' in row 2, column 2 has no name"),
        ("Time,b,time \n1,2,3\n", r"'time' is repeated \(row 1, columns 1 and 3\)"),
        ("a,b\nx,y\na,b\nz,w\n", "row 3, column 'a' starts a second header"),
        ('a,b\nx,y\nz,"w\nu,v\n', "quote .* in row 3 is not closed"),
        ('a,b\nx,"y\nz,"w"\nu,v\n', "quote .* in row 2 is not closed"),
        ('a,b,c\nx,"y,1\nz,w,2\n', "quote .* in row 2 is not closed"),
        ('a,b\nx,y\nz,"cut sho', "quote .* in row 3 is not closed"),
        ('a;b\nx;1\n"y;2\n' + "z;3\n" * 40_000, "cell in row 3 .* opens a quote"),
        ("a,b\nx,1\ny,2\nz,9\nMedian:,2\n", "'Median:' in row 5, column 'a' marks a summary"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "'Total' in row 4, column 'a' marks a summary"),
        ("a,b,c\nx,p,1\ny,q,2\nSum,,9\n", "'Sum' in row 4, column 'a' marks a summary"),
        ("x\n1,5\n2,5\n", "2 cells in row 2"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not text"),
        ("a,x\nu,2²\nv,1\n", "'2²' in row 2, column 'x'"),
        ("a,x\nu,05\n" + "".join(f"u,{n}\n" for n in range(20)), "'05' in row 2.* a zero"),
        ("a,x\nu," + "y" * 200_000, "cell in row 2 has over"),
        ("", "The file is empty"),
        ("\n ,,\n", "The file is empty"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        ('{"a": 1}\n\n{"a": "free"}\n', "'free' in row 3, column 'a'"),
        ('{"a": 1}\n{"a": \n', "JSON in row 2 is not valid at character 7"),
        ('{"a": 1}\n[1]\n', "row 2 is not an object"),
        ('{"a": 1, "a": 2}\n', "row 1 repeats the key 'a'"),
        (workbook(data=[["a", "x"], [], ["u", 1], ["v", "free"]]), "'free' in row 4, column 'x'"),
        (workbook(data=[["a", "x"], ["u", "=1+1"]]), "formula in row 2, column 2 was never"),
        (workbook(one=ROWS, two=ROWS), "several sheets.*'one', 'two'"),
        (workbook(one=[]), "The file is empty"),
        (SPELLINGS["Excel"][:900], "cut short"),
        (SPELLINGS["Parquet"][:900], "cut short"),
        (SPELLINGS["gzip"][:40], "cut short"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"old \(.xls\)"),
        (b"\x89PNG\r\n\x1a\n\x81\x8d\x90", "not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_what_is_left_open_gets_a_message_with_its_place(content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert "--" not in str(caught.value)


def test_an_error_carries_its_place_and_remedy(tmp_path):
    (path := tmp_path / "trips.csv").write_text('Title\n\na,x\nu,"1,234"\n')
    with pytest.raises(InputError) as caught:
        read_table(path)
    assert (caught.value.column, caught.value.rows) == ("x", [Row(4)])
    assert caught.value.remedy == [Setting("decimal", ","), Setting("decimal", ".")]


@pytest.mark.parametrize("unit", ["ns", "us"])
def test_durations_are_minutes_whatever_their_unit(unit):
    assert read_table(SAMPLES / f"durations_{unit}.parquet")["time"].tolist() == [34, 39, 43]


def test_durations_keep_their_fractions_and_gaps():
    times = pd.to_timedelta([90, None], unit="s").as_unit("s")
    table = read(pd.DataFrame({"time": times, "x": [1, 2]}).to_parquet())
    assert_frame_equal(table, pd.DataFrame({"time": [1.5, np.nan], "x": [1, 2]}))


def test_a_quote_that_ends_early_is_harmless_within_a_line():
    assert read('a,b\n"Big" Ben,1\n')["a"][0] == "Big Ben"


def test_errors_name_the_file(tmp_path):
    (path := tmp_path / "trips.csv").write_text("")
    with pytest.raises(ValueError, match=r"trips\.csv: The file is empty"):
        read_table(path)


def test_a_doubtful_column_that_is_not_used_stays_text():
    table = read("round,x\n1,5\n2,6\nfinal,7\n", used=["X"])
    assert table.to_dict("list") == {"round": ["1", "2", "final"], "x": [5, 6, 7]}


def test_unused_columns_can_stay_as_typed():
    table = read("route,ok,x\n3.10,yes,5\n", used=["x"], unused_as_text=True)
    assert table.to_numpy().tolist() == [["3.10", "yes", 5]]


def test_an_item_named_total_is_data():
    assert read("a,b\nShell,1\nBP,2\nTotal,7\n")["a"].tolist() == ["Shell", "BP", "Total"]


def test_labels_that_differ_only_in_case_are_reported():
    with pytest.warns(UserWarning, match="both 'work' and 'Work'"):
        read("purpose,x\nwork,1\nWork,2\n")


@pytest.mark.parametrize("title", ["", "Judged in May;;\n"])
def test_a_matrix_has_an_empty_first_header(title):
    table = read(title + ";1;02\n1;0,5;\n02;0,25;0,5\n", text=[0])
    expected = pd.DataFrame({"": ["1", "02"], "1": [0.5, 0.25], "02": [np.nan, 0.5]})
    assert_frame_equal(table, expected)
    assert_frame_equal(
        read(expected.set_index("").rename_axis(None).to_parquet(), text=[0]), expected
    )


def test_a_sparse_sheet_keeps_its_header():
    table = read("Scores,,,,\n,ann,bob,cy,di\np1,3,,,\np2,,4,,\np3,,,,5\n")
    assert list(table) == ["", "ann", "bob", "cy", "di"]
    assert table["cy"].isna().all()


def test_a_separator_inside_every_row_is_not_the_delimiter():
    assert read("tags,x\na;b,1\nc;d,2\n")["tags"].tolist() == ["a;b", "c;d"]
    assert read("name;x\nLee, A;1,5\nRay, B;2,5\n")["x"].tolist() == [1.5, 2.5]


def test_one_column():
    assert read("item\nAnn Lee\n\nBob Ray\n")["item"].tolist() == ["Ann Lee", "Bob Ray"]


def test_rows_are_numbered_as_in_a_spreadsheet():
    table = read("Title\n\na,b\nx,1\n \n\ny,2\n", row_numbers=True)
    assert table.index.tolist() == [4, 7]


def test_the_user_can_name_the_header_row_and_the_sheet():
    assert list(read("by,Ann\nleft,right\nx,y\n", header_row=2)) == ["left", "right"]
    book = workbook(one=[["a", "b"], [1, 2]], two=ROWS)
    assert_frame_equal(read(book, sheet="TWO"), CLEAN)
    with pytest.raises(ValueError, match="no sheet 'three'"):
        read(book, sheet="three")


def test_a_workbook_is_read_as_it_is_shown():
    def change(page):
        page.merge_cells("A2:A3")
        page["B2"].number_format = "000"

    table = read(workbook(change, data=[["trip", "who"], ["t1", 7], [None, 120]]))
    assert table.to_dict("list") == {"trip": ["t1", "t1"], "who": ["007", "120"]}


def test_typed_numbers_are_never_in_doubt():
    book = workbook(data=[["x", "y"], [1.234, "2,5"], ["NA", "3,5"]])
    assert read(book)["x"][0] == read(book, decimal=",")["x"][0] == 1.234
    lines = "\n".join(json.dumps({"x": value}) for value in (1.234, "NA"))
    assert read(lines, decimal=",")["x"][0] == 1.234


def test_a_fault_far_down_a_long_file_is_placed():
    body = "someone with a long name,12345.678\n" * 150_000
    with pytest.raises(ValueError, match="'free' in row 150002, column 'x'"):
        read(f"a,x\n{body}u,free\n")


def test_long_columns_get_the_types_of_short_ones():
    lines = as_csv().splitlines(keepends=True)
    table = read(lines[0] + "".join(lines[1:]) * 15_000 + "Bo ,no,1,NA, work\n")
    assert_frame_equal(table[:-1], pd.concat([CLEAN] * 15_000, ignore_index=True))
    assert table.iloc[-1].dropna().tolist() == ["Bo", False, 1, "work"]
    assert read("a,x\n" + "u,12\n" * 300_000 + "u,007\n")["x"].iloc[-1] == "007"


def test_the_table_can_be_changed():
    table = read("a,b\n1,2.5\n")
    table.loc[0] = [3, 4.5]
    assert table.to_numpy().tolist() == [[3, 4.5]]


def test_real_files_read_as_pandas_reads_them(reference_data):
    for path in sorted(reference_data.glob("*/*.csv")):
        # With `usecols`, pandas too accepts empty cells beyond the header.
        ours, theirs = read_table(path), pd.read_csv(path, usecols=lambda name: True)
        assert_frame_equal(ours.set_axis(theirs.columns, axis=1), theirs, obj=path.name)


def test_reading_does_not_import_scikit_learn():
    script = (
        "import io, sys, prefelicit; prefelicit.read_table(io.BytesIO(b'a,b\\n1,2')); "
        "assert not {'sklearn', 'skops'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
