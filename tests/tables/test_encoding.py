from datetime import time

import numpy as np
import pandas as pd
import pytest

from prefelicit.tables.encoding import encode, fit_variables


def fit(values):
    column = pd.Series(values, name="time")
    return fit_variables("time", [column, column], False, None, np.zeros(len(column), dtype=int))


def encoded(variables, values):
    return encode(variables, [pd.Series(values, name="time")] * len(variables))


@pytest.mark.parametrize(
    "values",
    [
        ["0:30", "1:00", None],
        ["00:30:00", "01:00:00", None],
        [time(0, 30), time(1), None],
        pd.to_timedelta([30, 60, None], unit="min"),
        [30, 60, None],
    ],
)
def test_times_are_minutes_in_every_spelling(values):
    variables = fit(["0:00", "2:00", None])
    np.testing.assert_allclose(encoded(variables, values), [[0.25, 0.5, 0.5], [0, 0, 1]])


def test_doubtful_times_are_refused():
    with pytest.raises(ValueError, match="holds times, but row 2 has 'soon'"):
        fit(["0:30", "1:00", "soon"])
    with pytest.raises(ValueError, match="both '59:30' and '1:02:00'"):
        fit(["59:30", "1:02:00"])
    # A plain number's unit is not known, so a time cannot be converted to it.
    with pytest.raises(ValueError, match="holds numbers, but row 0 has '0:30'"):
        encoded(fit([0.5, 2.0]), ["0:30"])


def test_times_of_the_type_category_stay_labels():
    assert sorted(fit(pd.Categorical(["08:00", "17:00"]))[0].levels) == ["08:00", "17:00"]
