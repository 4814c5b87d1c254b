"""Changes to the data that must not change the answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefelicit import PreferenceClassifier
from tests.preference.routes import route_pairs, swapped

MODELS = [
    {},
    {"user": None},
    {"basis": "haar", "C": 1.0, "user": None},
    {"basis": "spline"},
    {"monotonic": {"cost": -1}},
    {"classifier": "forest"},
]


def swap_rows(X, flip):
    return pd.concat([X[~flip], swapped(X[flip])])


def swap_some_sides(X, y, rng):
    flip = rng.random(len(y)) < 0.5
    return swap_rows(X, flip), np.r_[y[~flip], -y[flip]]


def put_winners_first(X, y, rng):
    return swap_rows(X, y < 0), np.ones(len(y), int)


def shuffle_rows(X, y, rng):
    order = rng.permutation(len(y))
    return X.iloc[order], y[order]


def drop_the_query_ids(X, y, rng):
    return X.reset_index(drop=True), y


def respell(X):
    texts = [name for name in X if name.startswith(("user", "purpose", "weather"))]
    return X.assign(**{name: X[name].map(lambda text: f"z{str(text)[::-1]}") for name in texts})


def change_units(X):
    return X.assign(
        time_a=X.time_a / 60 + 5,
        time_b=X.time_b / 60 + 5,
        cost_a=X.cost_a * 100,
        cost_b=X.cost_b * 100,
    )


def fitted(setting, X, y, **weights):
    model = PreferenceClassifier(**({"user": "user"} | setting))
    return model.fit(X if model.user else X.drop(columns="user"), y, **weights)


@pytest.mark.parametrize("setting", MODELS, ids=str)
@settings(max_examples=2)
@given(seed=st.integers(0, 10_000), n_options=st.integers(2, 3))
def test_the_answer_depends_only_on_what_the_data_say(setting, seed, n_options):
    X, y = route_pairs(10, 8, n_options, seed)
    y, rng = np.asarray(y), np.random.default_rng(seed)
    model = fitted(setting, X, y)
    assert (model.predict_proba(X) == model.predict_proba(swapped(X))[:, ::-1]).all()
    expected = pytest.approx(model.decision_function(X), abs=1e-6)
    for change in (swap_some_sides, put_winners_first, shuffle_rows, drop_the_query_ids):
        assert fitted(setting, *change(X, y, rng)).decision_function(X) == expected, change.__name__
    for change in (respell, change_units):
        assert fitted(setting, change(X), y).decision_function(change(X)) == expected, (
            change.__name__
        )


@pytest.mark.parametrize("setting", MODELS, ids=str)
@settings(max_examples=3)
@given(seed=st.integers(0, 10_000), n_options=st.integers(2, 3))
def test_a_weight_equals_repeated_rows(setting, seed, n_options):
    X, y = route_pairs(10, 8, n_options, seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(counts)
    repeated = fitted(setting, X.iloc[rows], np.asarray(y)[rows]).decision_function(X)
    assert fitted(setting, X, y, sample_weight=counts).decision_function(X) == pytest.approx(
        repeated, abs=1e-6
    )
