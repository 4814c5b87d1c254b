"""Within a slate, a worse copy of an option is less likely to be chosen."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.preference.personal import People
from prefelicit.preference.slates import judge_slates

pytestmark = pytest.mark.filterwarnings("ignore:The model had to guess")


@pytest.fixture(scope="module")
def demo():
    log = pd.read_csv(Path(__file__).parents[2] / "data/routes.csv")
    pairs = pairs_from_choices(log, user="user", option="option")
    return PreferenceClassifier(user="user").fit(*pairs), log


@pytest.fixture(scope="module", params=["auto", "spline"])
def interacting(request):
    """x and y are held and interact, with each other and with the free z."""
    random = np.random.default_rng(0)
    X = pd.DataFrame({f"{name}_{side}": random.random(600) for name in "xyz" for side in "ab"})

    def utility(side):
        x, y, z = (X[f"{name}_{side}"] for name in "xyz")
        return -x - 8 * x * y - 3 * y * z

    won = utility("a") - utility("b") + random.logistic(size=600) > 0
    model = PreferenceClassifier(request.param, user="user", monotonic={"x": -1, "y": -1})
    return replace(model.fit(X.assign(user=np.arange(600) % 10), won).model_, personal=True)


@pytest.mark.parametrize("known", [True, False])
def test_a_worse_copy_of_a_demo_route_is_less_likely(demo, known):
    model, log = demo
    log = log if known else log.drop(columns="user")
    originals = log[log["option"] == 1]
    assert model.directions_
    for name, sign in model.directions_.items():
        for share in (1e-7, 1, 20):
            worse = originals.assign(**{name: originals[name] - sign * share * log[name].std()})
            ranked = model.rank(pd.concat([log, worse], keys=["log", "worse"]), query="query")
            chances = ranked["probability"]
            assert (chances["worse"] < chances["log"][originals.index]).all(), (name, share)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(2, 8))
def test_no_belief_makes_a_worse_copy_likelier(interacting, seed, size):
    random, n_tastes = np.random.default_rng(seed), len(interacting.directions)
    root = random.normal(size=(n_tastes, n_tastes))
    means = random.normal(size=(1, n_tastes))
    model = interacting.with_people(
        People.without_rivals(np.array([0]), means, (root @ root.T)[None])
    )
    options = random.uniform(-0.3, 1.3, (3, size))
    options[2] = random.choice(options[2, :2], size)
    worse = options.copy()
    worse[random.integers(2, size=size), np.arange(size)] += 10 ** random.uniform(-4, 0.5, size)
    options, zeros = np.hstack([options, worse]), np.zeros(2 * size, dtype=int)

    chances = judge_slates(model, options, zeros, zeros)[1]
    assert (chances[size:] < chances[:size]).all()
    assert chances.sum() == pytest.approx(1)
    order = random.permutation(2 * size)
    shuffled = judge_slates(model, options[:, order], zeros, zeros)[1]
    np.testing.assert_allclose(shuffled, chances[order], rtol=1e-6)


def test_the_chances_stay_near_those_under_normal_tastes(demo):
    estimator, log = demo
    model, options = estimator.model_, estimator.reader_.options(log.head(400))
    slates = log["query"].head(400).factorize()[0]
    utility, features = model.assess(options, np.zeros((400, len(model.directions))))
    spread = model.people.covariances[0]
    tastes = np.random.default_rng(0).multivariate_normal(np.zeros(len(spread)), spread, 5_000)
    drawn = utility[:, None] + features @ tastes.T
    parts = np.split(drawn, np.flatnonzero(np.diff(slates)) + 1)
    normal = np.concatenate([special.softmax(part, axis=0).mean(axis=1) for part in parts])
    chances = judge_slates(model, options, np.full(400, -1), slates)[1]
    assert np.abs(chances - normal).mean() < 0.01


def test_a_hopeless_copy_changes_nothing(demo):
    model, log = demo
    slate = log.head(3).assign(query=0, user="stranger")
    with_copy = model.rank(pd.concat([slate, slate.head(1).assign(cost=1e9)]))["probability"]
    np.testing.assert_allclose(with_copy, [*model.rank(slate)["probability"], 0], atol=1e-6)
