import numpy as np
import pytest
from scipy import stats

from prefelicit.datasets.synthetic import (
    FAMILIES,
    make_comparisons,
    make_routes,
    make_utility,
    thurstone_noise,
)


@pytest.mark.parametrize("gap", [-1.0, 0.2, 3.0])
def test_noise_keeps_a_sign_as_often_as_thurstone_says(gap):
    kept = thurstone_noise(np.full(100_000, gap), 2.0, random_state=0) == np.sign(gap)
    assert kept.mean() == pytest.approx(stats.norm.cdf(abs(gap) / 2), abs=0.005)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("dimension", "n_features"), [(15, 2), (35, 2), (3, 1), (20, 8)])
def test_utilities_have_their_dimension_and_unit_spread(family, dimension, n_features):
    utility = make_utility(family, dimension, n_features, random_state=0)
    points = np.random.default_rng(1).random((5000, n_features))
    terms = utility.terms(points)
    assert np.linalg.matrix_rank(terms - terms.mean(axis=0)) == dimension
    assert utility(points).std() == pytest.approx(1, abs=0.1)


def test_dimension_15_is_cubic_on_each_of_two_axes():
    points = np.random.default_rng(0).random((100, 2))
    values = make_utility("polynomial", 15, random_state=0)(points)
    cubics = np.polynomial.polynomial.polyvander2d(*points.T, [3, 3])
    assert cubics @ np.linalg.lstsq(cubics, values)[0] == pytest.approx(values)


def test_noise_changes_the_answers_and_not_the_points():
    utility = make_utility(random_state=0)
    X, clean, truth = make_comparisons(utility, 500, random_state=1)
    noisy_X, noisy, _ = make_comparisons(utility, 500, noise=0.5, random_state=1)
    assert truth == pytest.approx(utility(X[["x0_a", "x1_a"]]) - utility(X[["x0_b", "x1_b"]]))
    assert X.equals(noisy_X)
    assert 0.05 < (clean != noisy).mean() < 0.2


def test_routes_are_chosen_by_the_logit_of_their_true_utility():
    log, truth = make_routes(n_users=200, n_queries=50, n_options=2, random_state=0)
    gaps = truth[::2] - truth[1::2]
    better_won = (log["chosen"].to_numpy()[::2] == 1) == (gaps > 0)
    assert better_won.mean() == pytest.approx(stats.logistic.cdf(np.abs(gaps)).mean(), abs=0.015)
