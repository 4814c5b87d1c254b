import pandas as pd
import pytest

from prefelicit.tables.frames import named_table

ROW = {"time": 30, "mode": "bus"}


@pytest.mark.parametrize("given", [ROW, [ROW], pd.Series(ROW), {"time": [30], "mode": ["bus"]}])
def test_named_rows_need_not_be_a_data_frame(given):
    pd.testing.assert_frame_equal(named_table(given, ["mode", "time"], ""), pd.DataFrame([ROW]))
