"""Each short cut for large data is taken where the plan says, and leads to about the same fit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from benchmarks.synthetic_slates import slates
from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.plan import Plan
from tests.preference.routes import pairs_of
from tests.preference.test_personal import answers

SMALL = Plan.for_rows(1_000)


def ripple(x):
    return x[0] + x[1] + 0.05 * np.sin(9 * x[1])


@pytest.fixture
def fit(monkeypatch):
    """Fit under a changed plan. Return the model, and the rows and type of each design built."""
    designs, build = [], EncodedPairs.design

    def recording(self, lift, size, dtype=np.float64):
        designs.append((len(self), np.dtype(dtype).name))
        return build(self, lift, size, dtype)

    def fit(model, data, **changes):
        designs.clear()
        monkeypatch.setattr(Plan, "for_rows", lambda n_rows: replace(SMALL, **changes))
        return model.fit(*data), set(designs)

    monkeypatch.setattr(EncodedPairs, "design", recording)
    return fit


@pytest.mark.parametrize(
    ("rows", "changed"),
    [
        (20_000, {"warm_start_rows", "retuning_rounds"}),
        (40_001, {"search_stages"}),
        (80_001, {"spread_rows"}),
        (300_000, {"retuning_rounds", "single_precision", "exact_covariance"}),
        (1_200_001, {"population_rows"}),
    ],
)
def test_where_the_plan_changes(rows, changed):
    before, after = vars(Plan.for_rows(rows - 1)), vars(Plan.for_rows(rows))
    assert {name for name in after if after[name] != before[name] and "tol" not in name} == changed


@pytest.mark.parametrize(
    ("basis", "C", "dtype"),
    [("fourier", 1.0, "float32"), ("fourier", np.inf, "float64"), ("fourier", "auto", "float32")],
)
def test_a_warm_start_and_single_precision(fit, basis, C, dtype):
    data = pairs_of(ripple, 4_000, 2, noise=1)
    plain, _ = fit(PreferenceClassifier(basis, C=C), data)
    warm, designs = fit(PreferenceClassifier(basis, C=C), data, warm_start_rows=500)
    assert designs == {(500, "float64"), (4_000, dtype)}
    assert warm.predict_proba(data[0]) == pytest.approx(plain.predict_proba(data[0]), abs=2e-3)


def test_an_ill_conditioned_basis_keeps_double_precision(fit):
    X, y = pairs_of(ripple, 4_000, 2, noise=1)
    X[:, [1, 3]] = X[:, [0, 2]] + 1e-3 * X[:, [1, 3]]
    _, designs = fit(PreferenceClassifier("linear", C=1e4), (X, y), warm_start_rows=500)
    assert designs == {(500, "float64"), (4_000, "float64")}


def test_a_second_sample_continues_the_search(fit):
    data, points = pairs_of(ripple, 6_000, 2), np.random.default_rng(1).random((1_000, 2))
    first, both = (
        stats.kendalltau(
            fit(PreferenceClassifier(), data, search_stages=stages)[0].utility(points),
            ripple(points.T),
        ).statistic
        for stages in ([(100, 10)], [(100, 10), (5_000, 3)])
    )
    assert both > max(0.98, first + 0.01)


@pytest.mark.parametrize(
    ("changes", "design"),
    [
        ({"spread_rows": 600}, (600, "float64")),
        ({"single_precision": True}, None),
        ({"retuning_rounds": 0}, None),
        ({"exact_covariance": False}, None),
    ],
    ids=str,
)
def test_short_cuts_with_personal_tastes(fit, changes, design):
    X, _ = data = answers(spread=4, n_answers=12)
    plain, plain_designs = fit(PreferenceClassifier("linear", user="user"), data)
    short, designs = fit(PreferenceClassifier("linear", user="user"), data, **changes)
    assert designs - plain_designs == ({design} if design else set())
    assert short.predict_proba(X) == pytest.approx(plain.predict_proba(X), abs=0.05)
    assert short.slopes()["se"].tolist() == pytest.approx(plain.slopes()["se"].tolist(), rel=0.1)


def test_a_search_on_a_sample_of_users_hands_on_its_tastes(fit):
    X, _ = data = answers(spread=4, n_answers=12)
    plain, _ = fit(PreferenceClassifier(user="user"), data)
    short, _ = fit(PreferenceClassifier(user="user"), data, search_stages=[(400, 4), (800, 2)])
    assert np.abs(short.predict_proba(X) - plain.predict_proba(X)).mean() < 0.015


@pytest.mark.parametrize("n_options", [2, 4])
def test_users_outside_the_population_sample_get_their_own_tastes(fit, monkeypatch, n_options):
    monkeypatch.setattr("prefelicit.preference.user_batches._BATCH_ROWS", 2_000)
    log = slates(n_options, 1_000, 8, spread=3)
    log["user"] = log["user"].where(log["user"] > 5)
    X, _ = data = pairs_from_choices(log, user="user")
    plain, _ = fit(PreferenceClassifier(user="user"), data)
    short, designs = fit(PreferenceClassifier(user="user"), data, population_rows=len(X) // 2)
    assert max(rows for rows, _ in designs) < 0.6 * len(X)
    own, strangers = plain.predict_proba(X), plain.predict_proba(X.assign(user=None))
    assert np.abs(short.predict_proba(X) - own).mean() < 0.15 * np.abs(strangers - own).mean()
    assert short.log_likelihood_ == pytest.approx(plain.log_likelihood_, rel=0.04)
