import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from prefelicit import KnownUserSplit, NewUserSplit, evaluate, make_routes
from prefelicit.evaluation import folds, held_out
from prefelicit.experiment.training.config import TrainConfig
from prefelicit.experiment.training.steps import train
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.logs import read_log

FEATURES = ["time", "cost", "walk"]


def routes(**settings):
    return make_routes(**{"n_users": 10, "n_queries": 12} | settings, random_state=0)[0]


def held_out_test(log=None, **settings):
    log = routes() if log is None else log
    fixed = {"data": "-", "out": "m", "user": "user", "features": FEATURES, "folds": 3}
    config = TrainConfig.check(fixed | {"model": {"basis": "linear"}} | settings)
    return train(read_log(log, config.columns()), config, print)


def test_the_baseline_is_the_unpenalised_logit_on_whole_queries():
    training = held_out_test(routes(n_options=2))
    data, result = training.log.comparisons, training.test
    X = data.options
    differences = X.filter(like="_a").to_numpy() - X.filter(like="_b").to_numpy()
    logit = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    unpenalised = {"sample_weight": np.full(len(data.y), 1e12)}  # the data outweigh the penalty
    figures = result.figures.set_index(["held_out", "model"])
    for name, splitter in [("known users", KnownUserSplit(3)), ("new users", NewUserSplit(3))]:
        splits = list(splitter.split(X))
        p = cross_val_predict(
            logit, differences, data.y, cv=splits, method="predict_proba", params=unpenalised
        )[:, 1]
        expected = [np.mean((p > 0.5) != (data.y > 0)), log_loss(data.y, p), 120]
        assert figures.loc[name, "linear logit"].tolist()[:3] == pytest.approx(expected, abs=1e-5)


def test_a_grid_chooses_the_least_log_loss():
    training = held_out_test(grid={"C": [1e-6, 1]}, held_out="new")
    assert training.settings.C == training.model.C == 1
    assert training.test.searched[0]["log_loss"] > training.test.searched[1]["log_loss"]


def test_a_winner_among_equal_candidates_is_not_flattered():
    searches = np.random.default_rng(0).normal(size=(1000, 20, 5, 2))
    assert searches[..., 1].mean(axis=2).min(axis=1).mean() < -0.8
    reported = [held_out._without_hindsight(scores)[:, 1] for scores in searches]
    assert np.mean(reported) == pytest.approx(0, abs=0.06)


def test_a_large_table_is_tested_on_fewer_folds(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 50)
    assert held_out_test(held_out="known").test.figures["pairs"].tolist() == [80, 80]
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 20)
    assert held_out_test(folds=None).test.figures["pairs"].tolist()[::2] == [30, 96]
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 200)
    assert held_out_test(folds=None, held_out="new").test.figures["pairs"][0] == 168
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 8)
    assert held_out_test(folds=None).test.figures["pairs"].tolist()[::2] == [30, 24]


@pytest.mark.parametrize("who", ["both", "known", "new"])
@pytest.mark.parametrize("sizes", [[2], [2, 1], [1, 1, 1, 2], [1, 2, 3, 9, 1, 4, 7], [5] * 9])
def test_default_folds_test_only_what_their_fit_has_not_seen(sizes, who):
    users = np.repeat(np.arange(len(sizes)), sizes).repeat(2)
    queries = np.arange(len(users)) // 2
    data = Comparisons.of(pd.DataFrame({"user": users}, queries), "user")
    (plan,) = folds.plan_folds(data, who, None, is_search=False)
    assert 1 <= len(plan) <= 3
    for kind in plan[0].tests:
        tested = np.concatenate([fold.tests[kind] for fold in plan])
        assert len(set(tested)) == len(tested) >= (len(users) if kind == "new users" else 1)
        for fold in plan:
            assert len(fold.train)
            test = fold.tests[kind]
            assert not np.isin(queries[test], queries[fold.train]).any()
            assert (np.isin(users[test], users[fold.train]) == (kind == "known users")).all()


def test_the_quick_test_does_not_follow_the_logs_cycles():
    queries = np.arange(1500)
    users, weekday = queries // 5, queries % 5
    data = Comparisons.of(pd.DataFrame({"user": users}, queries), "user")
    (plan,) = folds.plan_folds(data, "both", None, is_search=False)
    for fold in plan:
        assert set(weekday[fold.tests["known users"]]) == set(weekday[fold.train]) == {*range(5)}
        # Studies assign people to their conditions in turn.
        assert set(users[fold.tests["new users"]] % 3) == set(users[fold.train] % 3) == {0, 1, 2}


