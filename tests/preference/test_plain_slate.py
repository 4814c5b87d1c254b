"""The short cut for one small slate answers as the general reader does, or declines."""

import warnings

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier
from prefelicit.preference.reader import TableReader

SLATE = pd.DataFrame(
    {
        "user": "7",
        "query": 1,
        "time": [20, 35, 70, 40],
        "toll": [0.5, 2.0, 1.0, 3.0],
        "mode": ["bus", "car", "bus", "bus"],
        "rain": True,
        "note": [[], None, "a", 1],
    },
    index=[9, 3, 3, 0],
)
PLAIN = {
    "as it is": SLATE,
    "pair": SLATE.head(2),
    "single": SLATE.head(1),
    "no user": SLATE.drop(columns="user"),
    "stranger": SLATE.assign(user="new"),
    "numbered user": SLATE.assign(user=7),
    "respelled user": SLATE.assign(user=" 7.0"),
    "other types": SLATE.astype({"time": "Int16", "toll": "float32", "mode": "category"}),
}
NEEDING_CARE = {
    "two users": SLATE.assign(user=["7", "7", "7", "8"]),
    "blank user": SLATE.assign(user=" "),
    "merged user": SLATE.assign(user=["7", None, None, None]),
    "user in the index": SLATE.set_index("user"),
    "two queries": SLATE.assign(query=[1, 1, 2, 2]),
    "query in the index": SLATE.set_index("query"),
    "merged context": SLATE.assign(rain=[1, np.nan, np.nan, np.nan]),
    "gap": SLATE.assign(time=[20, np.nan, 30, 40]),
    "far value": SLATE.assign(time=SLATE["time"] * 60),
    "duration": SLATE.assign(time=pd.to_timedelta(SLATE["time"], "min")),
    "respelled level": SLATE.assign(mode=["Bus", "car", "tram", "bus"]),
    "respelled header": SLATE.rename(columns={"user": "User"}),
    "availability": SLATE.assign(available=[1, 0, 1, 1]),
}


@pytest.fixture(scope="module", params=["auto", "linear"])
def model(request):
    random, n = np.random.default_rng(0), 400
    X = pd.DataFrame({"user": (np.arange(n) % 10).astype(str), "rain": random.integers(2, size=n)})
    for side in "ab":
        X[f"time_{side}"] = random.uniform(10, 60, n)
        X[f"toll_{side}"] = np.where(random.random(n) < 0.2, np.nan, random.uniform(0, 4, n))
        X[f"mode_{side}"] = random.choice(["bus", "car"], n)
    margins = (X["time_b"] - X["time_a"]) * (1 + np.arange(n) % 10 + 5 * X["rain"]) / 50
    won = margins + random.logistic(size=n) > 0
    return PreferenceClassifier(request.param, user="user").fit(X, won)


@pytest.mark.parametrize("case", [*PLAIN, *NEEDING_CARE])
def test_the_short_cut_changes_no_answer(model, case, monkeypatch):
    table = (PLAIN | NEEDING_CARE)[case]
    assert (model.reader_.plain_slate(table, "query", model.users_) is not None) == (case in PLAIN)
    with warnings.catch_warnings(action="ignore"):
        ranked = model.rank(table, "query")
        monkeypatch.setattr(TableReader, "plain_slate", lambda *_: None)
        pd.testing.assert_frame_equal(ranked, model.rank(table, "query"), check_exact=True)


def test_results_do_not_share_their_headers(model):
    model.rank(SLATE).columns.name = "changed"
    assert model.rank(SLATE).columns.name is None
