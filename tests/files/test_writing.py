import csv
import io
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from prefelicit.files import append_row, read_table, write_csv


def written(table):
    write_csv(table, file := io.BytesIO())
    return file.getvalue()


def test_formulas_are_guarded_and_numbers_are_not():
    items = ["=1+1", "+x", "-x", "@x", "\t=1", "'=1", "-5", "it's", "'tis"]
    rows = list(csv.reader(io.StringIO(written(pd.DataFrame({"=a": items, "b": -1.5})).decode())))
    assert rows[0] == ["'=a", "b"]
    guarded = ["'=1+1", "'+x", "'-x", "'@x", "'\t=1", "''=1", "-5", "it's", "'tis"]
    assert rows[1:] == [[item, "-1.5"] for item in guarded]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.text("=+-@'\",;|\t\n 017aé東<", min_size=1).map(str.strip).filter(bool),
            st.floats(allow_nan=False),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_what_we_write_reads_back_as_itself(rows):
    content = written(pd.DataFrame(rows, columns=["=name", "value"]))
    table = read_table(io.BytesIO(content), text=["=name"])
    assert list(table) == ["=name", "value"]
    assert list(table.itertuples(index=False, name=None)) == rows


def test_gaps_and_other_types():
    table = pd.DataFrame(
        {
            "a": [np.nan, 0.1],
            "b": pd.array([1, None], dtype="Int64"),
            "c": [True, False],
            "d": pd.Categorical([None, "=x"]),
            "e": [7, "x"],
        }
    )
    assert written(table) == b"a,b,c,d,e\n,1,True,,7\n0.1,,False,'=x,x\n"
    assert written(table.iloc[:0]) == b"a,b,c,d,e\n"


def test_numbers_keep_every_digit_and_whole_ones_get_no_point():
    table = pd.DataFrame({"a": [7, np.nan, 1 / 3], "b": np.float32([0.1, 10, 1e20])}, [5, 5, 2])
    assert written(table) == b"a,b\n7,0.1\n,10\n0.3333333333333333,1e+20\n"


@pytest.mark.parametrize("separator", ";|\t\r")
def test_another_dialect_cannot_split_a_formula_off(separator):
    assert f'"x{separator}=1"'.encode() in written(pd.DataFrame({"a": [f"x{separator}=1"]}))


def test_appended_rows_read_back(tmp_path):
    rows = [{"a": "=1+1", "b": "x,\ny", "grade": -1}, {"a": "007", "b": "é", "grade": 2}]
    for row in rows:
        append_row(tmp_path / "new" / "answers.csv", row)
    assert_frame_equal(read_table(tmp_path / "new" / "answers.csv"), pd.DataFrame(rows))


def test_appending_to_a_file_that_was_edited(tmp_path):
    (path := tmp_path / "answers.csv").write_bytes(b"\xef\xbb\xbfa,b\r\nx,1")
    append_row(path, {"a": "y", "b": 2})
    assert read_table(path).to_dict("list") == {"a": ["x", "y"], "b": [1, 2]}


def test_appending_never_touches_another_table(tmp_path):
    (path := tmp_path / "other.csv").write_text("a;b\nx;1\n")
    with pytest.raises(ValueError, match="with the columns a, b"):
        append_row(path, {"a": "y", "b": 2})
    assert path.read_text() == "a;b\nx;1\n"


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    path = tmp_path / "answers.csv"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: append_row(path, {"a": "x", "n": number}), range(9)))
    assert sorted(read_table(path)["n"]) == list(range(9))


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_in_the_middle_of_a_row_leaves_whole_rows(tmp_path):
    append_row(path := tmp_path / "answers.csv", {"a": "x", "n": 1})
    script = (
        "import os, sys; from prefelicit.files import append_row; "
        "os.fsync = lambda file: (os.ftruncate(file, 9), os.kill(os.getpid(), 9)); "
        "append_row(sys.argv[1], {'a': 'y', 'n': 2})"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == -signal.SIGKILL
    append_row(path, {"a": "z", "n": 3})
    assert path.read_text() == "a,n\nx,1\nz,3\n"
