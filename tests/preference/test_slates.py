"""Choices among several options: the fit, `update`, positions and `probability`."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

from benchmarks.synthetic_slates import FEATURES, WEIGHTS, pairs, slate_loss, slates, update_losses
from prefelicit import PreferenceClassifier, load, pairs_from_choices, save
from prefelicit.core import choice


def logit(X, y, **options):
    return PreferenceClassifier("linear", C=np.inf, **options).fit(X.drop(columns="user"), y)


@pytest.mark.parametrize("decimals", [9, 0])  # with 0, many options of a slate are equal
def test_the_textbook_logit_equals_a_softmax_fitted_by_hand(decimals):
    log = slates(4, 300, 1).round(decimals)
    options = log[FEATURES].to_numpy().reshape(-1, 4, 2)
    chosen = log["chosen"].to_numpy().reshape(-1, 4)
    peer = optimize.minimize(lambda w: -special.log_softmax(options @ w, 1)[chosen].sum(), [0, 0])
    model = logit(*pairs(log))
    assert model.coef_.to_numpy() == pytest.approx(peer.x, abs=1e-4)
    assert model.log_likelihood_ == pytest.approx(-peer.fun)


@pytest.mark.parametrize(
    ("size", "places", "tolerance"), [(8, 1, 1e-4), (3, 2, 1e-4), (4, 3, 0.02), (6, 5, 0.04)]
)
def test_options_with_equal_features_stay_separate_options(size, places, tolerance):
    """With four kinds of option, pairs cannot tell the ranking ABBA from BAAB."""
    rng = np.random.default_rng(0)
    options = rng.integers(2, size=(600, size, 2))
    order = np.argsort(-(options @ WEIGHTS / 2 + rng.gumbel(size=(600, size))))
    options = np.take_along_axis(options, order[..., None], axis=1)
    log = pd.DataFrame(options.reshape(-1, 2), columns=FEATURES)
    log = log.assign(query=log.index // size, place=np.minimum(log.index % size, places) + 1)

    def loss(w):
        return -sum(special.log_softmax(options[:, k:] @ w, 1)[:, 0].sum() for k in range(places))

    X, y = pairs_from_choices(log, rank="place")
    coef = PreferenceClassifier("linear", C=np.inf).fit(X, y).coef_.to_numpy()
    assert coef == pytest.approx(optimize.minimize(loss, [0, 0]).x, abs=tolerance)


def test_a_repeated_query_is_not_taken_for_equal_options():
    X, y = pairs(log := slates(4, 300, 1).round())
    rows = np.arange(len(X)).repeat(1 + (X.index % 5 == 0))
    again = log[log["query"] % 5 == 0].eval("query = query + 300")
    expected = logit(*pairs(pd.concat([log, again]))).coef_.to_numpy()
    assert logit(X.iloc[rows], y[rows]).coef_.to_numpy() == pytest.approx(expected, abs=1e-6)


def test_best_and_worst_are_a_choice_and_then_a_choice_of_the_worst():
    rng = np.random.default_rng(0)
    options = rng.random((200, 5, 2))
    order = np.argsort(-(options @ WEIGHTS + rng.gumbel(size=(200, 5))))
    options = np.take_along_axis(options, order[..., None], axis=1)
    log = pd.DataFrame(options.reshape(-1, 2), columns=FEATURES)
    place = np.arange(1_000) % 5
    log = log.assign(query=np.arange(1_000) // 5, chosen=place == 0, worst=place == 4)

    def loss(w):
        best, worst = (
            special.log_softmax(options @ w, 1),
            special.log_softmax(-options[:, 1:] @ w, 1),
        )
        return -best[:, 0].sum() - worst[:, -1].sum()

    model = PreferenceClassifier("linear", C=np.inf).fit(*pairs_from_choices(log, worst="worst"))
    assert model.coef_.to_numpy() == pytest.approx(optimize.minimize(loss, [0, 0]).x, abs=1e-4)


@pytest.mark.parametrize("design", [[(0, 1), (0, 2), (0, 3)], [(0, 1), (0, 2), (1, 2)]])
def test_separate_questions_about_the_options_of_a_query_are_no_choice(design):
    rng = np.random.default_rng(0)
    a, b = (rng.random((300, 4, 2))[:, np.array(design).T]).swapaxes(0, 1).reshape(2, -1, 2)
    X = pd.DataFrame(np.c_[a, b], np.arange(900) // 3, ["time_a", "cost_a", "time_b", "cost_b"])
    y = (a - b) @ WEIGHTS + rng.logistic(size=900) > 0
    peer = optimize.minimize(
        lambda w: -special.log_expit((2 * y - 1) * ((a - b) @ w)).sum(), [0, 0]
    )
    assert logit(X.assign(user=0), y).coef_.to_numpy() == pytest.approx(peer.x, abs=1e-4)


@pytest.mark.parametrize("size", [2, 4, 8])
def test_standard_errors_match_the_spread_of_the_estimates(size):
    scores = []
    for seed in range(100):
        slopes = logit(*pairs(slates(size, 200, 1, seed=seed))).slopes()
        scores += ((slopes["slope"] - WEIGHTS) / slopes["se"]).tolist()
    assert np.std(scores) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("size", [3, 20, 100])
def test_an_update_is_as_good_as_a_refit(size):
    before, updated, refitted = update_losses(size, seed=0, basis="linear")
    assert updated < min(1.01 * refitted, 0.98 * before)


def test_one_persons_tastes_are_close_to_integration_on_a_grid(personal):
    log = slates(5, 1, 3, seed=3).assign(user="new")
    fitted = personal.model_
    grid = np.stack(np.meshgrid(*[np.linspace(-5, 5, 101)] * 2), axis=-1).reshape(-1, 2)
    slopes = personal.slopes()
    options = log[FEATURES].to_numpy().reshape(3, 5, 2)
    units = np.diag([1 / variable.span for variable in personal.reader_.variables])
    loadings = fitted.directions @ units
    root = np.linalg.cholesky(loadings.T @ fitted.people.covariances[0] @ loadings)
    tastes = slopes["slope"].to_numpy() + grid @ root.T
    fits = special.log_softmax(options @ tastes.T, axis=1)[log["chosen"].to_numpy().reshape(3, 5)]
    mass = special.softmax(fits.sum(axis=0) - 0.5 * (grid**2).sum(axis=1))
    updated = copy.deepcopy(personal).update(*pairs(log))
    assert updated.tastes().loc["new"].to_numpy() == pytest.approx(mass @ tastes, abs=0.1)
    expected = special.softmax(options @ tastes.T, axis=1)
    for model, weights in [(updated, mass), (personal, special.softmax(-0.5 * (grid**2).sum(1)))]:
        found = model.rank(log, query="query")["probability"]
        assert found.to_numpy() == pytest.approx((expected @ weights).ravel(), abs=0.015)


def test_heavy_choices_in_an_update_converge(personal):
    log = slates(4, 1, 6, seed=1).assign(user="firm")
    log["chosen"] = log["time"] == log.groupby("query")["time"].transform("max")
    updated = copy.deepcopy(personal).update(*pairs(log), sample_weight=200)
    assert slate_loss(updated, log) < 0.5


@pytest.mark.parametrize("setting", [{"basis": "linear", "C": np.inf}, {"user": "user"}], ids=str)
def test_a_position_is_learned_and_left_out(setting, tmp_path):
    log = slates(12, 150, 10, pull=1)
    X, y = pairs(log)
    X = X if "user" in setting else X.drop(columns="user")
    ignoring = PreferenceClassifier(**setting).fit(X.drop(columns=["place_a", "place_b"]), y)
    model = PreferenceClassifier(**setting, position="place").fit(X, y)
    assert ignoring.trade_offs("cost", X).loc["time", "low"] > 1.5
    low, high = model.trade_offs("cost", X).loc["time", ["low", "high"]]
    assert low < 1.5 < high < 2.5
    assert model.position_effects_[1] - model.position_effects_[3] == pytest.approx(1.1, abs=0.3)
    assert model.features_ == FEATURES
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert (loaded.utility(log.drop(columns="place")) == model.utility(log)).all()
    assert loaded.position_effects_.equals(model.position_effects_)


@pytest.mark.parametrize("basis", ["auto", "linear"])
def test_the_prior_does_not_shrink_a_position(basis):
    X, y = pairs(slates(4, 400, 1, pull=1))
    model = PreferenceClassifier(basis, position="place").fit(X.drop(columns="user"), y)
    exact = logit(X, y, position="place").position_effects_
    assert np.ptp(model.position_effects_) >= 0.99 * np.ptp(exact)


def test_a_position_leaves_the_shapes_of_a_basis_whole():
    log = slates(4, 3_000, 1, pull=1)
    utility = -6 * (log[FEATURES].sum(axis=1) > 1) - np.log(log["place"])
    utility += np.random.default_rng(0).gumbel(size=len(log))
    X, y = pairs(log.assign(chosen=utility == utility.groupby(log["query"]).transform("max")))
    model = PreferenceClassifier(position="place").fit(X.drop(columns="user"), y)
    assert model.model_.basis.shapes
    allowed, barred = model.utility(pd.DataFrame({"time": [0.4, 0.6], "cost": 0.5}))
    assert allowed - barred > 3


def test_an_update_allows_for_the_position():
    model = PreferenceClassifier("linear", user="user", position="place")
    model.fit(*pairs(slates(6, 100, 12, spread=2, pull=2)))
    X, y = pairs(slates(6, 1, 200, pull=2, seed=1).assign(user="new"))
    told = copy.deepcopy(model).update(X, y).tastes().loc["new", "time"]
    untold = model.update(X.drop(columns=["place_a", "place_b"]), y).tastes().loc["new", "time"]
    assert untold < -5 < told < -1


@pytest.mark.parametrize(
    ("change", "setting", "message"),
    [
        ({"place_a": "top"}, {}, "'place_a' holds 'top'"),
        ({"place_a": 1, "place_b": 1}, {}, "two values"),
        ({}, {"position": "slot"}, "slot_a"),
        ({}, {"classifier": "forest"}, "Only classifier='logistic'"),
    ],
)
def test_a_position_that_cannot_be_used_is_refused(change, setting, message):
    X, y = pairs(slates(3, 10, 1, pull=1))
    with pytest.raises(ValueError, match=message):
        PreferenceClassifier(**{"position": "place"} | setting).fit(X.assign(**change), y)


@pytest.fixture(scope="module")
def personal():
    return PreferenceClassifier("linear", user="user").fit(*pairs(slates(4, 80, 8, spread=3)))


@pytest.fixture(
    scope="module",
    params=[{}, {"user": None}, {"monotonic": {"cost": -1}}, {"classifier": "forest"}],
    ids=str,
)
def model(request):
    X, y = pairs(slates(4, 30, 8, spread=3))
    model = PreferenceClassifier(**{"user": "user"} | request.param)
    return model.fit(X if model.user else X.drop(columns="user"), y)


@settings(max_examples=8)
@given(sizes=st.lists(st.integers(1, 12), min_size=1, max_size=5), seed=st.integers(0, 1_000))
def test_probabilities_sum_to_one_in_any_order_and_company(model, sizes, seed):
    rng, queries = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    options = pd.DataFrame(rng.uniform(-0.2, 1.2, (len(queries), 2)).round(1), columns=FEATURES)
    options = options.assign(query=queries, user=28 + queries)
    found = model.rank(options, query="query")["probability"]
    assert found.groupby(queries).sum().to_numpy() == pytest.approx(1, abs=1e-9)
    for others in (options.sample(frac=1, random_state=seed), options[queries == 0]):
        again = model.rank(others, query="query")["probability"]
        assert again.to_numpy() == pytest.approx(found[again.index].to_numpy(), abs=1e-6)


def test_a_slate_of_two_agrees_with_predict_proba(model):
    log = slates(2, 40, 1, seed=1)
    X, y = pairs(log)
    chosen = model.rank(log, query="query").loc[log["chosen"], "probability"]
    assert chosen.to_numpy() == pytest.approx(model.predict_proba(X)[np.arange(40), (y + 1) // 2])


def test_top_picks_are_right_as_often_as_they_claim(model):
    ranked = model.rank(slates(4, 1_000, 1, spread=3, seed=2).assign(user="new"), query="query")
    picks = ranked.loc[ranked.groupby("query")["probability"].idxmax()]
    assert picks["probability"].mean() == pytest.approx(picks["chosen"].mean(), abs=0.1)


def test_a_forest_votes_on_a_number_of_pairs_in_proportion_to_the_slate(monkeypatch):
    forest = PreferenceClassifier(classifier="forest").fit(*pairs(slates(3, 20, 1)))
    counts, votes = [], forest.model_._votes
    monkeypatch.setattr(forest.model_, "_votes", lambda a, b: counts.append(a.size) or votes(a, b))
    totals = []
    for size in (100, 1_000):
        forest.rank(slates(size, 1, 1), query="query")
        totals.append(sum(counts) - sum(totals))
    assert totals[1] == 10 * totals[0]


def test_the_refit_for_strangers_has_the_slope_of_its_loss():
    rng = np.random.default_rng(0)
    likelihood = choice.ChoiceLikelihood(np.arange(9) // 3).marginal(rng.normal(size=(9, 4)))
    margins, none = rng.normal(size=9), np.empty(0)
    numerical = optimize.approx_fprime(margins, lambda m: likelihood.evaluate(m, none).loss, 3e-3)
    assert likelihood.evaluate(margins, none).slope == pytest.approx(numerical, abs=2e-3)


def test_a_log_whose_prices_give_choices_away_converges(reference_data):
    log = pd.read_csv(reference_data / "choices/cracker.csv")
    X, y = pairs_from_choices(log, user="user", option="option")
    model = PreferenceClassifier(user="user", monotonic=None).fit(X, y)
    assert slate_loss(model, log.astype({"chosen": bool})) < 0.5
