from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices
from prefelicit.preference import shapley

FEATURES = ["time", "cost", "walk", "mode"]
MODELS = {
    "personal": {"user": "user"},
    "interacting": {"basis": "polynomial", "dimension": 19, "C": 10},
    "monotonic": {"user": "user", "monotonic": {"cost": -1, "time": -1}},
    "forest": {"classifier": "forest"},
}


@pytest.fixture(scope="module")
def log():
    trips, _ = make_routes(n_users=6, n_queries=20, n_options=4, random_state=0)
    trips["mode"] = np.where(trips["changes"] > 0, "bus", "rail")
    trips.loc[::7, "walk"] = np.nan
    return trips[["user", "query", "chosen", "weather", *FEATURES]].rename(index="r{}".format)


@pytest.fixture(scope="module", params=MODELS)
def model(request, log):
    X, y = pairs_from_choices(log, user="user")
    settings = MODELS[request.param]
    X = X if "user" in settings else X.drop(columns="user")
    return PreferenceClassifier(**settings).fit(X, y)


def by_every_ordering(model, option, opponent):
    orderings = list(permutations(FEATURES))
    hybrids = [
        {**opponent, **option[list(order[:size])]} for order in orderings for size in range(5)
    ]
    steps = np.diff(model.utility(pd.DataFrame(hybrids)).reshape(-1, 5))
    return pd.Series(steps.ravel()).groupby(np.ravel(orderings)).mean()[FEATURES].tolist()


def test_the_parts_are_shapley_values(model, log):
    parts = model.explain(log[:8], query="query")
    assert list(parts) == ["against", *FEATURES]
    for label, (against, *values) in parts.iterrows():
        expected = by_every_ordering(model, log.loc[label], log.loc[against])
        assert values == pytest.approx(expected, abs=1e-8)


def test_pairwise_models_are_explained_from_fewer_hybrids(log, monkeypatch):
    X, y = pairs_from_choices(log, user="user")
    model = PreferenceClassifier(user="user").fit(X[:60], y[:60])
    exact = shapley._exact
    monkeypatch.setattr(shapley, "_exact", lambda count: exact(count) if count < 4 else None)
    parts = model.explain(log[:60], query="query")
    assert parts[FEATURES].ne(0).all(axis=1).any()
    assert not model.explain(log[:1])[FEATURES].any(axis=None)


def test_the_first_meets_the_runner_up_and_all_others_the_first(model, log):
    ranked, parts = model.rank(log, query="query"), model.explain(log, query="query")
    others = ranked.loc[parts["against"]].set_axis(log.index)
    assert others[["user", "query"]].equals(log[["user", "query"]])
    assert others["rank"].tolist() == np.where(ranked["rank"] == 1, 2, 1).tolist()
    leads = ranked["utility"] - others["utility"]
    np.testing.assert_allclose(parts[FEATURES].sum(axis=1), leads, atol=1e-9)


def test_the_order_of_the_rows_changes_nothing(model, log):
    shuffled = model.explain(log[:40].sample(frac=1, random_state=0), query="query")
    expected = model.explain(log[:40], query="query")
    pd.testing.assert_frame_equal(shuffled.loc[expected.index], expected, atol=1e-9)


def test_equal_utilities_do_not_meet_by_row_order():
    options, queries = np.array([[1.0, 2, 3]]), np.zeros(3, dtype=int)
    for order in map(list, permutations(range(3))):
        opponents = shapley.find_opponents(options[:, order], np.zeros(3), queries)
        assert dict(zip(order, np.take(order, opponents), strict=True)) == {0: 1, 1: 0, 2: 0}


def test_the_parts_add_up_across_users_and_contexts(model, log):
    options = log[::37]
    parts, utility = model.explain(options), pd.Series(model.utility(options), options.index)
    leads = utility - utility[parts.pop("against")].to_numpy()
    np.testing.assert_allclose(parts.sum(axis=1), leads, atol=1e-9)


def test_a_lone_option_has_no_opponent(model, log):
    parts = model.explain(log[:5], query="query")
    assert parts["against"].isna().tolist() == [False] * 4 + [True]
    assert not parts[FEATURES].iloc[4].any()


def test_many_features_are_exact_for_pairwise_interactions_and_always_add_up():
    random = np.random.default_rng(0)
    (a, b), form = random.normal(size=(2, 30, 5)), random.normal(size=(30, 30))

    def quadratic(x):
        return np.einsum("in,ij,jn->n", x, form, x)

    # A quadratic's Shapley values are its gradient at the midpoint times the step.
    expected = ((form + form.T) @ (a + b) / 2 * (a - b)).T
    np.testing.assert_allclose(shapley.shapley_values(quadratic, a, b, np.arange(30)), expected)
    parts = shapley.shapley_values(lambda x: x.max(axis=0), a, b, np.arange(30))
    np.testing.assert_allclose(parts.sum(axis=1), a.max(axis=0) - b.max(axis=0))
