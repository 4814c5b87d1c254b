"""Judges who are careless, reversed or lean to one side."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from prefelicit import PairedComparisonModel, load, save

TRUTH = np.linspace(-2, 2, 12)
GAINS = np.repeat([0, -1, 1], [3, 3, 19])


def votes(gains, answers=80, leans=0, cuts=(0,), seed=0):
    rng = np.random.default_rng(seed)
    judge = np.repeat(np.arange(len(gains)), answers)
    a = rng.integers(12, size=len(judge))
    b = (a + rng.integers(1, 12, size=len(judge))) % 12
    felt = gains[judge] * (TRUTH[a] - TRUTH[b]) + rng.logistic(size=len(judge))
    felt += np.resize(leans, len(gains))[judge]
    return np.c_[a, b], np.sign(felt) * np.searchsorted(cuts, np.abs(felt)), judge


def slope(model):
    return model.strengths_ @ TRUTH / (TRUTH @ TRUTH)


@pytest.mark.parametrize("cuts", [(0,), (0.4, 1.5)])
def test_bad_judges_are_named_and_do_not_flatten_the_scale(cuts):
    X, y, judge = votes(GAINS, cuts=cuts)
    model = PairedComparisonModel().fit(X, y, judge=judge)
    table = model.judges()
    assert {*table.index[:3]} == {*"345"}
    assert {*table.index[3:6]} == {*"012"}
    assert_allclose(table["reliability"], np.sort(GAINS), atol=0.45)
    assert (table["n_answers"] == 80).all()
    assert 0.9 < slope(model) < 1.1
    assert slope(PairedComparisonModel(weigh_judges=False).fit(X, y, judge=judge)) < 0.6
    careful = PairedComparisonModel().fit(X[judge > 5], y[judge > 5], judge=judge[judge > 5])
    assert_allclose(model.strengths_, careful.strengths_, atol=0.1)


@pytest.mark.parametrize(
    ("gains", "answers", "prior"),
    [
        (np.ones(25), 80, "auto"),
        (np.tile(GAINS, 80), 1, "auto"),  # one answer each shows nothing about anyone
        (np.array([1, -0.5]), 200, "auto"),
        (GAINS, 80, None),
    ],
)
def test_judges_count_equally_without_evidence_or_without_a_prior(gains, answers, prior):
    X, y, judge = votes(gains, answers)
    model = PairedComparisonModel(prior=prior).fit(X, y, judge=judge)
    assert (model.judges()["weight"] == 1).all()
    plain = PairedComparisonModel(prior=prior).fit(X, y)
    assert_allclose(model.strengths_, plain.strengths_, atol=1e-3)


def test_judges_with_tastes_of_their_own_do_not_stretch_the_scale():
    rng = np.random.default_rng(0)
    X = np.tile(np.transpose(np.triu_indices(6, 1)), (200, 1))
    judge = np.arange(200).repeat(15)
    tastes = np.linspace(-1, 1, 6) + rng.normal(0, 1.5, (200, 6))
    y = np.sign(tastes[judge, X[:, 0]] - tastes[judge, X[:, 1]] + rng.logistic(size=len(X)))
    plain = PairedComparisonModel().fit(X, y).strengths_
    assert_allclose(PairedComparisonModel().fit(X, y, judge=judge).strengths_, plain, atol=0.03)


def test_a_judge_is_not_confirmed_by_their_own_answers():
    X, y, judge = votes(GAINS)
    alone = np.array([[12, 13], [14, 15], [16, 17]]).repeat(20, axis=0)
    X, y, judge = np.vstack([X, alone]), np.r_[y, [1] * 60], np.r_[judge, [99] * 60]
    table = PairedComparisonModel().fit(X, y, judge=judge).judges()
    assert table["se"].idxmax() == "99"
    assert table.loc["99", "reliability"] < 0.8


def test_bias_is_the_excess_share_of_side_a():
    X, y, judge = votes(np.ones(10), 300, leans=[20, -1, *[0] * 8])
    table = PairedComparisonModel().fit(X, y, judge=judge).judges()
    assert_allclose(table.loc[["0", "1"], "bias"], [0.5, np.mean(y[judge == 1]) / 2], atol=0.06)
    assert {*table.index[table["bias"].abs() > 3 * table["bias_se"]]} == {"0", "1"}
    winners = np.where(y[:, None] > 0, X, X[:, ::-1])
    listed = PairedComparisonModel().fit(winners, np.ones(len(y)), judge=judge).judges()
    assert listed["bias"].isna().all()
    assert_allclose(listed["reliability"], table["reliability"])


def test_weights_equal_repeats_and_the_table_is_stored(tmp_path):
    X, y, judge = votes(GAINS, 40)
    counts = np.where(judge == 7, 0, 1 + np.arange(len(y)) % 2)
    model = PairedComparisonModel().fit(X, y, counts, judge)
    rows = np.repeat(np.arange(len(y)), counts)[::-1]
    repeated = PairedComparisonModel().fit(X[rows], y[rows], judge=judge[rows])
    save(model, tmp_path / "model.skops")
    for other in (repeated, load(tmp_path / "model.skops")):
        assert_frame_equal(other.judges(), model.judges())
        assert_frame_equal(other.leaderboard(), model.leaderboard())
    assert "7" not in model.judges().index


def test_uncertain_weights_widen_the_intervals():
    X, y, judge = votes(np.tile(GAINS, 16), 5)
    model = PairedComparisonModel().fit(X, y, judge=judge)
    weights = model.judges()["weight"][judge.astype(str)].to_numpy()
    known = PairedComparisonModel(weigh_judges=False).fit(X, y, weights, judge)
    assert_allclose(model.strengths_, known.strengths_, atol=1e-3)
    assert (model.leaderboard()["se"] > 1.1 * known.leaderboard()["se"]).all()


def test_a_judge_who_ranks_upside_down_is_found():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"query": np.repeat(range(60), 12), "item": np.tile(range(12), 60)})
    table["judge"] = table["query"] % 10
    felt = np.where(table["judge"] < 2, -1, 1) * TRUTH[table["item"]] + rng.gumbel(size=720)
    table["rank"] = pd.Series(-felt).groupby(table["query"]).rank()
    model = PairedComparisonModel().fit_rankings(table)
    assert {*model.judges().query("reliability < 0").index} == {"0", "1"}
    assert 0.85 < slope(model) < 1.15


def test_a_fit_without_judges_says_how_to_name_them():
    with pytest.raises(ValueError, match="knows no judges"):
        PairedComparisonModel().fit(*votes(GAINS)[:2]).judges()


@pytest.mark.parametrize(("n_judges", "answers"), [(25, 80), (1_000, 5)])
def test_judges_who_only_tie_are_named_and_do_not_flatten_the_scale(n_judges, answers):
    X, y, judge = votes(np.ones(n_judges), answers, cuts=(0.5,))
    idle = judge < n_judges // 5
    assert (PairedComparisonModel().fit(X, y, judge=judge).judges()["weight"] == 1).all()
    model = PairedComparisonModel().fit(X, np.where(idle, 0, y), judge=judge)
    first = model.judges()[: n_judges // 5]
    assert (first.index.astype(int) < n_judges // 5).mean() > 0.95
    assert first[["reliability", "weight"]].max(axis=None) < 0.1
    careful = PairedComparisonModel().fit(X[~idle], y[~idle], judge=judge[~idle])
    assert_allclose(model.strengths_, careful.strengths_, atol=0.05)


def test_ties_between_equal_items_are_no_fault():
    X, y, judge = votes(3 * np.ones(10), cuts=(5,))
    twins = np.tile([5, 6], (80, 1))  # all that an eleventh judge is shown
    model = PairedComparisonModel().fit(
        np.r_[X, twins], np.r_[y, np.zeros(80)], judge=np.r_[judge, np.full(80, 10)]
    )
    assert (model.judges()["weight"] == 1).all()
