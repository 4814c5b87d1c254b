import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from prefelicit.core.blocks import BlockDesign
from prefelicit.core.likelihood import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.newton import find_mode

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(300, 3))
DESIGN = BlockDesign(lambda rows: MATRIX[rows].T, 300, 3)
LATENT = MATRIX @ [1, -2, 0.5] + RNG.logistic(size=300)


def test_two_options_equal_scikit_learn():
    levels = np.sign(LATENT).astype(int)
    mode = find_mode(DESIGN, GradedLikelihood(LINKS["logit"], levels), np.full(3, 2.0))
    peer = LogisticRegression(fit_intercept=False, tol=1e-12, solver="newton-cg")
    peer.fit(MATRIX, levels, sample_weight=0.5)  # as C=0.5, whose name varies by version
    assert mode.converged
    assert mode.coef == pytest.approx(peer.coef_[0], abs=1e-7)


@pytest.mark.parametrize("link", LINKS)
def test_five_options_equal_a_general_optimiser(link):
    likelihood = GradedLikelihood(LINKS[link], np.digitize(LATENT, [-2, -0.5, 0.5, 2]) - 2)
    mode = find_mode(DESIGN, likelihood, np.zeros(3))

    def loss(point):
        return -likelihood.log_probability(MATRIX @ point[:3], np.cumsum(np.exp(point[3:]))).sum()

    peer = minimize(loss, np.zeros(5)).x
    assert mode.coef == pytest.approx(peer[:3], abs=1e-4)
    assert mode.thresholds == pytest.approx(np.cumsum(np.exp(peer[3:])), abs=1e-4)


def test_separable_data_without_a_prior_is_reported():
    levels = np.sign(MATRIX[:, 0]).astype(int)
    mode = find_mode(DESIGN, GradedLikelihood(LINKS["logit"], levels), np.zeros(3))
    assert not mode.converged
    assert (np.sign(mode.margins) == levels).all()
