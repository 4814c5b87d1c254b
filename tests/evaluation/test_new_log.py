import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import log_loss, ndcg_score
from sklearn.model_selection import GridSearchCV

from prefelicit import PreferenceClassifier, evaluate, make_routes, pairs_from_choices
from prefelicit.evaluation.new_log import compare
from prefelicit.evaluation.scores import Scores


def routes(**settings):
    return make_routes(**{"n_users": 8, "n_queries": 15, "random_state": 1} | settings)[0]


def fitted(log, **settings):
    X, y = pairs_from_choices(log, user="user", option="option")
    return PreferenceClassifier(**settings).fit(
        X if "user" in settings else X.drop(columns="user"), y
    )


@pytest.fixture(scope="module")
def trips():
    return routes()


@pytest.fixture(scope="module")
def model():
    return fitted(routes(random_state=0), user="user")


@pytest.fixture(scope="module")
def rival():
    return fitted(routes(random_state=0).drop(columns="time"), basis="linear")


def test_a_search_is_measured_by_its_best_model():
    trips, _ = make_routes(4, 10, random_state=0)
    search = GridSearchCV(PreferenceClassifier("linear"), {"C": [1.0]}, cv=2)
    search.fit(*pairs_from_choices(trips, user="user", option="option"))
    assert evaluate(search, trips).equals(evaluate(search.best_estimator_, trips))
    assert not evaluate(search, trips, rival=search).loc["difference"].any()


def test_a_log_of_choices_by_hand(model, trips):
    ranked = model.rank(trips, query="query")
    chosen, top = ranked[ranked["chosen"] == 1], ranked[ranked["rank"] == 1]
    bins = (top["probability"] - top["chosen"]).groupby(top["probability"] * 10 // 1)
    expected = {
        "log_loss": -np.log(chosen["probability"]).mean(),
        "top_1": top["chosen"].mean(),
        "mrr": (1 / chosen["rank"]).mean(),
        "ndcg": ndcg_score(*(ranked[c].to_numpy().reshape(-1, 3) for c in ("chosen", "utility"))),
        "kendall_distance": (chosen["rank"] - 1).mean() / 2,
        "top_probability": top["probability"].mean(),
        "calibration_error": bins.sum().abs().sum() / len(top),
    }
    shuffled = trips.sample(frac=1, random_state=0)
    assert evaluate(model, shuffled, "query", "chosen").to_dict() == pytest.approx(expected)


def test_a_ranking_by_hand(model, trips):
    log = trips.assign(place=trips.groupby(["user", "query"])["time"].rank(method="first"))
    places, utility = log["place"].to_numpy().reshape(-1, 3), model.utility(log).reshape(-1, 3)
    taus = [stats.kendalltau(-p, u).statistic for p, u in zip(places, utility, strict=True)]
    figures = evaluate(model, log, rank="place")
    assert figures["ndcg"] == pytest.approx(ndcg_score(3 - places, utility))
    assert figures["kendall_distance"] == pytest.approx((1 - np.mean(taus)) / 2)
    assert figures.equals(evaluate(model, log.eval("grade = 3 - place"), relevance="grade"))


def test_options_that_the_model_cannot_tell_apart_count_by_expectation():
    model = PreferenceClassifier().fit(pd.DataFrame({"x_a": [1, 2], "x_b": [2, 0]}), [-1, 1])
    log = pd.DataFrame({"query": [1, 1, 1, 2, 2], "x": [1, 1, 1, 2, 0], "chosen": [1, 0, 0, 1, 0]})
    figures = evaluate(model, log)[["top_1", "mrr", "kendall_distance"]]
    assert figures.tolist() == pytest.approx([(1 / 3 + 1) / 2, (11 / 18 + 1) / 2, 1 / 3])


def test_weights_count_as_copies_and_unavailable_rows_not_at_all(rival, trips):
    twice = trips["user"] < "u03"
    copies = pd.concat([trips, trips[twice].assign(user=lambda log: log["user"] + "x")])
    log = trips.assign(w=1 + twice, on=1)
    log = pd.concat([log, log.assign(on=0, chosen=0)])
    figures = evaluate(rival, log, weight="w", available="on")
    pd.testing.assert_series_equal(figures, evaluate(rival, copies))


def test_pairs_score_as_their_slates_of_two(model):
    log = routes(n_options=2)
    X, y = pairs_from_choices(log, user="user", option="option")
    pd.testing.assert_series_equal(evaluate(model, X.assign(outcome=y)), evaluate(model, log))


def test_ties_count_in_log_loss_and_kendall_distance_only():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.random((200, 3)), columns=["x1", "x2", "rain"])
    y = np.round(2 * (X["x1"] - X["x2"]) + random.normal(0, 0.4, 200)).clip(-1, 1)
    model = PreferenceClassifier(suffixes=("1", "2")).fit(X, y)
    figures = evaluate(model, X.assign(outcome=y))
    assert figures["log_loss"] == pytest.approx(log_loss(y, model.predict_proba(X)))
    assert figures["kendall_distance"] == pytest.approx(1 - model.score(X, y))
    assert figures["top_1"] == pytest.approx((y * model.decision_function(X) > 0)[y != 0].mean())


@pytest.mark.parametrize("by_user", [True, False])
def test_the_interval_is_the_paired_t_interval_of_equal_clusters(rival, trips, by_user):
    model = fitted(trips, basis="linear")
    log = trips.assign(query=np.arange(len(trips)) // 3)
    losses = [
        -np.log(each.rank(log, "query").query("chosen == 1").set_index("user")["probability"])
        for each in (model, rival)
    ]
    losses = [each.groupby("user").mean() if by_user else each for each in losses]
    figures = evaluate(model, log if by_user else log.drop(columns="user"), rival=rival)["log_loss"]
    expected = stats.ttest_rel(*losses).confidence_interval()
    assert figures[["low", "high"]].tolist() == pytest.approx(list(expected))
    assert figures["difference"] == pytest.approx(losses[0].mean() - losses[1].mean())


def test_the_interval_covers_where_users_differ_and_a_few_answer_most():
    random, runs, figures = (
        np.random.default_rng(0),
        2_000,
        ["top_1", "top_probability", "top_target"],
    )
    users = np.repeat(np.arange(30), np.geomspace(1, 40, 30).astype(int))
    noise = random.normal(size=(30, runs))[users] + random.normal(size=(len(users), runs))
    # Each column is one synthetic log, whose true difference is 0.
    values = pd.DataFrame(noise).assign(**dict.fromkeys(figures, 0.5))
    scores = [Scores(values * k, values * 0 + 1, users, np.empty(0)) for k in (1, 0)]
    low, high = compare(*scores, users).loc[["low", "high"], range(runs)].to_numpy()
    assert 0.93 < np.mean((low < 0) & (high > 0)) < 0.97


def test_mistakes_name_their_cause(model, trips):
    with pytest.raises(ValueError, match=r"no column 'cost' \(which the model needs\)"):
        evaluate(model, trips.drop(columns="cost"))
    with pytest.raises(ValueError, match="not fitted"):
        evaluate(PreferenceClassifier(), trips)
    with pytest.warns(UserWarning, match="no column 'user'"):
        evaluate(model, trips[:45].drop(columns="user"))
