import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sklearn.exceptions import NotFittedError

from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices

MODES = {"bus": 0.0, "rail": 1.0, "tram": 0.5}
ROLES = {"query": "query", "chosen": "chosen", "user": "user", "option": "option"}


def survey(n_users=60, each=20, spread=0.0, seed=0):
    """Return comparisons where a minute is worth 0.25 of cost, and each user's slope of time."""
    random = np.random.default_rng(seed)
    users = np.repeat(np.arange(n_users), each)
    slopes = -0.1 * random.normal(1, spread, n_users)
    X, margins = pd.DataFrame({"user": users}), random.logistic(size=len(users))
    for side, sign in (("a", 1), ("b", -1)):
        time, cost, noise = random.uniform([10, 1, 0], [60, 9, 1], (len(users), 3)).T
        mode = random.choice(list(MODES), len(users), p=[0.5, 0.3, 0.2])
        columns = {"time": time, "cost": cost, "noise": noise, "mode": mode}
        X = X.assign(**{f"{name}_{side}": values for name, values in columns.items()})
        margins += sign * (slopes[users] * time - 0.4 * cost + pd.Series(mode).map(MODES))
    return X, np.sign(margins.to_numpy()), slopes


def logit(X, y, **settings):
    return PreferenceClassifier(basis="linear", C=np.inf, user="user", **settings).fit(X, y)


@pytest.fixture(scope="module")
def routes():
    log, _ = make_routes(n_users=30, n_queries=30, random_state=0)
    X, y = pairs_from_choices(log, **ROLES)
    return PreferenceClassifier(user="user").fit(X, y), X, log


def test_the_value_of_time_on_swiss_routes(reference_data):
    X, y = pairs_from_choices(pd.read_csv(reference_data / "choices/swiss_route.csv"), **ROLES)
    hour = logit(X, y).trade_offs("cost", per={"time": 60}).loc["time"]
    assert hour[["value", "se"]].tolist() == pytest.approx([27.21, 3.34], abs=0.006)
    unclustered = PreferenceClassifier(basis="linear", C=np.inf).fit(X.drop(columns="user"), y)
    se = unclustered.trade_offs("cost", X, per={"time": 60}).loc["time", "se"]
    assert se == pytest.approx(1.71, abs=0.005)


def test_errors_and_fiellers_interval_match_a_sandwich_by_hand():
    X, y, _ = survey(spread=0.6)
    X = X.drop(columns=["mode_a", "mode_b", "noise_a", "noise_b"])
    model = logit(X, y)
    D, w = X.filter(like="_a").to_numpy() - X.filter(like="_b").to_numpy(), model.coef_.to_numpy()
    p = special.expit(D @ w)
    bread = np.linalg.inv(D.T * p * (1 - p) @ D)
    scores = pd.DataFrame(D * ((y > 0) - p)[:, None]).groupby(X["user"]).sum().to_numpy()
    covariance = 60 / 59 * bread @ scores.T @ scores @ bread
    assert model.slopes()["se"].tolist() == pytest.approx(np.diag(covariance) ** 0.5, rel=1e-3)
    row = model.trade_offs("cost", confidence=0.9).loc["time"]
    gradient = np.array([1 / w[1], -w[0] / w[1] ** 2])
    assert row["se"] == pytest.approx(np.sqrt(gradient @ covariance @ gradient), rel=1e-3)
    for end, z in [(row["low"], -1.6449), (row["high"], 1.6449)]:
        contrast = np.array([1, -end])
        assert contrast @ w / np.sqrt(contrast @ covariance @ contrast) == pytest.approx(z, 1e-3)


def test_levels_are_valued_against_the_commonest_and_a_useless_price_bounds_nothing():
    X, y, _ = survey()
    model = logit(X, y)
    rail = model.trade_offs("cost", X).loc["mode=rail"]
    assert rail["from"] == "bus"
    assert rail["low"] < -2.5 < rail["high"] < 0
    curve = model.utility_curve("mode")["utility"]
    assert curve["rail"] - curve["bus"] == pytest.approx(model.slopes().loc["mode=rail", "slope"])
    assert np.isinf(model.trade_offs("noise")[["low", "high"]]).all(axis=None)


def test_the_default_models_intervals_cover_the_truth():
    covered = []
    for seed in range(15):
        X, y, _ = survey(n_users=40, each=10, spread=0.5, seed=seed)
        table = PreferenceClassifier(user="user").fit(X, y).trade_offs("cost", X)
        truth = pd.Series({"time": 0.25, "noise": 0, "mode=rail": -2.5, "mode=tram": -1.25})
        covered += truth[table.index].between(table["low"], table["high"]).tolist()
        assert table.loc["time", "se"] < 0.12
    assert np.mean(covered) > 0.85


def test_the_curve_of_one_option_is_its_utility(routes):
    model, _, log = routes
    option, values = log.drop(columns="user").iloc[[3]], [2, 5, 11, 20]
    curve = model.utility_curve("walk", option, values=values)
    utility = model.utility(pd.concat([option] * 4).assign(walk=values))
    assert curve.index.tolist() == values
    assert curve["utility"].to_numpy() == pytest.approx(utility - utility.mean())


