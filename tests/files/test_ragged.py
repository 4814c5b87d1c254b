import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from prefelicit.files import read_table
from prefelicit.tables.errors import InputError

SAMPLES = Path(__file__).parent / "samples"
MATCHES = pd.DataFrame(
    {
        "HomeTeam": ["Ash", "Birch", "Cedar", "Birch"],
        "AwayTeam": ["Birch", "Cedar", "Ash", "Ash"],
        "FTR": ["H", "D", "H", "A"],
    }
)


def read(content):
    return read_table(io.BytesIO(content.encode()))


@pytest.mark.parametrize("name", ["trailing_commas", "empty_named_columns"])
def test_empty_cells_beyond_the_names_do_not_count(name):
    assert_frame_equal(read_table(SAMPLES / f"{name}.csv"), MATCHES)


def test_a_lone_short_row_has_gaps_and_is_named():
    with pytest.warns(UserWarning, match=r"cells than the others: 3\."):
        table = read_table(SAMPLES / "ragged_rows.csv")
    odds = {"odds_home": [1.8, np.nan, 2.5, 3.1], "odds_away": [4.0, np.nan, 2.9, 2.2]}
    assert_frame_equal(table, MATCHES.assign(**odds))


@pytest.mark.parametrize("end", ["\n", ""])
def test_a_block_of_rows_may_omit_a_column_that_has_gaps(end):
    table = read("a,b,c\n1,2,3\n4,5,\n6,7\n8,9" + end)
    assert_frame_equal(table[["b", "c"]], pd.DataFrame({"b": [2, 5, 7, 9], "c": [3] + [None] * 3}))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,\n", "3"),
        ("a,b,c\n1,2,3\n1,2,\n4,5,5,\n6,7,8\n", "4"),
        ("a,b,c,\n1,2,3,\n4,6,\n6,7,8,\n", "3"),
        ("a,b,c\n1,2,3\n4,6\n\n7,9\n", "3, 5"),
        ("a,b,c\n1,2,3\n1,2,\n4,5\n", "4"),
    ],
)
def test_rows_that_may_have_shifted_are_named(content, rows):
    with pytest.warns(UserWarning, match=rf"cells than the others: {rows}\."):
        read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\nx,y,1\nx,2\nx,3\nz,w,\n", "'2' in row 3, column 'b'.* shifted"),
        ("a,b,c\nx,1,\nLee, A,2,\nLee, A,3,\ny,4,5\n", "'A' in row 3, column 'b'.* shifted"),
        ("a,b,c\n1,2,3\n1,2,\n4,5", "row 4 ends before column 'c'"),
        ("a,b,c\nx,2,3\nSource: a survey\n", "row 3 ends before column 'b'"),
        ("a,b,c\n1,2\n3,4\n", "row 2 ends before column 'c'"),
    ],
)
def test_damage_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_word_for_a_gap_is_no_sign_of_a_shift():
    assert read("a,b\nx,1\ny,2\nz,NA,\nw,3,\n")["b"].dropna().tolist() == [1, 2, 3]
