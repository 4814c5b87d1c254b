import numpy as np
import pytest
from scipy import linalg, special

from prefelicit.core import blocks
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.graded_sites import GradedSites
from prefelicit.core.links import LINKS
from prefelicit.core.propagation import Thresholds, propagate
from prefelicit.core.tastes import Tastes

SPREAD = np.array([[4.0, 1.0], [1.0, 2.0]])


def posterior(levels, features, weights=None, thresholds=()):
    likelihood = GradedLikelihood(LINKS["logit"], levels, weights)
    offsets, users = np.full(len(levels), 0.3), np.zeros(len(levels), dtype=int)
    tastes = Tastes(GradedSites(likelihood), offsets, features, users, SPREAD)
    assert propagate(tastes, Thresholds(np.array(thresholds), False), tol=1e-5, max_sweeps=200)
    return [each[0] for each in tastes.posterior()]


@pytest.mark.parametrize(("scale", "thresholds"), [([-1, 1, 1], []), ([-2, 0, 1, 2], [0.5, 2.0])])
def test_one_posterior_is_close_to_integration_on_a_grid(scale, thresholds):
    features, levels = np.random.default_rng(0).normal(size=(8, 2)), np.resize(scale, 8)
    grid = np.stack(np.meshgrid(*[np.linspace(-10, 10, 201)] * 2), axis=-1).reshape(-1, 2)
    likelihood = GradedLikelihood(LINKS["logit"], levels)
    log_mass = likelihood.log_probability(0.3 + grid @ features.T, np.array(thresholds)).sum(axis=1)
    mass = special.softmax(log_mass - 0.5 * np.vecdot(grid @ np.linalg.inv(SPREAD), grid))
    mean, covariance = posterior(levels, features, thresholds=thresholds)
    assert mean == pytest.approx(mass @ grid, abs=0.02)
    assert covariance == pytest.approx(np.cov(grid.T, aweights=mass, ddof=0), rel=0.08, abs=0.02)


def test_a_weight_equals_repeated_answers():
    features, levels, counts = np.array([[1.0, 2], [-1, 0.5]]), np.array([1, -1]), np.array([3, 1])
    weighted = posterior(levels, features, counts.astype(float))
    repeated = posterior(levels.repeat(counts), features.repeat(counts, axis=0))
    assert weighted[0] == pytest.approx(repeated[0], abs=2e-3)
    assert weighted[1] == pytest.approx(repeated[1], abs=2e-3)


def test_the_gram_integrates_tastes_out_even_when_users_span_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ROWS", 7)
    rng = np.random.default_rng(1)
    users = np.repeat(np.arange(5), [2, 2, 5, 20, 11])
    columns, features = rng.normal(size=(3, 40)), rng.normal(size=(40, 2))
    sites = GradedSites(GradedLikelihood(LINKS["logit"], np.ones(40, int)))
    sites.precision[:] = rng.uniform(0.1, 1, 40)
    tastes = Tastes(sites, np.zeros(40), features, users, SPREAD)
    shared = linalg.block_diag(
        *(features[users == u] @ SPREAD @ features[users == u].T for u in range(5))
    )
    expected = columns @ np.linalg.solve(shared + np.diag(1 / sites.precision), columns.T)
    design = BlockDesign(lambda rows: columns[:, rows], 40, 3)
    assert design.gram(tastes.terms()) == pytest.approx(expected)


def test_the_mean_spread_and_threshold_of_a_mixed_logit_are_recovered():
    rng = np.random.default_rng(2)
    users, features = np.repeat(np.arange(1500), 8), rng.normal(size=(12_000, 2))
    weights = rng.multivariate_normal([1.5, -1], SPREAD, 1500)
    levels = (
        np.digitize(np.vecdot(features, weights[users]) + rng.logistic(size=12_000), [-0.6, 0.6])
        - 1
    )
    fit = PooledFit(GradedLikelihood(LINKS["logit"], levels))
    design, precision = BlockDesign(lambda rows: features[rows].T, 12_000, 2), np.full(2, 0.01)
    coef = fit.solve(design, precision, np.zeros(2), 1e-6)
    fit = PersonalFit(fit, features, users, np.eye(2))
    coef = fit.solve(design, precision, coef, 0.01)
    assert fit.converged
    assert coef == pytest.approx([1.5, -1], abs=0.15)
    assert fit.tastes.spread == pytest.approx(SPREAD, abs=0.5)
    assert fit.thresholds == pytest.approx([0.6], abs=0.05)
