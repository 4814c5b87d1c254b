import numpy as np
import pytest
from scipy import special
from scipy.optimize import approx_fprime, minimize

from prefelicit.core import blocks
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.newton import Objective, find_mode, joint_hessian

NO_THRESHOLDS = np.empty(0)


def test_the_mode_and_covariance_equal_those_of_a_softmax(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 7)  # so that choices span blocks
    rng = np.random.default_rng(0)
    slates = [rng.normal(size=(size, 2)) for size in rng.integers(2, 20, 60)]
    slates = [x[np.argsort(-x @ [1, -0.5] - rng.gumbel(size=len(x)))] for x in slates]
    weights = rng.uniform(0.5, 2, 60)
    matrix = np.vstack([x[0] - x[1:] for x in slates])
    choices = np.repeat(np.arange(60), [len(x) - 1 for x in slates])
    design = BlockDesign(lambda rows: matrix[rows].T, *matrix.shape)
    mode = find_mode(Objective(design, ChoiceLikelihood(choices, weights[choices]), np.zeros(2)))

    def gradient(coef):
        return weights @ [special.softmax(x @ coef) @ x - x[0] for x in slates]

    peer = minimize(lambda w: -weights @ [special.log_softmax(x @ w)[0] for x in slates], [0, 0])
    assert mode.converged
    assert (mode.value, *mode.coef) == pytest.approx((peer.fun, *peer.x), abs=1e-5)
    hessian = approx_fprime(mode.coef, gradient)
    covariance = joint_hessian(design, mode.terms, np.zeros(2)).inverse()
    assert covariance == pytest.approx(np.linalg.inv(hessian), rel=1e-4)
    assert mode.terms.curvature_along(matrix[:, 0]) == pytest.approx(hessian[0, 0], rel=1e-4)


def test_a_choice_of_two_is_a_logistic_pair_even_at_extreme_margins():
    margins = np.array([-900.0, -2, 0, 3, 900])
    choice = ChoiceLikelihood(np.arange(5)).evaluate(margins, NO_THRESHOLDS)
    pair = GradedLikelihood(LINKS["logit"], np.ones(5, int)).evaluate(margins, NO_THRESHOLDS)
    assert choice.loss == pytest.approx(pair.loss)
    assert choice.slope == pytest.approx(pair.slope)
    assert choice.curvature_along(np.ones(5)) == pytest.approx(pair.curvature.sum())
