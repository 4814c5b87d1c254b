"""Context that a training log writes in one row of each query holds for all of its rows."""

import pandas as pd
import pytest

from prefelicit import pairs_from_choices

ROWS = pd.RangeIndex(24)
LOG = pd.DataFrame({"query": ROWS // 3, "user": ROWS // 6, "time": ROWS % 5})
LOG = LOG.assign(chosen=ROWS % 3 == 1, income=10.0 * LOG["user"], rain=LOG["query"] / 2)


def pairs(merged):
    log = LOG.assign(**{name: LOG[name].where(ROWS % 3 == 0) for name in merged})
    return pairs_from_choices(log, user="user")[0]


@pytest.mark.parametrize("merged", [["income"], ["user", "income", "rain"]])
def test_merged_context_changes_nothing(merged):
    pd.testing.assert_frame_equal(pairs(merged), pairs([]), check_dtype=False)


def test_what_may_be_one_options_feature_keeps_its_gaps():
    assert pairs(["rain"])["rain_a"].hasnans
