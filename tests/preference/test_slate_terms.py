"""The closed form gives what evaluating every hybrid does, or declines."""

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier
from prefelicit.preference.shapley import shapley_values
from prefelicit.preference.slate_terms import SlateTerms


def fitted(monotonic, basis="auto"):
    random = np.random.default_rng(0)
    columns = {f"{name}_{side}": random.random(500) for name in "xyz" for side in "ab"}
    X = pd.DataFrame(columns).assign(rain=random.integers(2, size=500), user=np.arange(500) % 10)

    def utility(side):
        x, y, z = (X[f"{name}_{side}"] for name in "xyz")
        return -3 * x * (1 + X["rain"]) - 4 * x * y - 3 * y * z + z * X["user"] / 3

    won = utility("a") - utility("b") + random.logistic(size=500) > 0
    return PreferenceClassifier(basis, user="user", monotonic=monotonic).fit(X, won)


def players_of(model):
    return np.array(
        [-1 if v.is_context else "xyz".index(v.column) for v in model.reader_.variables]
    )


@pytest.mark.parametrize("held", ["", "xy", "xyz"])
def test_the_terms_give_the_utility_and_its_shapley_values(held):
    estimator = fitted(dict.fromkeys(held, -1) or None)
    model, players = estimator.model_, players_of(estimator)
    terms, random = SlateTerms.of(model, players), np.random.default_rng(1)
    # Wild tastes make the curves need mending, and some options lie beyond the training range.
    tastes = random.normal(scale=2, size=len(model.directions))
    options = np.vstack([random.uniform(-0.3, 1.3, (3, 12)), np.ones(12)])
    opponents = random.permutation(12)

    def assess(options):
        return model.assess(options, np.tile(tastes, (options.shape[1], 1)))

    factors = terms.factors(options, tastes)
    utility = (factors.first * factors.second).sum(axis=0)
    np.testing.assert_allclose(utility, assess(options)[0], atol=1e-10)
    parts = shapley_values(lambda o: assess(o)[0], options, options[:, opponents], players.clip(0))
    np.testing.assert_allclose(terms.shapley_values(factors, opponents), parts, atol=1e-10)


@pytest.mark.parametrize(("monotonic", "basis"), [({"x": -1}, "auto"), (None, "polynomial")])
def test_there_is_no_closed_form_for_three_players_or_a_named_basis(monotonic, basis):
    estimator = fitted(monotonic, basis)
    assert SlateTerms.of(estimator.model_, players_of(estimator)) is None
