"""Following a change of tastes, and leaving steady users alone."""

from copy import copy

import numpy as np
import pandas as pd
import pytest
from scipy import special

from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference import drift
from prefelicit.preference.belief import Belief
from prefelicit.preference.one_user import belief_of

CROWD = make_routes(30, 12, random_state=0)[0]


def pairs(log):
    return pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")


def always(feature, n_queries, seed):
    """Return choices of the least of a feature, where the cheapest route is not the fastest."""
    log = make_routes(1, 2 * n_queries, random_state=seed)[0].assign(user="changer")
    best = log.groupby("query")[["cost", "time"]].idxmin().query("cost != time")[:n_queries]
    log = log[log["query"].isin(best.index)]
    return log.assign(chosen=log.index.isin(best[feature]).astype(int))


CHEAPEST, FASTEST, HELD_OUT = always("cost", 100, 1), always("time", 15, 2), always("time", 200, 3)


def one_by_one(model, log):
    model, (X, y) = copy(model), pairs(log)
    for query in X.index.unique():
        model.update(X[X.index == query], y[X.index == query])
    return model


def share_fastest(model):
    return model.rank(HELD_OUT, "query").query("rank == 1")["chosen"].mean()


@pytest.fixture(scope="module")
def crowd():
    return PreferenceClassifier(user="user").fit(*pairs(CROWD))


@pytest.fixture(scope="module")
def thrifty(crowd):
    return one_by_one(crowd, CHEAPEST)


def test_a_change_is_followed(crowd, thrifty, monkeypatch):
    assert share_fastest(thrifty) < 0.1
    assert share_fastest(one_by_one(thrifty, FASTEST)) > 0.6
    assert share_fastest(copy(thrifty).update(*pairs(FASTEST))) > 0.6
    monkeypatch.setattr(drift, "_HAZARD", 0)
    assert share_fastest(copy(crowd).update(*pairs(CHEAPEST)).update(*pairs(FASTEST))) < 0.3


def test_a_change_from_the_training_data_is_followed():
    model = PreferenceClassifier(user="user").fit(*pairs(pd.concat([CROWD, CHEAPEST])))
    assert model.directions_.items() >= {"cost": -1, "time": -1}.items()
    assert share_fastest(model) < 0.1
    assert share_fastest(one_by_one(model, FASTEST)) > 0.6


def test_a_change_is_followed_beyond_what_the_population_shows():
    alike = make_routes(1, 800, random_state=0)[0].assign(user=lambda log: log["query"] % 40)
    model = PreferenceClassifier(user="user").fit(*pairs(alike)).update(*pairs(CHEAPEST))
    assert share_fastest(one_by_one(model, FASTEST)) > 0.5


def test_a_steady_user_gets_the_plain_posterior(crowd, monkeypatch):
    log = make_routes(1, 40, random_state=4)[0].assign(user="steady")
    belief = belief_of(one_by_one(crowd, log), "steady")
    assert len(belief) == drift._MOST_HYPOTHESES
    monkeypatch.setattr(drift, "_HAZARD", 0)
    assert (belief.means[0] == belief_of(one_by_one(crowd, log), "steady").means[0]).all()


def test_after_a_short_lapse_the_old_tastes_return(thrifty):
    lapsed = one_by_one(thrifty, FASTEST[:15])
    back = one_by_one(lapsed, always("cost", 10, 5))
    assert share_fastest(lapsed) > 0.5
    assert share_fastest(back) < 0.1


def test_a_batch_has_no_order(thrifty):
    X, y = pairs(pd.concat([always("cost", 5, 5).eval("query = query + 1000"), FASTEST]))
    forward, backward = (copy(thrifty).update(X[::step], y[::step]) for step in (1, -1))
    assert forward.utility(HELD_OUT) == pytest.approx(backward.utility(HELD_OUT), abs=1e-4)


@pytest.mark.parametrize("choices", [None, np.array([0, 0, 1, 1])], ids=["pairs", "choices"])
def test_the_odds_of_a_change_are_those_of_exact_integration(choices):
    offsets, features = np.array([0.3, -0.2, 0.1, 0.5]), np.array([1.0, 0.5, -0.3, 1.2])
    answers = EncodedPairs(*np.zeros((2, 1, 4)), np.ones(4, dtype=int), None, choices=choices)
    batch = drift.Batch(answers, offsets, features[:, None], np.empty(0), ties=False)

    def evidence(mean, sd):
        z = np.linspace(-8, 8, 2001)
        odds = np.exp(-offsets - np.outer(mean + sd * z, features))
        odds = odds if choices is None else odds.reshape(-1, 2, 2).sum(axis=2)
        return special.softmax(-(z**2) / 2) @ (1 / (1 + odds)).prod(axis=1)

    belief, prior = Belief.gaussian([-2.0], [[0.25]]), Belief.gaussian([0.0], [[0.3]])
    changed = evidence(0, drift.WIDTH_OF_CHANGE * 0.3**0.5)
    expected = special.logit(drift._HAZARD) + np.log(changed / evidence(-2, 0.5))
    assert drift.follow(belief, prior, batch)[0].log_odds == pytest.approx([0, expected], abs=0.1)
