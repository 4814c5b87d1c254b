"""Training data that cannot support the answer: each fault is named, and the value is right."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from prefelicit import PreferenceClassifier, pairs_from_choices, read_table
from prefelicit.preference.reader import TableReader
from prefelicit.preference.screening import ColumnWarning
from prefelicit.tables.comparisons import Comparisons
from tests.preference.routes import route_pairs

SUFFIXES = ("_a", "_b")


def trips(noise=1.0, n_queries=300):
    """Synthetic choices among three routes."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame(
        rng.uniform(2, 40, (3 * n_queries, 4)), columns=["walk", "wait", "ride", "cost"]
    )
    log["query"] = log.index // 3
    utility = log.iloc[:, :4] @ [-0.1, -0.08, -0.04, -0.1] + noise * rng.gumbel(size=len(log))
    return choose(log, utility)


def choose(log, utility):
    return log.assign(chosen=utility == utility.groupby(log["query"]).transform("max"))


def logit(log, **settings):
    model = PreferenceClassifier("linear", **{"C": np.inf} | settings)
    return model.fit(*pairs_from_choices(log))


def read(log, user=None, needed=()):
    X, y = pairs_from_choices(log, user=user)
    data = Comparisons.of(X, user, SUFFIXES).answered(y)
    return TableReader.fit(data, SUFFIXES, user, with_context=True, needed=needed)


def faults(caught):
    return [(each.message.column, each.message.kind, each.message.sources) for each in caught]


LOG = trips()
NOISE = np.random.default_rng(1).random(len(LOG))


def test_an_hour_keeps_its_value_when_time_is_given_twice():
    log = read_table(Path(__file__).parent / "same_feature_twice.csv")
    with pytest.warns(ColumnWarning, match="'time_hours' is left out: it follows from 'time'"):
        model = PreferenceClassifier("linear", C=np.inf, user="user")
        model.fit(*pairs_from_choices(log, user="user"))
    hour = model.trade_offs("cost", per={"time": 60}).loc["time", "value"]
    assert hour == pytest.approx(8.32, abs=0.005)


