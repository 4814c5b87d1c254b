"""The default prior where who meets whom follows strength, and predictions under it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

from prefelicit import PairedComparisonModel, load, save
from prefelicit.rating import design, modes, standard_errors
from prefelicit.rating.graph import Graph
from tests.rating.test_model import simulate


def rungs(levels, count=1):
    items = np.arange(count * levels).reshape(count, levels)
    return np.c_[items[:, :-1].ravel(), items[:, 1:].ravel()]


def fit_rungs(pairs, prior="auto"):
    """The upper level wins 19 of 30 on each rung."""
    y, counts = np.repeat([[-1, 1], [19, 11]], len(pairs), axis=1)
    return PairedComparisonModel(prior=prior).fit(np.vstack([pairs, pairs]), y, counts)


@pytest.mark.parametrize("levels", [6, 12, 60, 700])
def test_a_ladder_keeps_its_height(levels):
    top = fit_rungs(rungs(levels)).leaderboard().loc[levels - 1]
    height = (levels - 1) / 2 * np.log(19 / 11)
    assert top.strength == pytest.approx(height, rel=0.1)
    assert top.low < height < top.high


def test_more_ladders_than_the_trend_has_columns(monkeypatch):
    monkeypatch.setattr(modes, "_MOST_MODES", 40)
    tops = fit_rungs(rungs(10, count=80)).strengths_[9::10]
    assert_allclose(tops, 4.5 * np.log(19 / 11), rtol=0.2)


def grid():
    cells = np.arange(36).reshape(6, 6)
    pairs = np.vstack([np.c_[each[:-1].ravel(), each[1:].ravel()] for each in (cells, cells.T)])
    return 0.3 * (cells // 6 + cells % 6).ravel(), pairs.repeat(10, axis=0)


def divisions():
    within = np.transpose(np.triu_indices(12, 1))
    across = np.c_[np.arange(24), np.arange(12, 36)]
    truth = np.repeat([0, 1, 2], 12) + np.tile(np.linspace(-0.4, 0.4, 12), 3)
    return truth, np.vstack([within, within + 12, within + 24, across] * 2)


@pytest.mark.parametrize(
    ("truth", "X"), [(0.15 * np.arange(20), rungs(20).repeat(30, axis=0)), grid(), divisions()]
)
def test_intervals_cover_and_errors_are_no_worse_than_the_exact_fits(truth, X):
    rng, truth = np.random.default_rng(0), truth - truth.mean()
    covered, errors = [], []
    for _ in range(40):
        y = truth[X[:, 0]] - truth[X[:, 1]] + rng.normal(size=len(X)) > 0
        fits = [PairedComparisonModel("probit", prior=p).fit(X, y) for p in ("auto", 30.0)]
        board = fits[0].leaderboard().sort_index()
        covered.append((board.low < truth) & (truth < board.high))
        errors.append([np.mean((fit.strengths_ - truth) ** 2) for fit in fits])
    assert np.mean(covered) > 0.9
    assert np.divide(*np.mean(errors, axis=0)) < 1.1**2


def test_one_result_between_two_leagues_leaves_their_gap_open():
    X, y, _ = simulate(0, cuts=[0])
    board = PairedComparisonModel().fit(np.vstack([X, X + 8, [[0, 8]]]), [*y, *y, 1]).leaderboard()
    gap = board.strength[0] - board.strength[8]
    assert 0 < gap < 3
    assert board.se.min() > gap / 4


@pytest.mark.parametrize(("n_items", "n_rows"), [(20, 100), (200, 600), (2000, 20_000)])
def test_random_opponents_have_no_slow_mode(n_items, n_rows):
    X = simulate(0, n_items, n_rows)[0]
    assert not PairedComparisonModel().fit(X, np.arange(n_rows) % 2)._posterior.trend.size


def test_iterated_modes_against_dense_ones(monkeypatch):
    graph, counts = Graph(*rungs(400).T, np.zeros(400, int)), np.full(399, 30.0)
    exact = modes.slow_modes(graph, counts)
    monkeypatch.setattr(modes, "_EXACT_ITEMS", 0)
    monkeypatch.setattr(modes, "_MOST_MODES", 20)
    found = modes.slow_modes(graph, counts)
    assert (exact.is_complete, found.is_complete) == (True, False)
    assert_allclose(found.rates[:5], exact.rates[:5], rtol=0.01)
    assert linalg.subspace_angles(found.vectors[:, :3], exact.vectors[:, :3]).max() < 0.01


def test_large_fits_with_a_trend_agree_with_dense_ones(monkeypatch):
    rng = np.random.default_rng(0)
    a = rng.integers(290, size=6000)
    X = np.c_[a, a + rng.integers(1, 11, 6000), rng.integers(2, size=6000)]
    y = np.clip(np.round((X[:, 0] - X[:, 1]) / 20 + X[:, 2] + rng.logistic(size=6000)), -1, 1)
    monkeypatch.setattr(design, "DENSE_ITEMS", 1000)
    dense = PairedComparisonModel().fit(X, y)
    expected = dense.leaderboard().sort_index(), dense.coef_table(), dense.predict_proba(X)
    for name in ("DENSE_ITEMS", "EXACT_ITEMS"):
        monkeypatch.setattr(design, name, 0)
    for name in ("EXACT_ITEMS", "_EXACT_MARGIN_ITEMS"):
        monkeypatch.setattr(standard_errors, name, 0)
    model = PairedComparisonModel().fit(X, y)
    assert_allclose(model.strengths_, dense.strengths_, atol=1e-3)
    assert_allclose(model.leaderboard().sort_index().se, expected[0].se, rtol=0.03)
    assert_allclose(model.coef_table(), expected[1], rtol=1e-3)
    assert_allclose(model.predict_proba(X), expected[2], atol=1e-3)


@pytest.mark.parametrize(("link", "noise"), [("logit", stats.logistic), ("probit", stats.norm)])
def test_probabilities_average_over_the_posterior(link, noise, tmp_path):
    fitted = PairedComparisonModel(link, prior=2.0).fit([["x", "y"]] * 4, [1, 1, 1, -1])
    save(fitted, tmp_path / "model.skops")
    x = fitted.leaderboard().loc["x"]
    # Two strengths sum to zero. A stranger has the prior's variance, and their mean half of it.
    margins = [(2 * x.strength, 2 * x.se), (x.strength, np.sqrt(x.se**2 + 4 + 2))]
    expected = [stats.norm(*each).expect(noise.cdf) for each in margins]
    for model in (fitted, load(tmp_path / "model.skops")):
        assert_allclose(model.predict_proba([["x", "y"], ["x", "new"]])[:, 1], expected, atol=1e-4)


def test_an_exact_fit_predicts_from_its_estimate():
    model = PairedComparisonModel(prior=None).fit([["x", "y"]] * 4, [1, 1, 1, -1])
    assert model.predict_proba([["x", "y"]])[0, 1] == pytest.approx(special.expit(np.log(3)))


def test_the_prediction_is_the_median_grade():
    model = PairedComparisonModel().fit([["x", "y"]] * 3, [1, 0, -1], [45, 20, 35])
    assert model.predict_proba([["x", "y"]]).argmax() == 2
    assert model.predict([["x", "y"]]).tolist() == [0]
