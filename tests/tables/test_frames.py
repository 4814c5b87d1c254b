import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from prefelicit import PreferenceClassifier
from prefelicit.tables.frames import named_table

ROW = {"time": 30, "mode": "bus"}


@pytest.mark.parametrize("given", [ROW, [ROW], pd.Series(ROW), {"time": [30], "mode": ["bus"]}])
def test_named_rows_need_not_be_a_data_frame(given):
    pd.testing.assert_frame_equal(named_table(given, ["mode", "time"], ""), pd.DataFrame([ROW]))


DAYS = np.random.default_rng(0).integers(0, 40, (2, 60))
DATED = pd.DataFrame(
    {
        f"{name}_{side}": column
        for side, days in zip("ab", DAYS, strict=True)
        for name, column in {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "wait": pd.to_timedelta(days**2 % 17, "min"),
            "line": pd.Categorical(days % 3),
        }.items()
    }
).mask(lambda table: np.eye(*table.shape, dtype=bool) & table.columns.str.startswith("day"))


def arrow(day=None):
    table = pa.Table.from_pandas(DATED)
    types = [(f.name, day if day and "day" in f.name else f.type) for f in table.schema]
    return table.cast(pa.schema(types))


@pytest.mark.parametrize(
    "given",
    [
        arrow(),
        arrow(pa.date32()),
        arrow().to_batches()[0],
        arrow().to_pandas(types_mapper=pd.ArrowDtype),
        arrow(pa.date32()).to_pandas(types_mapper=pd.ArrowDtype),
        arrow(pa.timestamp("s", "UTC")).to_pandas(types_mapper=pd.ArrowDtype),
        DATED.astype({name: object for name in DATED if "line" not in name}),
        DATED.assign(day_a=DATED["day_a"].dt.date, day_b=DATED["day_b"].dt.date),
        pl.from_pandas(DATED.astype({"line_a": str, "line_b": str}))
        .cast({pl.Datetime: pl.Date, pl.String: pl.Categorical})
        .lazy(),
    ],
)
def test_dates_durations_and_dictionaries_mean_the_same_in_every_table(given):
    y = DAYS[0] + 9 * (DAYS[0] % 3) > DAYS[1] + 9 * (DAYS[1] % 3)
    usual, model = (PreferenceClassifier("linear", C=1.0).fit(X, y) for X in (DATED, given))
    assert list(model.categories_) == ["line"]
    assert model.decision_function(given) == pytest.approx(usual.decision_function(DATED))
    assert usual.decision_function(given) == pytest.approx(usual.decision_function(DATED))
