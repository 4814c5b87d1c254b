import numpy as np
import pandas as pd
import pytest

from prefelicit.tables.errors import InputError, join_parts
from prefelicit.tables.unusable import leave_out


def without(n_rows, n_blank, **settings):
    table, told = pd.DataFrame({"x": range(n_rows)}, index=range(2, n_rows + 2)), []
    faults = {"no result": np.arange(n_rows) < n_blank, "no item": np.arange(n_rows) == 0}
    kept = leave_out(table, faults, lambda *parts: told.append(join_parts(parts)), **settings)
    return kept, told


def test_the_first_few_rows_are_named_under_their_first_fault():
    kept, told = without(100, 10)
    assert kept["x"].tolist() == list(range(10, 100))
    assert told == ["Left out 10 of 100 rows: 10 with no result (row 2, row 3, row 4 and others)."]


@pytest.mark.parametrize(("n_rows", "most"), [(100, 10), (20, 3), (6, 2)])
def test_more_than_a_small_share_is_an_error(n_rows, most):
    assert len(without(n_rows, most)[0]) == n_rows - most
    with pytest.raises(InputError, match=f"{most + 1} of {n_rows} rows cannot be used"):
        without(n_rows, most + 1)


@pytest.mark.parametrize("settings", [{"expected": ["no result"]}, {"max_share": 1}])
def test_a_layout_may_allow_more_but_never_all(settings):
    assert len(without(100, 99, **settings)[0]) == 1
    with pytest.raises(InputError, match="100 of 100 rows"):
        without(100, 100, **settings)
