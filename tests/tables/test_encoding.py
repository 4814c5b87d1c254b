from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from prefelicit.files.models.columns import read_variable, write_variable
from prefelicit.files.models.state import State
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


DURATIONS = pd.to_timedelta([30, 60, None], unit="min")
SPELLINGS = {
    "numbers": [30, 60, None],
    "pandas": DURATIONS,
    "seconds": DURATIONS.as_unit("s"),
    "python": pd.Series([timedelta(minutes=30), timedelta(hours=1), None], dtype=object),
    "arrow": pd.Series(DURATIONS).astype(pd.ArrowDtype(pa.duration("ms"))),
}


@pytest.mark.parametrize("trained", SPELLINGS)
def test_durations_are_minutes_in_training_and_after(trained):
    variables = [read_variable(write_variable(each)) for each in fit(SPELLINGS[trained])]
    assert (variables[0].low, variables[0].span) == (30, 30)
    texts = [] if trained == "numbers" else [["PT30M", "0 days 01:00:00", None]]
    for values in [*SPELLINGS.values(), *texts]:
        np.testing.assert_allclose(encoded(variables, values), [[0, 1, 0.5], [0, 0, 1]])


def test_a_stored_model_that_counted_seconds_still_does():
    scaling = {"low": 1800, "span": 1800, "scaled_mean": 0.5}
    old = read_variable(State(kind="number", column="time", context=False, times=False, **scaling))
    np.testing.assert_allclose(encoded([old], DURATIONS), [[0, 1, 0.5]])


DAYS = [date(2024, 3, 1), date(2024, 3, 3), None]
DATES = {
    "python": DAYS,
    "pandas": pd.to_datetime(DAYS),
    "zoned": pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo"),
    "arrow days": pd.Series(DAYS, dtype=pd.ArrowDtype(pa.date32())),
    "arrow": pd.Series(pd.to_datetime(DAYS)).astype(pd.ArrowDtype(pa.timestamp("us"))),
}


@pytest.mark.parametrize("trained", DATES)
def test_dates_are_numbers_in_every_spelling(trained):
    variables = [read_variable(write_variable(each)) for each in fit(DATES[trained])]
    for values in [*DATES.values(), ["2024-03-01", "2024-03-03T00:00:00Z", None]]:
        np.testing.assert_allclose(encoded(variables, values), [[0, 1, 0.5], [0, 0, 1]])
    with pytest.raises(ValueError, match="holds dates, but row 0 has 'Friday'"):
        encoded(variables, ["Friday"])


@pytest.mark.parametrize("labels", [["bus", "bus", "rail"], [7, 7, 9]])
def test_an_arrow_dictionary_is_a_category(labels):
    values = pd.arrays.ArrowExtensionArray(pa.array(labels).dictionary_encode())
    assert fit(values)[0].levels == [str(labels[0]), str(labels[2])]
