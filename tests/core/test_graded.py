import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime

from prefelicit.core.graded import GradedLikelihood, cut_points, level_probabilities
from prefelicit.core.links import LINKS

SCALES = [[-1, 1], [-1, 0, 1], [-2, -1, 1, 2], [-3, -2, -1, 0, 1, 2, 3]]
DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm}


@pytest.fixture(params=[(link, scale) for link in LINKS for scale in SCALES], ids=str)
def case(request):
    link, scale = request.param
    rng = np.random.default_rng(0)
    levels = np.resize(scale, 14)
    likelihood = GradedLikelihood(LINKS[link], levels, rng.uniform(0.5, 2, 14))
    thresholds = np.cumsum(rng.uniform(0.3, 1, likelihood.n_thresholds))
    return link, scale, likelihood, rng.normal(size=14), thresholds


def test_probabilities_and_loss_equal_scipy(case):
    link, scale, likelihood, margins, thresholds = case
    cuts = cut_points(thresholds, likelihood.ties)
    expected = np.diff(DISTRIBUTIONS[link].cdf(cuts - margins[:, None]), prepend=0, append=1)
    observed = np.log(expected[np.arange(14), np.searchsorted(scale, likelihood.levels)])
    assert level_probabilities(LINKS[link], margins, cuts) == pytest.approx(expected)
    assert likelihood.log_probability(margins, thresholds) == pytest.approx(observed)
    loss = likelihood.evaluate(margins, thresholds).loss
    assert loss == pytest.approx(-likelihood.weights @ observed)


def test_derivatives_equal_numerical_ones(case):
    _, _, likelihood, margins, thresholds = case

    def terms(point):
        return likelihood.evaluate(point[:14], point[14:])

    def gradient(point):
        return np.r_[terms(point).slope, terms(point).threshold_slopes.sum(axis=0)]

    point = np.r_[margins, thresholds]
    at = terms(point)
    hessian = np.block([[np.diag(at.curvature), at.cross], [at.cross.T, at.threshold_hessian]])
    assert gradient(point) == pytest.approx(approx_fprime(point, lambda p: terms(p).loss), abs=1e-4)
    assert hessian == pytest.approx(approx_fprime(point, gradient), abs=1e-4)


def test_probabilities_mirror_exactly(case):
    link, _, likelihood, margins, thresholds = case
    cuts = cut_points(thresholds, likelihood.ties)
    forward = level_probabilities(LINKS[link], margins, cuts)
    assert (forward == level_probabilities(LINKS[link], -margins, cuts)[:, ::-1]).all()


def test_extreme_margins_stay_finite(case):
    _, _, likelihood, margins, thresholds = case
    terms = likelihood.evaluate(1e3 * np.sign(margins), thresholds)
    assert np.isfinite([terms.loss, *terms.slope, *terms.curvature]).all()
