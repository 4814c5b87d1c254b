import pandas as pd
import pytest

from prefelicit.files import find_column, match_columns

TABLE = pd.DataFrame(columns=["User ID", "TIME", "note"])


def test_a_name_matches_in_any_case_and_spacing():
    assert find_column(TABLE, "user_id") == "User ID"
    assert list(match_columns(TABLE, ["time", "cost", "note"])) == ["User ID", "time", "note"]


def test_a_missing_column_names_the_flag_and_the_headers():
    with pytest.raises(ValueError, match=r"no column 'who' \(--user\).*User ID, TIME, note"):
        find_column(TABLE, "who", "--user")


def test_an_exact_match_wins_and_two_loose_ones_are_refused():
    table = pd.DataFrame(columns=["Time", "TIME"])
    assert find_column(table, "TIME") == "TIME"
    with pytest.raises(ValueError, match="could mean the column 'Time' or 'TIME'"):
        find_column(table, "time")