def test_filtering_shows_a_context_and_row_order_changes_nothing(routes):
    model, X, log = routes
    wet, dry = (model.slopes(log[log["weather"] == name]) for name in ("rain", "dry"))
    assert wet.loc["walk", "slope"] < 1.15 * dry.loc["walk", "slope"] < 0
    pd.testing.assert_frame_equal(model.slopes(X), model.slopes(X[::-1]))
    assert model.utility_curve("changes", X).index.tolist() == [0, 1, 2, 3]


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(1e-4, 1e4), st.floats(-100, 100))
def test_explanations_follow_a_change_of_units(factor, shift):
    X, y, _ = survey(n_users=10)
    moved = X.assign(time_a=(X["time_a"] + shift) * factor, time_b=(X["time_b"] + shift) * factor)
    before = logit(X, y).trade_offs("cost", X)
    after = logit(moved, y).trade_offs("cost", moved, per={"time": factor})
    figures = ["value", "se", "low", "high"]
    assert after[figures].to_numpy() == pytest.approx(before[figures].to_numpy(), 1e-3, 1e-3)


def test_gaps_do_not_bend_a_curve():
    X, y, _ = survey()
    X.loc[::3, "time_a"] = np.nan
    model = logit(X, y)
    curve = model.utility_curve("time", X)["utility"]
    assert np.diff(curve) / np.diff(curve.index) == pytest.approx(model.coef_["time"])
    assert "time=(missing)" not in model.feature_importance(X).index


def test_tastes_are_each_users_own_slopes():
    X, y, truth = survey(each=40, spread=0.7)
    model = PreferenceClassifier(basis="linear", user="user").fit(X, y)
    tastes = model.tastes()
    assert np.corrcoef(tastes.loc[list(map(str, range(60))), "time"], truth)[0, 1] > 0.85
    assert model.slopes().loc["time", "spread"] == pytest.approx(truth.std(), rel=0.3)
    two = pd.DataFrame({"user": 7, "time": [20, 21], "cost": 3, "noise": 0.5, "mode": "bus"})
    assert tastes.loc["7", "time"] == pytest.approx(np.diff(model.utility(two))[0])
    hour = model.tastes(price="cost", per={"time": 60}).loc["7", "time"]
    assert hour == pytest.approx(60 * tastes.loc["7", "time"] / tastes.loc["7", "cost"])


def test_a_monotonic_promise_holds_in_curves_and_tastes():
    X, y, _ = survey(n_users=30, spread=1.2)
    model = PreferenceClassifier(user="user", monotonic={"time": -1}).fit(X, y)
    assert (np.diff(model.utility_curve("time", X)["utility"]) <= 1e-9).all()
    assert model.tastes(X)["time"].max() <= 0


def test_importance_moves_both_sides_together():
    X, y, _ = survey()
    model = logit(X, y)
    assert model.feature_importance(X, y).index.tolist() == ["time", "cost", "mode", "noise"]
    expected = model.feature_importance(X)["importance"]
    measured = model.feature_importance(X, y > 0)["importance"]
    assert measured.to_numpy() == pytest.approx(expected.to_numpy(), abs=0.03)
    level = X.assign(time_b=X["time_a"])
    assert model.feature_importance(level).loc["time", "importance"] == pytest.approx(0, abs=1e-12)


def test_arrays_of_pairs_or_of_options_are_told_apart():
    X, y, _ = survey()
    pairs = X[["time_a", "cost_a", "time_b", "cost_b"]].to_numpy()
    model = PreferenceClassifier(basis="polynomial", dimension=5).fit(pairs, y)
    options = np.vstack([pairs[:, :2], pairs[:, 2:]])
    pd.testing.assert_frame_equal(model.slopes(pairs), model.slopes(options))


def test_a_forest_gives_curves_without_bands_and_refuses_trade_offs():
    X, y, _ = survey(n_users=10)
    model = PreferenceClassifier(classifier="forest", user="user").fit(X, y)
    curve = model.utility_curve("time", X, values=[15, 55])
    assert list(curve) == ["utility"]
    assert curve["utility"].iloc[0] > 0.3
    with pytest.raises(ValueError, match="trade_offs needs classifier='logistic'"):
        model.trade_offs("cost")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, X: m.utility_curve("weather"), "'weather' is context"),
        (lambda m, X: m.utility_curve("tiem"), "no feature. The features are: time"),
        (lambda m, X: m.utility_curve("time", values=[20, 1e6]), "within the training range"),
        (lambda m, X: m.trade_offs("purpose"), "must be a numeric feature"),
        (lambda m, X: m.slopes(per={"time": 0}), "positive amount"),
        (lambda m, X: m.slopes(confidence=95), "between 0 and 1"),
        (lambda m, X: m.feature_importance(X, [1, -1]), "but y has 2"),
    ],
)
def test_mistakes_are_named(routes, call, message):
    with pytest.raises(ValueError, match=message):
        call(*routes[:2])


def test_tastes_need_a_fitted_personal_model():
    with pytest.raises(NotFittedError):
        PreferenceClassifier().utility_curve("time")
    with pytest.raises(ValueError, match="no personal tastes"):
        logit(*survey()[:2]).tastes()
