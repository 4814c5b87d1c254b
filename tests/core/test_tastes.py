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


def decisive_users(seed=0):
    """Return a design, a personal fit that is yet to be solved, and the pooled coefficients."""
    rng, users = np.random.default_rng(seed), np.arange(1_500) // 15
    features = rng.normal(size=(len(users), 3))
    margins = np.vecdot(features, rng.normal(3, 2.5, (100, 3))[users])
    levels = np.where(margins + rng.logistic(size=len(users)) > 0, 1, -1)
    design, pooled = BlockDesign.of(features.T), PooledFit(GradedLikelihood(LINKS["logit"], levels))
    coef = pooled.solve(design, np.full(3, 0.01), np.zeros(3), 1e-6)
    return design, PersonalFit(pooled, features, users, 0.25 * np.eye(3)), coef


@pytest.mark.parametrize("switch", [("fits._MOMENTUM", 0), ("tastes._LENGTHENING", 1)], ids=str)
def test_extrapolation_comes_nearer_the_same_answer_in_a_few_sweeps(monkeypatch, switch):
    def size(sweeps):
        monkeypatch.setattr("prefelicit.core.fits._MAX_SWEEPS", sweeps)
        design, fit, coef = decisive_users()
        return fit.solve(design, np.full(3, 0.01), coef, 1e-6).sum()

    limit, early = size(300), size(6)
    monkeypatch.setattr(f"prefelicit.core.{switch[0]}", switch[1])
    assert size(300) == pytest.approx(limit, rel=0.01)
    assert abs(early - limit) < 0.9 * abs(size(6) - limit)


def test_a_rare_column_that_leaves_saturation_does_not_oscillate(monkeypatch):
    """Its earlier Hessian and its sites both say that the data do not mind how far it falls."""
    rng, users = np.random.default_rng(0), np.arange(1_500) // 15
    columns = np.pad(rng.normal(size=(len(users), 3)), [(0, 0), (0, 20)])
    columns[:, 2] = np.arange(len(users)) % 25 == 0
    margins = np.vecdot(columns[:, :2], rng.normal(1, 1, (100, 2))[users]) + 99 * columns[:, 2]
    levels = np.where(margins + rng.logistic(size=len(users)) > 0, 1, -1)
    design, pooled = BlockDesign.of(columns.T), PooledFit(GradedLikelihood(LINKS["logit"], levels))
    pooled.move_to(design.margins(coef := 40 * np.eye(23)[2]))
    fit = PersonalFit(pooled, columns[:, :2], users, 0.25 * np.eye(2))
    coef = fit.solve(design, np.full(23, 1e-9), coef, 0.01)
    monkeypatch.setattr("prefelicit.core.fits._MAX_SWEEPS", 11)
    assert 6 < fit.solve(design, np.full(23, 0.01), coef, 0.01)[2] < 10
    assert fit.converged
