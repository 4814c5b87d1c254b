import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, approx_fprime, minimize
from sklearn.linear_model import LogisticRegression

from prefelicit.core import newton
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.newton import Objective, find_mode, joint_hessian
from prefelicit.core.sandwich import cluster_scores, sandwich

RNG = np.random.default_rng(0)
MATRIX = RNG.normal(size=(300, 3))
DESIGN = BlockDesign(lambda rows: MATRIX[rows].T, 300, 3)
LATENT = MATRIX @ [1, -2, 0.5] + RNG.logistic(size=300)


def test_two_options_equal_scikit_learn():
    levels = np.sign(LATENT).astype(int)
    mode = find_mode(Objective(DESIGN, GradedLikelihood(LINKS["logit"], levels), np.full(3, 2.0)))
    peer = LogisticRegression(fit_intercept=False, tol=1e-12, solver="newton-cg")
    peer.fit(MATRIX, levels, sample_weight=0.5)  # as C=0.5, whose name varies by version
    assert mode.converged
    assert mode.coef == pytest.approx(peer.coef_[0], abs=1e-7)


@pytest.mark.parametrize("link", LINKS)
def test_five_options_equal_a_general_optimiser(link):
    likelihood = GradedLikelihood(LINKS[link], np.digitize(LATENT, [-2, -0.5, 0.5, 2]) - 2)
    mode = find_mode(Objective(DESIGN, likelihood, np.zeros(3)))

    def loss(point):
        return -likelihood.log_probability(MATRIX @ point[:3], np.cumsum(np.exp(point[3:]))).sum()

    peer = minimize(loss, np.zeros(5)).x
    assert mode.coef == pytest.approx(peer[:3], abs=1e-4)
    assert mode.thresholds == pytest.approx(np.cumsum(np.exp(peer[3:])), abs=1e-4)


def test_separable_data_without_a_prior_is_reported():
    levels = np.sign(MATRIX[:, 0]).astype(int)
    mode = find_mode(Objective(DESIGN, GradedLikelihood(LINKS["logit"], levels), np.zeros(3)))
    assert not mode.converged
    assert (np.sign(mode.margins) == levels).all()


def graded():
    return GradedLikelihood(LINKS["logit"], np.digitize(LATENT, [-0.5, 0.5]) - 1)


@given(st.integers(0, 10_000))
def test_limits_equal_a_general_optimiser_from_any_start(seed):
    rng = np.random.default_rng(seed)
    limits, likelihood = rng.normal(size=(rng.integers(1, 6), 3)), graded()
    objective = Objective(DESIGN, likelihood, np.ones(3), limits)
    mode = find_mode(objective, rng.normal(size=3))
    peer = minimize(
        lambda point: objective.at(point[:3], np.exp(point[3:]), MATRIX @ point[:3]).value / 300,
        np.zeros(4),
        constraints=LinearConstraint(np.c_[limits, np.zeros(len(limits))], 0),
        tol=1e-14,
    )
    assert mode.converged
    assert (limits @ mode.coef).min() > -1e-8
    assert np.r_[mode.coef, np.log(mode.thresholds)] == pytest.approx(peer.x, abs=1e-4)


@pytest.mark.parametrize("limits", [None, np.array([[1.0, 0, 0], [0, 0, -1]])])
def test_backtracking_recovers_from_a_start_where_full_steps_diverge(limits):
    likelihood = GradedLikelihood(LINKS["logit"], np.sign(LATENT).astype(int))
    objective = Objective(DESIGN, likelihood, np.full(3, 1e-3), limits)
    far = find_mode(objective, np.array([30.0, 30, -30]))
    assert far.converged
    assert far.coef == pytest.approx(find_mode(objective).coef, abs=1e-6)


def test_a_start_where_the_loss_is_flat_is_given_up():
    objective = Objective(DESIGN, graded(), np.full(3, 1e-9))
    far = find_mode(objective, np.array([-1e9, 1e9, 0]), max_iter=10)
    assert far.coef == pytest.approx(find_mode(objective).coef)


def test_extended_steps_save_hessians_where_preferences_are_strong(monkeypatch):
    likelihood = GradedLikelihood(LINKS["logit"], np.sign(MATRIX @ [1, -2, 0.5]).astype(int))
    objective = Objective(DESIGN, likelihood, np.full(3, 1e-2))
    extended = find_mode(objective)
    monkeypatch.setattr(newton, "_MAX_EXTENSIONS", 0)
    assert extended.n_iter <= find_mode(objective).n_iter - 3


def test_the_covariances_equal_those_from_numerical_derivatives():
    likelihood, clusters = graded(), np.arange(300) // 10
    mode = find_mode(Objective(DESIGN, likelihood, np.zeros(3)))
    point = np.r_[mode.coef, mode.thresholds]

    def scores(at):
        def losses(p):
            return -np.bincount(clusters, likelihood.log_probability(MATRIX @ p[:3], p[3:]))

        return np.array([(losses(at + h) - losses(at - h)) / 2e-5 for h in 1e-5 * np.eye(4)]).T

    bread = np.linalg.inv(approx_fprime(point, lambda at: scores(at).sum(axis=0), 1e-5))
    inverse = joint_hessian(DESIGN, mode.terms, np.zeros(3)).inverse()
    assert inverse == pytest.approx(bread, abs=1e-5)
    found = sandwich(cluster_scores(DESIGN, mode.terms, np.zeros(3), clusters), inverse)
    assert found == pytest.approx(
        30 / 29 * np.linalg.multi_dot([bread, scores(point).T, scores(point), bread]), abs=1e-5
    )
