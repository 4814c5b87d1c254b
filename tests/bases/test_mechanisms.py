"""Each mechanism of the default model lowers the error on synthetic data that call for it."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from benchmarks.mechanisms import MECHANISMS, without
from prefelicit import PreferenceClassifier


def error(model, X, margins):
    """Return the mean Kullback-Leibler divergence from the true probabilities."""
    truth = special.expit(np.c_[-margins, margins])
    return special.rel_entr(truth, model.predict_proba(X)).sum(axis=1).mean()


def curved(utility, n_features, n_pairs=1_500, draw=np.random.Generator.random):
    def case(rng):
        a, b = draw(rng, (2, n_features, n_pairs + 2_000))
        X, margins = np.vstack([a, b]).T, 4 * (utility(a) - utility(b)) / utility(a).std()
        y = margins + rng.logistic(size=len(X)) > 0
        model = PreferenceClassifier().fit(X[:n_pairs], y[:n_pairs])
        return error(model, X[n_pairs:], margins[n_pairs:])

    return case


def one_zone_differs(rng):
    X = pd.DataFrame(rng.random((2_000, 2)), columns=["time_a", "time_b"])
    X["zone"] = rng.integers(30, size=2_000)
    margins = np.where(X.zone == 7, 6, -6) * (X.time_a - X.time_b)
    return error(PreferenceClassifier().fit(X, margins + rng.logistic(size=2_000) > 0), X, margins)


def strangers(draw_tastes, n_users, n_answers, n_traits):
    """People whose traits say nothing of their tastes. The error is that for new people."""

    def people(rng, count, each):
        users = np.repeat(np.arange(count), each)
        X = pd.DataFrame(rng.normal(size=(count, n_traits))[users]).add_prefix("trait")
        X[["time_a", "cost_a", "time_b", "cost_b"]] = values = rng.random((len(users), 4))
        return X.assign(user=users), values[:, :2] - values[:, 2:]

    def case(rng):
        X, differences = people(rng, n_users, n_answers)
        margins = np.vecdot(differences, draw_tastes(rng, n_users)[X.user])
        model = PreferenceClassifier(user="user").fit(X, margins + rng.logistic(size=len(X)) > 0)
        X, differences = people(rng, 500, 1)
        chances = special.expit(differences @ draw_tastes(rng, 2_000).T).mean(axis=1)
        return error(model, X.assign(user=None), special.logit(chances))

    return case


def hill(x, centre):
    return np.exp(-12 * ((x - centre) ** 2).sum(axis=0))


def skewed(rng, shape):
    return rng.lognormal(0, 1.5, shape)


def normal_tastes(rng, count):
    return rng.normal(-2, 4, (count, 2))


def a_zealous_minority(rng, count):
    return np.where(rng.random((count, 1)) < 0.25, [-30, 0], [1.5, -2])


CASES = {
    "higher orders and other levels": curved(lambda x: np.sin(14 * x[0]) + np.sin(11 * x[1]), 2),
    "products of two variables": curved(lambda x: (x[0] - 0.5) * (x[1] - 0.5), 12, 500),
    "one more factor": curved(lambda x: x[3] * (1 + 30 * np.prod(x[:3] - 0.5, axis=0)), 4),
    "third-order products": curved(lambda x: x[3] + 8 * np.prod(x[:3] - 0.5, axis=0), 4, 400),
    "numeric context as codes": one_zone_differs,
    "kinks and steps in one feature": curved(lambda x: x[0] - (x[0] > 0.37), 1),
    "oblique kinks and steps": curved(lambda x: x[2] + 3 * np.minimum(x[0], x[1]), 3),
    "bumps": curved(lambda x: hill(x, 0.25) + hill(x, 0.8), 3),
    "powers": curved(lambda x: np.prod(x + 0.1, axis=0), 5, 4_000),
    "moving shapes": curved(lambda x: x[0] + x[2] - (x[1] > 0.37), 3),
    "warped axes": curved(lambda x: np.log(x).sum(axis=0), 3, draw=skewed),
    "pooling rejected candidates": curved(lambda x: x[:4].sum(axis=0), 24),
    "context waits for tastes": strangers(normal_tastes, 25, 60, 8),
    "refit for strangers": strangers(a_zealous_minority, 200, 15, 0),
}


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_a_mechanism_lowers_the_error(mechanism):
    def total():
        return sum(CASES[mechanism](np.random.default_rng(seed)) for seed in range(2))

    with without(mechanism):
        worse = total()
    assert total() < 0.9 * worse
