"""A prediction names what it had to guess, and no option wins by a guess."""

import pickle

import numpy as np
import pandas as pd
import pytest

from prefelicit import PreferenceClassifier, load, pairs_from_choices, save
from prefelicit.preference.guesses import GuessError, GuessWarning
from prefelicit.tables.errors import Row


def trips():
    """Synthetic choices, in which rain makes time count for more."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"time": rng.uniform(10, 90, 900), "cost": rng.uniform(1, 9, 900)})
    log = log.assign(query=log.index // 3, rain=log.index // 3 % 2)
    log["mode"] = rng.choice(["bus", "rail"], 900)
    utility = -(0.05 + 0.1 * log.rain) * log.time - 0.4 * log.cost + rng.gumbel(size=900)
    return log.assign(chosen=utility == utility.groupby(log["query"]).transform("max"))


LOG = trips()
X, Y = pairs_from_choices(LOG)
ROUTES = pd.DataFrame({"time": [70, 75, 80.0], "cost": 4.0, "rain": 1, "mode": "bus"})
UNTIMED = ROUTES.assign(time=[70, 75, None])


@pytest.fixture(scope="module")
def model():
    return PreferenceClassifier().fit(X, Y)


def guessed(method, *arguments):
    with pytest.warns(GuessWarning) as caught:
        method(*arguments)
    (warning,) = caught
    return [(guess.column, guess.kind, guess.count) for guess in warning.message.guesses]


@pytest.mark.parametrize("method", ["rank", "utility", "explain"])
def test_options_are_named_by_column_and_count(model, method):
    options = UNTIMED.assign(cost=[400, 4, 900], mode=[None, "bus", None])
    expected = [("time", "gap", 1), ("mode", "gap", 2), ("cost", "range", 2)]
    assert guessed(getattr(model, method), options) == expected


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_pairs_are_named_by_column_and_count(model, method):
    pairs = X[:4].assign(time_a=np.nan, cost_b=400)
    assert guessed(getattr(model, method), pairs) == [("time_a", "gap", 4), ("cost_b", "range", 4)]


@pytest.mark.parametrize("factor", [60, 1 / 60])
@pytest.mark.parametrize("longest", [90, 2_000])
def test_seconds_and_hours_are_not_taken_for_minutes(factor, longest):
    table = X.assign(time_a=np.r_[longest, X.time_a[1:]])
    model = PreferenceClassifier("linear").fit(table, Y)
    assert guessed(model.rank, ROUTES.assign(time=ROUTES.time * factor)) == [("time", "range", 3)]


def test_values_a_little_beyond_the_range_and_options_not_offered_pass(model):
    model.rank(ROUTES.assign(time=[4, 6, 200], cost=[0, 0, 0.1]), guesses="refuse")
    model.rank(UNTIMED.assign(avail=[1, 1, 0]), available="avail", guesses="refuse")


def test_a_negative_time_is_named(model):
    assert guessed(model.rank, ROUTES.assign(time=[70, 75, -1])) == [("time", "range", 1)]


def test_a_rare_toll_a_little_above_the_highest_passes():
    log = LOG.assign(toll=2.0 * (LOG.index % 50 == 0))
    model = PreferenceClassifier("linear").fit(*pairs_from_choices(log))
    model.rank(ROUTES.assign(toll=[0, 0, 2.5]), guesses="refuse")


def test_a_gap_does_not_beat_routes_that_are_slower_than_any_in_training(model):
    with pytest.warns(GuessWarning):
        assert model.rank(ROUTES.assign(time=[None, 120, 100]))["rank"].tolist() == [3, 2, 1]


def test_gaps_that_training_had_are_no_guess():
    table = X.assign(time_a=X.time_a.mask(X.cost_a > 8), mode_a=X.mode_a.mask(X.cost_a < 2))
    model = PreferenceClassifier("linear").fit(table, Y)
    model.rank(UNTIMED.assign(mode=None), guesses="refuse")


def test_a_route_with_no_time_does_not_win_as_the_average(model, tmp_path):
    assert model.rank(UNTIMED, guesses="average")["rank"].tolist() == [2, 3, 1]
    save(model, tmp_path / "model.skops")
    with pytest.warns(GuessWarning, match=r"'time' has 1 gap where training had none \(row 2\)"):
        ranked = load(tmp_path / "model.skops").rank(UNTIMED)
        utility, against = model.utility(UNTIMED), model.explain(UNTIMED)["against"]
    slowest = model.rank(UNTIMED.fillna(LOG.time.max()))
    pd.testing.assert_frame_equal(ranked.drop(columns="time"), slowest.drop(columns="time"))
    assert utility == pytest.approx(slowest["utility"])
    assert against.tolist() == [1, 0, 0]


def test_a_query_with_no_time_at_all_takes_the_average(model):
    options = pd.concat([ROUTES.assign(query=1), ROUTES.assign(query=2, time=np.nan)])
    with pytest.warns(GuessWarning):
        ranked = model.rank(options, "query")
    assert ranked.equals(model.rank(options, "query", guesses="average"))


def test_blank_context_is_that_of_its_query(model):
    ranked = model.rank(ROUTES.assign(rain=[1, 1, None]))
    assert ranked["utility"].tolist() == model.rank(ROUTES)["utility"].tolist()


@pytest.mark.parametrize("method", ["rank", "utility"])
def test_guesses_can_be_refused(model, method):
    with pytest.raises(GuessError, match="'cost' has 3 values far beyond") as caught:
        getattr(model, method)(UNTIMED.assign(cost=400), guesses="refuse")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.column, error.rows) == ("time", [Row(2), Row(0)])
    far = error.guesses[1]
    assert (far.value, far.low, far.high) == pytest.approx((400, LOG.cost.min(), LOG.cost.max()))
    with pytest.raises(ValueError, match="guesses must be"):
        getattr(model, method)(ROUTES, guesses="raise")