PARTS = ["walk", "wait", "ride"]
REDUNDANT = {
    "rounded hours": ((LOG.ride / 60).round(2), ["ride"]),
    "tenths of hours": ((LOG.ride / 60).round(1), ["ride"]),
    "rounded to tens": ((LOG.cost * 16.1).round(-1), ["cost"]),
    "truncated": (LOG.ride // 1, ["ride"]),
    "shifted and reversed": ((100 - LOG.cost).round(1), ["cost"]),
    "with gaps": ((LOG.ride / 60).mask(NOISE < 0.1), ["ride"]),
    "total": (LOG[PARTS].sum(axis=1), PARTS),
    "rounded total": (LOG[PARTS].sum(axis=1).round(), PARTS),
}


@pytest.mark.parametrize("name", REDUNDANT)
def test_a_column_that_follows_from_others_changes_nothing(name):
    values, sources = REDUNDANT[name]
    with pytest.warns(ColumnWarning) as caught:
        model = logit(pd.concat([values.rename("extra"), LOG], axis=1))
    assert faults(caught) == [("extra", "redundant", sources)]
    assert model.coef_.to_dict() == pytest.approx(logit(LOG).coef_.to_dict())


def test_a_copy_that_is_shifted_in_each_query_changes_nothing():
    log = LOG.assign(behind=LOG.ride - LOG.groupby("query").ride.transform("min"))
    with pytest.warns(ColumnWarning) as caught:
        model = logit(log)
    assert faults(caught) == [("behind", "redundant", ["ride"])]
    assert model.coef_.to_dict() == pytest.approx(logit(LOG).coef_.to_dict())


def test_a_price_stays_in_place_of_the_distance_that_sets_it():
    with pytest.warns(ColumnWarning) as caught:
        read(LOG.assign(distance=5 * LOG.cost, cost=LOG.cost.round(1)))
    assert faults(caught) == [("distance", "redundant", ["cost"])]


@pytest.mark.parametrize(
    "column", [{"fare": (3 + 0.4 * LOG.ride).round(1)}, {"arrival": 7 * LOG["query"] + LOG.ride}]
)
def test_a_fare_or_an_arrival_that_follows_from_the_time_is_named_and_kept(column):
    with pytest.warns(ColumnWarning) as caught:
        assert len(read(LOG.assign(**column)).layout.features) == 5
    assert faults(caught) == [(*column, "entangled", ["ride"])]


def test_of_equally_fine_copies_the_first_stays():
    with pytest.warns(ColumnWarning, match="'hours' is left out"):
        read(LOG.assign(hours=(LOG.ride / 60).astype("float32")))


def test_a_total_is_found_where_its_parts_were_rounded_too():
    with pytest.warns(ColumnWarning, match="'time' is left out"):
        read(LOG.assign(time=LOG[PARTS].sum(axis=1)).round())


def test_a_needed_copy_stays_in_place_of_the_other():
    with pytest.warns(ColumnWarning, match="'ride' is left out"):
        assert "hours" in read(LOG.assign(hours=LOG.ride / 60), needed=["hours"]).layout.features


def test_close_correlation_and_indicators_are_not_redundant():
    modes = pd.get_dummies((3 * NOISE).astype(int), prefix="mode")
    log = LOG.join(modes).assign(distance=(LOG.ride + NOISE).round(2), other=~modes["mode_0"])
    assert len(read(log).layout.features) == 9


DWELL = pd.Series(5 + 60 * NOISE)
LEAKS = {
    "zeros": DWELL.where(LOG.chosen, 0),
    "gaps": DWELL.where(LOG.chosen),
    "a code for none": DWELL.where(LOG.chosen, -1),
    "half of the clicks": DWELL.where(LOG.chosen & (NOISE < 0.5), 0),
    "a stray cell": DWELL.where(LOG.chosen | (LOG.index == LOG.chosen.argmin()), 0),
    "blank for the winner": DWELL.mask(LOG.chosen),
    "a flag": LOG.chosen,
    "a flag for the losers": ~LOG.chosen,
    "a high code for none": DWELL.where(LOG.chosen, 999),
    "a glance at the losers": DWELL.where(LOG.chosen, NOISE),
    "the final place": (LOG.chosen + NOISE).groupby(LOG["query"]).rank(ascending=False),
    "labels for both": (2 * LOG.chosen + (NOISE < 0.5)).map(dict(enumerate("wxyz"))),
    "a mark": LOG.chosen.map({True: "x"}),
    "a label": LOG.chosen.map({True: "booked", False: "shown"}),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_column_that_gives_the_choice_away_changes_nothing(name):
    with pytest.warns(ColumnWarning) as caught:
        model = logit(LOG.assign(extra=LEAKS[name]))
    assert faults(caught) == [("extra", "leak", [])]
    assert model.coef_.to_dict() == pytest.approx(logit(LOG).coef_.to_dict())


@pytest.mark.parametrize(
    ("log", "settings"),
    [
        (LOG.assign(extra=DWELL.where(LOG.chosen, NOISE))[:90], {}),
        (LOG.assign(extra=DWELL.where(LOG.chosen | (LOG.index % 25 == 0), 0)), {}),
        (LOG.assign(extra=LOG.chosen, user="one"), {"user": "user"}),
        (LOG.assign(extra=LEAKS["zeros"]), {"needed": ["extra"]}),
        (LOG[["query", "chosen"]].assign(extra=LEAKS["zeros"]), {}),
    ],
    ids=["few queries", "some losers too", "one person's rule", "needed", "the only feature"],
)
def test_a_doubtful_leak_is_named_and_kept(log, settings):
    with pytest.warns(ColumnWarning) as caught:
        assert "extra" in read(log, **settings).layout.features
    assert faults(caught) == [("extra", "suspect", [])]


@pytest.mark.parametrize("cost", [LOG.cost, LOG.cost * (LOG.index % 3), 1 + (LOG.index % 3 > 0)])
def test_always_taking_the_cheapest_is_no_leak(cost):
    log = LOG.assign(cost=cost)
    X, y = pairs_from_choices(choose(log, -log.cost))
    assert PreferenceClassifier("linear").fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("n_queries", [100, 9_000])
def test_a_leak_is_found_among_grades_of_relevance(n_queries):
    log = trips(n_queries=n_queries)
    grade = log.groupby("query")["cost"].rank(ascending=False) - 1
    log = log.drop(columns="chosen").assign(grade=grade, dwell=(grade > 0) * log.walk**2)
    with pytest.warns(ColumnWarning, match="'dwell' is left out"):
        PreferenceClassifier("linear", C=1).fit(*pairs_from_choices(log, relevance="grade"))


def test_a_total_is_found_among_many_features():
    many = np.random.default_rng(0).random((len(LOG), 60))
    log = LOG.join(pd.DataFrame(many).add_prefix("x")).assign(time=REDUNDANT["rounded total"][0])
    with pytest.warns(ColumnWarning) as caught:
        read(log)
    assert faults(caught) == [("time", "redundant", PARTS)]


def test_the_best_of_very_many_is_no_leak():
    log = pd.DataFrame({"query": np.arange(30_000) // 200, "cost": 1.0})
    log["size"] = np.random.default_rng(0).random(len(log))
    assert read(choose(log, log["size"])).layout.features == ["size"]


def test_answers_without_noise_are_no_leak():
    assert len(read(trips(noise=0)).layout.features) == 4


@pytest.mark.parametrize(
    "values",
    [
        (0.3, 0.1 + 0.2),
        (0.1, float(np.float32(0.1))),
        (0.3, float(np.float32(9.3) - np.float32(9))),
        (0, 0.1 + 0.2 - 0.3),
    ],
)
def test_a_constant_but_for_rounding_changes_nothing(values):
    log = LOG[:240].assign(toll=np.where(NOISE[:240] < 0.5, *values))
    with pytest.warns(ColumnWarning, match="'toll' is left out: it is constant"):
        model = PreferenceClassifier().fit(*pairs_from_choices(log))
    plain = PreferenceClassifier().fit(*pairs_from_choices(LOG[:240]))
    assert model.utility(LOG.assign(toll=0.5)) == pytest.approx(plain.utility(LOG))


def test_moments_a_minute_apart_are_not_rounding():
    assert "leaves" in read(LOG.assign(leaves=1.7e9 + 60 * NOISE)).layout.features


@pytest.mark.parametrize("values", [[20.0, 35, 50], ["work", "shop", "visit"]])
def test_a_blank_cell_leaves_context_as_it_was(values):
    X, y = pairs_from_choices(
        LOG[:240].assign(extra=np.repeat(values, 3).tolist() * 26 + values[:1] * 6)
    )
    blanked = X.assign(extra_a=X.extra_a.mask(np.arange(len(X)) == 7))
    model, plain = (PreferenceClassifier().fit(table, y) for table in (blanked, X))
    assert model.context_ == ["extra"]
    assert model.decision_function(blanked) == pytest.approx(plain.decision_function(X))


def test_a_mark_or_a_blank_is_still_a_feature():
    assert "wifi" in read(LOG.assign(wifi=np.where(NOISE < 0.9, 1, np.nan))).layout.features


def test_the_warning_survives_a_worker_process():
    copy = pickle.loads(pickle.dumps(ColumnWarning("hours", "redundant", ["time"])))
    assert (copy.column, copy.kind, copy.sources) == ("hours", "redundant", ["time"])


@pytest.mark.parametrize("C", ["auto", 1.0, np.inf])
def test_weights_that_sum_to_one_count_by_their_ratios(C):
    X, y = route_pairs(10, 20)
    uneven = np.random.default_rng(0).lognormal(size=len(y))

    def margins(weights):
        return (
            PreferenceClassifier("linear", C=C, user="user").fit(X, y, weights).decision_function(X)
        )

    assert margins(np.full(len(y), 1 / len(y))) == pytest.approx(margins(None), abs=1e-6)
    larger = uneven / uneven.mean() if C == 1 else 1_000 * uneven
    assert margins(uneven / uneven.sum()) == pytest.approx(margins(larger), abs=1e-3)


def test_a_few_large_users_do_not_flatten_the_answer_for_strangers():
    X, y = route_pairs(3, 150)
    model = PreferenceClassifier(user="user").fit(X, y)
    X = X.drop(columns="user")
    pooled = PreferenceClassifier().fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 1.2 * log_loss(y, pooled.predict_proba(X))


@pytest.mark.parametrize("n_users", [2, 3])
def test_swiss_strangers_lose_nothing_by_pooled_users(n_users, reference_data):
    log = read_table(reference_data / "choices/swiss_route.csv")
    X, y = pairs_from_choices(log, user="user", option="option")
    people = pd.factorize(X.pop("user"), sort=True)[0]
    held = people // 30 % 3 == 1
    pooled = PreferenceClassifier(user="user").fit(X.assign(user=people % n_users)[~held], y[~held])
    plain = PreferenceClassifier().fit(X[~held], y[~held])
    losses = [log_loss(y[held], model.predict_proba(X[held])) for model in (pooled, plain)]
    assert losses[0] < 1.03 * losses[1]


def test_real_logs_raise_no_alarm(reference_data):
    paths = [path for path in reference_data.glob("choices/*.csv") if "published" not in path.name]
    assert paths
    for path in paths:
        log = read_table(path).drop(columns="option")
        is_later = log["query"] % 3 == 0
        later = pairs_from_choices(log[is_later], user="user")[0]
        reader = read(log[~is_later], "user")
        reader.sides(reader.comparisons(later))
