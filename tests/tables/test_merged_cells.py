import pandas as pd
import pytest

from prefelicit import pairs_from_choices
from prefelicit.tables.merged_cells import fill_queries


def cells(text):
    return [None if cell == "." else cell for cell in text]


def filled(queries, users, query="query"):
    options = pd.DataFrame({"query": list(queries), "User": cells(users)})
    return "".join(fill_queries(options, query, "user", [])["User"].fillna("."))


@pytest.mark.parametrize(
    ("queries", "users", "expected"),
    [
        ("111222", "a..b..", "aaabbb"),
        ("121212", "..ab..", "ababab"),
        ("111222", "a. ...", "aaa..."),
        ("112211", "aabb..", "aabb.."),
        ("111", "aa.", "aaa"),
        ("111111", "a..b..", "aaabbb"),
    ],
)
def test_a_blank_is_the_user_of_its_query(queries, users, expected):
    assert filled(queries, users) == expected


@pytest.mark.parametrize("users", ["aa..", ".a.b", "aab."])
def test_a_blank_that_may_be_somebody_else_is_refused(users):
    with pytest.raises(ValueError, match="'User' is blank in row"):
        filled("1111", users)


def test_without_queries_only_a_first_row_speaks_for_all():
    assert filled("123", "a..", query=None) == "aaa"
    assert filled("123", "ab.", query=None) == "ab."


def test_context_is_filled_within_each_users_query():
    options = pd.DataFrame({"query": 1, "user": cells("a.b.c.."), "sky": cells("x...xy.")})
    assert "".join(fill_queries(options, "query", "user", ["sky"])["sky"].fillna(".")) == "xx..xy."


def test_a_training_log_may_name_the_user_once_a_query():
    log = pd.DataFrame({"query": [1, 1, 2, 2], "chosen": [1, 0, 0, 1], "time": [1, 2, 4, 3]})
    X, _ = pairs_from_choices(log.assign(user=cells("a.b.")), user="user")
    assert X["user"].tolist() == ["a", "b"]