def test_one_fit_gives_the_figures_of_known_and_of_new_users(monkeypatch):
    monkeypatch.setattr(folds, "ENOUGH_HELD_OUT", 20)
    training = held_out_test(folds=None)
    data, result = training.log.comparisons, training.test
    ((fold,),) = folds.plan_folds(data, "both", None, is_search=False)
    model = clone(training.model).fit(data.options.iloc[fold.train], data.y[fold.train])
    losses = result.figures.query("model == 'prefelicit'").set_index("held_out")["log_loss"]
    for who, rows in fold.tests.items():
        expected = log_loss(data.y[rows], model.predict_proba(data.options.iloc[rows]))
        assert losses[who] == pytest.approx(expected)
        assert -np.log(result.chances[who]).mean() == pytest.approx(expected)


def test_a_search_is_the_same_in_two_processes_and_on_dask(scheduler):
    search = {"grid": {"C": [0.1, 10]}, "held_out": "new"}
    alone = held_out_test(**search).test
    for where in ({"n_jobs": 2}, {"scheduler": scheduler}):
        elsewhere = held_out_test(**search, **where).test
        assert elsewhere.best == alone.best
        for got, expected in zip(elsewhere.searched, alone.searched, strict=True):
            assert got == pytest.approx(expected, rel=1e-9)


def dated(log):
    return log.assign(day=np.random.default_rng(0).permutation(120)[np.arange(len(log)) // 3])


def test_the_latest_queries_get_the_weighted_figures_of_evaluate():
    log = dated(routes()).eval("w = 1 + day % 4")
    (ours, _) = held_out_test(log, time="day", weight="w").test.figures.to_dict("records")
    earlier = held_out_test(log[log["day"] < 80], weight="w", held_out="none").model
    expected = evaluate(earlier, log[log["day"] >= 80], weight="w")
    assert (ours["held_out"], ours["pairs"], ours["queries"]) == ("latest queries", 80, 40)
    for name, value in expected.drop("calibration_error").items():
        assert ours["query_log_loss" if name == "log_loss" else name] == pytest.approx(value)


def test_queries_of_one_time_stay_together():
    log = dated(routes()).eval("month = day // 50")
    assert held_out_test(log, time="month").test.figures["queries"][0] == 20
    assert held_out_test(log.assign(month=1), time="month").test.figures.empty


def test_the_latest_queries_may_be_those_of_known_or_new_users():
    log = routes().assign(day=np.arange(360) // 3)  # 80 falls among the seventh user's queries
    for who, count in {"known": 4, "new": 36}.items():
        assert held_out_test(log, time="day", held_out=who).test.figures["queries"][0] == count


def test_a_grid_is_searched_on_the_latest_queries():
    training = held_out_test(dated(routes()), time="day", user=None, grid={"C": [1e-6, 1]})
    assert training.model.C == 1
    assert training.test.figures["log_loss"][0] == training.test.searched[1]["log_loss"]


def test_a_weight_of_two_fits_as_two_queries_do():
    log, exact = routes(), {"model": {"basis": "linear", "C": np.inf}, "held_out": "none"}
    twice = log["user"] < "u04"
    weighted = held_out_test(log.assign(w=1 + twice), weight="w", **exact).model
    repeated = held_out_test(
        pd.concat([log, log[twice].assign(user=lambda t: t.user + "x")]), **exact
    )
    np.testing.assert_allclose(weighted.coef_, repeated.model.coef_, rtol=1e-6)


def test_the_baseline_lets_context_change_a_weight():
    random = np.random.default_rng(0)
    log = pd.DataFrame({"query": np.arange(1200) // 3, "walk": random.random(1200)})
    log["weather"] = np.where(log["query"] % 2, "rain", "sun")
    utility = np.where(log["query"] % 2, -8, 8) * log["walk"] + random.gumbel(size=1200)
    log["chosen"] = utility == utility.groupby(log["query"]).transform("max")
    figures = held_out_test(log, user=None, features=[]).test.figures
    blind, baseline = figures["query_log_loss"]
    assert blind > 1.05 and baseline < 0.65


def test_the_baseline_equals_another_logit_with_label_by_context_terms(reference_data):
    log = pd.read_csv(reference_data / "choices/modecanada.csv")
    figures = held_out_test(log, features=[], folds=5, held_out="new").test.figures
    assert figures["query_log_loss"][1] == pytest.approx(0.597, abs=0.003)


def test_position_is_learned_but_not_applied_by_the_model_and_the_baseline():
    random = np.random.default_rng(0)
    log = pd.DataFrame({"query": np.arange(900) // 3, "slot": np.arange(900) % 3})
    log = log.assign(time=random.random(900), rain=log["query"] % 2)
    utility = random.gumbel(size=900) - 3 * log["slot"]
    log["chosen"] = utility == utility.groupby(log["query"]).transform("max")
    settings = {"user": None, "features": []}
    assert held_out_test(log, **settings).test.figures["query_log_loss"].max() < 0.4
    training = held_out_test(log, position="slot", **settings)
    assert training.test.figures["query_log_loss"].min() > 1
    assert training.model.position_effects_.idxmax() == 0
