"""Message passing against exact sums, with the learned priors held at their first guesses."""

from itertools import product
from unittest import mock

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import norm

from prefelicit.panel.jury import Jury
from prefelicit.panel.marks import MarkBeliefs
from prefelicit.panel.smooth import SmoothBeliefs
from prefelicit.panel.subjuries import offset_variances

TOP = 4
AUTHOR = np.array([0, 0, 1, 1])
PROJECT = np.repeat(np.arange(4), 2)
EXPERT = np.array([0, 1, 1, 2, 2, 0, 0, 1])
CASES = [[0, 1, 1, 1, 3, 4, 2, 4], [2, 2, 4, 1, 0, 0, 3, 2], [4, 4, 3, 4, 1, 3, 0, 2]]


def settled(kind, scores):
    beliefs = kind(Jury(np.array(scores, float), EXPERT, PROJECT, AUTHOR, 3, 2, TOP))
    for _ in range(120):
        beliefs.sweep(learn=False)
    return beliefs


def bell(value, centre, spread):
    return norm.pdf(value, centre, spread) / sum(
        norm.pdf(m, centre, spread) for m in range(TOP + 1)
    )


def summarise(values, weights):
    mean = np.average(values, 0, weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, 0, weights))


@pytest.mark.parametrize("scores", CASES)
def test_integer_posteriors_agree_with_enumeration_to_a_tenth_of_a_mark(scores):
    beliefs = settled(MarkBeliefs, scores)
    states = np.array(list(product(range(TOP + 1), repeat=6)))
    levels, authors = states[:, :4], states[:, 4:]
    counts = (authors[:, :, None] == np.arange(TOP + 1)).sum(axis=1)
    weights = np.exp(gammaln(counts + 3).sum(axis=1))  # a Dirichlet prior on authors' levels
    weights *= bell(levels, authors[:, AUTHOR], beliefs.p.value).prod(axis=1)
    z, prior = np.linspace(-4, 4, 17), beliefs.spreads.population
    spreads = np.exp(prior.centre + prior.width.value * z)
    table = bell(np.array(scores)[:, None, None], np.arange(TOP + 1)[:, None], spreads)
    for expert in range(3):
        own = np.flatnonzero(expert == EXPERT)
        weights *= table[own, levels[:, PROJECT[own]]].prod(axis=1) @ norm.pdf(z)

    found = beliefs.estimates()
    mean, variance = np.hstack([found.projects, found.authors])
    np.testing.assert_allclose([mean, np.sqrt(variance)], summarise(states, weights), atol=0.1)


@pytest.mark.parametrize("scores", CASES)
def test_continuous_posteriors_agree_with_sampling_to_a_tenth_of_a_mark(scores):
    beliefs = settled(SmoothBeliefs, scores)
    rng, n = np.random.default_rng(0), 400_000

    def draw(population, size):
        return rng.normal(population.centre, population.width.value, (n, size))

    kind = rng.choice(3, (n, 4), p=beliefs.mixture_weights)
    deviations = rng.normal(np.array([0, -2, 2])[kind], np.array([1, 2, 2])[kind])
    levels = draw(beliefs.authors, 2)[:, AUTHOR] + beliefs.p.value * deviations
    gained = draw(beliefs.gains, 3)[:, EXPERT] * (levels[:, PROJECT] - beliefs.middle)
    centres = beliefs.middle + gained + draw(beliefs.offsets, 3)[:, EXPERT]
    spreads = np.exp(draw(beliefs.spreads.population, 3))[:, EXPERT]
    edges = np.array([-np.inf, 0.5, 1.5, 2.5, 3.5, np.inf])
    above, below = (norm.cdf(edges[np.add(scores, i)], centres, spreads) for i in (1, 0))

    mean, variance = beliefs.levels
    expected = summarise(levels, (above - below).prod(axis=1))
    np.testing.assert_allclose([mean, np.sqrt(variance)], expected, atol=0.1)


def test_the_variance_that_offsets_add_equals_a_dense_inverse():
    precision = np.random.default_rng(0).uniform(2, 9, 8)
    expert = np.array([0, 1, 0, 1, 2, 3, 2, 3])  # two juries that share no project
    jury = Jury(np.zeros(8), expert, PROJECT, AUTHOR, 4, 2, TOP)
    offsets, levels, authors = np.split(np.eye(10), [4, 8])
    factors = np.vstack(
        [offsets[expert] + levels[PROJECT], levels - authors[AUTHOR], offsets, authors]
    )
    weights = np.concatenate([precision, 1 / np.repeat([0.7, 0.5, 2.0], [4, 4, 2])])
    joint = factors.T @ (weights[:, None] * factors)
    centring = np.eye(4) - 1 / 4
    covariance = np.linalg.inv(joint)[:4, :4]
    slopes = np.linalg.solve(joint[4:, 4:], joint[4:, :4])
    together = np.diag(slopes @ centring @ covariance @ centring @ slopes.T)
    each = 0.75 / np.diag(np.linalg.inv(covariance))

    pulls = np.zeros(jury.n_projects)
    projects, authors, offsets = offset_variances(jury, precision, pulls, 0.5, 0.7, 2.0)
    np.testing.assert_allclose(offsets, np.diag(centring @ covariance @ centring))
    np.testing.assert_allclose(authors, (together - slopes**2 @ each)[4:])
    direct = np.linalg.solve(joint[4:8, 4:8], joint[4:8, :4])
    np.testing.assert_allclose(projects, together[:4] - direct**2 @ each)


def test_sub_juries_of_over_a_thousand_experts_keep_their_extra_variance():
    n_juries, rng = 400, np.random.default_rng(0)  # each of 3 experts, who score 5 projects
    project = np.repeat(np.arange(5 * n_juries), 3)
    expert = project // 5 * 3 + np.tile(np.arange(3), 5 * n_juries)
    author = np.arange(5 * n_juries) // 2
    jury = Jury(np.zeros(len(project)), expert, project, author, 3 * n_juries, 1_000, TOP)
    arguments = jury, rng.uniform(2, 9, len(project)), np.zeros(jury.n_projects), 0.5, 0.7, 2.0
    sampled = offset_variances(*arguments)
    with mock.patch("prefelicit.panel.subjuries._EXACT_EXPERTS", jury.n_experts):
        exact = offset_variances(*arguments)
    for found, expected in zip(sampled, exact, strict=True):
        assert found.mean() == pytest.approx(expected.mean(), rel=0.02)
        assert np.std(found / expected) < 0.15
