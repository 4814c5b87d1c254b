"""What a paper reports, against textbook answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from prefelicit import PairedComparisonModel
from prefelicit.rating import fit_each, join_ids
from tests.rating.test_reliability import GAINS, TRUTH, votes

# A chain: each difference is the log-odds of its own pair, and variances add along it.
CHAIN = [["x", "y"], ["x", "y"], ["y", "z"], ["y", "z"]], [1, -1, 1, -1], [30, 10, 20, 5]


def test_differences_and_the_reference_along_a_chain():
    model = PairedComparisonModel(prior=None).fit(*CHAIN)
    leads, errors = np.log([3, 12, 4]), np.sqrt([2 / 15, 2 / 15 + 1 / 4, 1 / 4])
    table = model.differences()
    assert table.index.tolist() == [("x", "y"), ("x", "z"), ("y", "z")]
    expected = np.c_[leads, errors, leads - 1.959964 * errors, 2 * stats.norm.sf(leads / errors)]
    assert_allclose(table[["difference", "se", "low", "p_value"]], expected, rtol=1e-5)
    board = model.leaderboard(reference="z")[["strength", "se"]]
    assert_allclose(board, [*np.c_[leads, errors][1:], [0, 0]], rtol=1e-5)
    with pytest.raises(ValueError, match="no item 'w'"):
        model.differences([["x", "w"]])


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_three_wins_in_four_are_one_jod_or_191_elo(link):
    model = PairedComparisonModel(link, prior=None).fit(*CHAIN)
    assert model.leaderboard(reference="y", unit="jod").strength["x"] == pytest.approx(1)
    lead = model.differences([["x", "y"]], unit="elo").difference.item()
    assert 1 / (1 + 10 ** (-lead / 400)) == pytest.approx(0.75)


@pytest.mark.parametrize("ladder", [False, True])
def test_differences_agree_with_the_centred_errors(ladder):
    """The variances of all differences sum to n times those of the centred strengths."""
    X, y, judge = votes(np.ones(25), 400, cuts=(0.4, 1.5))
    rows = np.abs(X[:, 0] - X[:, 1]) <= (1 if ladder else 12)
    for judges in (None, judge[rows]):
        model = PairedComparisonModel(advantage=True).fit(X[rows], y[rows], judge=judges)
        assert bool(model._posterior.trend.size) == ladder
        found = (model.differences().se ** 2).sum()
        assert found == pytest.approx(12 * (model.leaderboard().se ** 2).sum(), rel=1e-3)


def test_unlinked_items_have_no_difference():
    model = PairedComparisonModel().fit([[1, 2], [3, 4]], [1, -1])
    assert len(model.differences()) == 2
    assert model.leaderboard(reference=1).strength[[3, 4]].sum() == pytest.approx(0)
    with pytest.raises(ValueError, match="links 1 with 3"):
        model.differences([[1, 3]])


def test_rank_intervals_use_the_correlation_of_the_errors():
    """x is surely just above y, though both are unsure against z."""
    model = PairedComparisonModel(prior=None).fit(*CHAIN[:2], [5500, 4500, 2, 2])
    board = model.leaderboard(rank_intervals=True)[["rank_low", "rank_high"]]
    assert board.loc[["x", "y", "z"]].to_numpy().tolist() == [[1, 2], [2, 3], [1, 3]]


def test_deviance_is_the_g_test_of_the_fitted_counts():
    pairs = [["x", "y"], ["y", "z"], ["z", "x"]]
    wins = np.array([30, 28, 25])
    model = PairedComparisonModel(prior=None)
    model.fit(pairs * 2, [1] * 3 + [-1] * 3, np.r_[wins, 40 - wins])
    expected = 40 * model.predict_proba(pairs).T.ravel()
    g = stats.power_divergence(np.r_[40 - wins, wins], expected, ddof=4, lambda_=0)
    assert_allclose(model.deviance_test(), [g.statistic, 1, g.pvalue])
    assert model.wins(["x", "y"]).to_numpy().tolist() == [[0, 30], [10, 0]]
    assert np.isnan(model.fit(*CHAIN).deviance_test().pvalue)


def test_judges_who_repeat_themselves_add_no_evidence_against_the_scale():
    X, y, judge = votes(np.ones(3_000) / 4, 1)
    once = PairedComparisonModel(prior=None).fit(X, y).deviance_test()
    model = PairedComparisonModel(prior=None).fit(X, y, judge=judge)
    assert_allclose(model.deviance_test(), once)
    thrice = model.fit(X, y, np.full(len(y), 3), judge).deviance_test()
    assert_allclose(thrice, once, rtol=0.02, atol=0.03)


def test_sparse_tables_that_fit_are_seldom_rejected():
    tests = [
        PairedComparisonModel()
        .fit(*votes(np.ones(4), 70, cuts=(0.8,), seed=seed)[:2])
        .deviance_test()
        for seed in range(20)
    ]
    assert 0.3 < np.mean([test.pvalue for test in tests]) < 0.75


def test_the_scales_reliability_is_its_squared_correlation_with_the_truth():
    fits = [PairedComparisonModel().fit(*votes(np.ones(1), 150, seed=k)[:2]) for k in range(15)]
    true = np.mean([np.corrcoef(fit.strengths_, TRUTH)[0, 1] ** 2 for fit in fits])
    assert np.mean([fit.scale_reliability() for fit in fits]) == pytest.approx(true, abs=0.05)


def test_each_part_is_fitted_alone_on_the_scale_of_the_whole():
    X, y, judge = votes(GAINS, cuts=(0.5,))
    by = np.where(y < 0, "all", np.resize(["all", "no losses"], len(y)))
    for name, model in fit_each(PairedComparisonModel(), X, y, by, judge=judge).items():
        rows = by == name
        alone = PairedComparisonModel(scale="signed").fit(X[rows], y[rows], judge=judge[rows])
        assert_allclose(model.strengths_, alone.strengths_)


def test_joined_ids_may_not_collide():
    table = pd.DataFrame({"kind": ["a_b", "a"], "level": ["c", "b_c"]})
    with pytest.raises(ValueError, match="would be the item 'a_b_c'"):
        join_ids(table, ["kind", "level"])
