import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from prefelicit.elicitation.posterior import Evidence, infer
from prefelicit.elicitation.questions import _CAUTION, Beliefs, chances_of_best, gains


def answers(n, width, seed=0):
    rng = np.random.default_rng(seed)
    design, offsets = rng.normal(size=(n, width)), rng.normal(0, 0.3, n)
    margins = offsets + design @ rng.normal(size=width) + rng.logistic(size=n)
    return Evidence(design, offsets, np.sign(margins).astype(int))


@pytest.mark.parametrize("n", [3, 12])  # solved by answers, and by weights
def test_the_mixture_matches_importance_sampling(n):
    evidence = answers(n, 4)
    variances, noises = np.array([[1, 1, 1, 1], [2, 0.1, 0.1, 0.0], [1, 1, 1, 1]]), [1, 0.5, 0.3]
    odds = np.array([0.5, 0.2, 0.3])
    found = infer(evidence, variances, np.array(noises), np.log(odds), 1.0)

    draws = np.random.default_rng(1).normal(size=(3, 150_000, 4)) * np.sqrt(variances)[:, None]
    margins = (evidence.offsets + draws @ evidence.design.T) / np.array(noises)[:, None, None]
    weights = special.expit(evidence.grades * margins).prod(axis=2) * odds[:, None]
    weights /= weights.sum()
    draws = draws.reshape(-1, 4)
    assert_allclose(found.shares, weights.sum(axis=1), atol=0.02)
    assert_allclose(found.mean, weights.ravel() @ draws, atol=0.04)
    assert_allclose(found.covariance, np.cov(draws.T, aweights=weights.ravel()), atol=0.05)


def test_the_chance_of_best_between_two_is_a_normal_tail():
    beliefs = Beliefs(np.array([1.0, 0]), np.eye(2), np.eye(2), np.ones(2), np.arange(2))
    chances = chances_of_best(beliefs, np.random.default_rng(0))
    assert_allclose(chances, special.ndtr([0.5, -0.5]), atol=0.03)


def test_gains_are_the_mutual_information():
    rng = np.random.default_rng(0)
    beliefs = Beliefs(rng.normal(size=5), rng.normal(size=(5, 2)), np.eye(2), *np.zeros((2, 5)))
    draws = beliefs.mean + rng.normal(size=(40_000, 2)) @ beliefs.design.T
    wins = special.expit((draws[:, :, None] - draws[:, None]) / 0.5)

    def bits(p):
        return (special.entr(p) + special.entr(1 - p)) / np.log(2)

    exact = bits(wins.mean(axis=0)) - bits(wins).mean(axis=0)
    assert_allclose(gains(beliefs, 0.5 / _CAUTION), exact, atol=0.04)
