import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from prefelicit import KnownUserSplit, NewUserSplit, make_routes
from prefelicit.evaluation import held_out
from prefelicit.experiment.training.config import TrainConfig
from prefelicit.experiment.training.steps import train
from prefelicit.tables.logs import read_log

FEATURES = ["time", "cost", "walk"]


def evaluate(**settings):
    log, _ = make_routes(n_users=10, n_queries=12, random_state=0)
    fixed = {"data": "-", "out": "m", "user": "user", "features": FEATURES, "folds": 3}
    config = TrainConfig.check(fixed | {"model": {"basis": "linear"}} | settings)
    return train(read_log(log, config.columns()), config, print)


def test_the_baseline_is_the_unpenalised_logit_on_whole_queries():
    training = evaluate()
    data, result = training.log.comparisons, training.test
    X = data.options
    differences = X.filter(like="_a").to_numpy() - X.filter(like="_b").to_numpy()
    logit = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    unpenalised = {"sample_weight": np.full(len(data.y), 1e12)}  # the data outweigh the penalty
    figures = result.figures.set_index(["held_out", "model"])
    for name, splitter in [("known users", KnownUserSplit(3)), ("new users", NewUserSplit(3))]:
        folds = list(splitter.split(X))
        p = cross_val_predict(
            logit, differences, data.y, cv=folds, method="predict_proba", params=unpenalised
        )[:, 1]
        expected = [np.mean((p > 0.5) != (data.y > 0)), log_loss(data.y, p), 240]
        assert figures.loc[name, "linear logit"].tolist() == pytest.approx(expected, abs=1e-5)


def test_a_grid_chooses_the_least_log_loss():
    training = evaluate(grid={"C": [1e-6, 1]}, held_out="new")
    assert training.settings.C == training.model.C == 1
    assert training.test.searched[0]["log_loss"] > training.test.searched[1]["log_loss"]


def test_a_winner_among_equal_candidates_is_not_flattered():
    searches = np.random.default_rng(0).normal(size=(1000, 20, 5, 2))
    assert searches[..., 1].mean(axis=2).min(axis=1).mean() < -0.8
    reported = [held_out._without_hindsight(scores, np.ones(5))[:, 1] for scores in searches]
    assert np.mean(reported) == pytest.approx(0, abs=0.06)


def test_a_large_table_is_tested_on_fewer_folds(monkeypatch):
    monkeypatch.setattr(held_out, "ENOUGH_HELD_OUT", 50)
    assert evaluate(held_out="known").test.figures["pairs"].tolist() == [80, 80]


def test_a_search_is_the_same_in_two_processes_and_on_dask(scheduler):
    search = {"grid": {"C": [0.1, 10]}, "held_out": "new"}
    alone = evaluate(**search).test
    for where in ({"n_jobs": 2}, {"scheduler": scheduler}):
        elsewhere = evaluate(**search, **where).test
        assert elsewhere.best == alone.best
        for got, expected in zip(elsewhere.searched, alone.searched, strict=True):
            assert got == pytest.approx(expected, rel=1e-9)
