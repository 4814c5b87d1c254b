"""Two peers for logs of choices: LightGBM with a softmax, and xlogit's panel mixed logit.

A log has the columns user, query, option and chosen, then features. A query's rows are adjacent.
"""

import contextlib
import io

import lightgbm
import numpy as np
import pandas as pd

ROLES = ["user", "query", "option", "chosen"]
_LEAVES, _RATE, _PATIENCE, _MOST_TREES = (4, 16), 0.05, 30, 2_000


class Slates:
    """The queries of some rows of a log."""

    def __init__(self, log):
        self.codes = pd.factorize(log["query"])[0]
        self.starts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        self.chosen = log["chosen"].to_numpy(float)

    def softmax(self, scores):
        odds = np.exp(scores - np.maximum.reduceat(scores, self.starts)[self.codes])
        return odds / np.add.reduceat(odds, self.starts)[self.codes]

    def log_loss(self, probabilities):
        return -np.log(probabilities[self.chosen > 0]).mean()

    def objective(self, scores, _):
        shares = self.softmax(scores)
        return shares - self.chosen, shares * (1 - shares)

    def metric(self, scores, _):
        return "log_loss", self.log_loss(self.softmax(scores)), False


def features_of(log):
    features = log.drop(columns=ROLES)
    return features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))


def boosted(log, features):
    """Stop each size of tree early on a fifth of the users, and refit it. Keep the best."""
    held = pd.factorize(log["user"], sort=True)[0] % 5 == 0

    def train(rows, leaves, trees, **options):
        settings = {"num_leaves": leaves, "learning_rate": _RATE, "metric": "none", "verbose": -1}
        settings["objective"] = Slates(log[rows]).objective
        return lightgbm.train(settings, lightgbm.Dataset(features[rows]), trees, **options)

    results = []
    for leaves in _LEAVES:
        trial = train(
            ~held,
            leaves,
            _MOST_TREES,
            valid_sets=[lightgbm.Dataset(features[held])],
            feval=Slates(log[held]).metric,
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        )
        refit = train(np.ones(len(log), bool), leaves, trial.best_iteration)
        results.append((trial.best_score["valid_0"]["log_loss"], refit))
    return min(results, key=lambda result: result[0])[1]


def _xlogit_arguments(log, features):
    return {
        "X": features.to_numpy(float),
        "varnames": list(features),
        "alts": log.groupby("query").cumcount(),
        "ids": pd.factorize(log["query"])[0],
        "panels": pd.factorize(log["user"])[0],
        "n_draws": 300,
        "verbose": 0,
    }


def mixed_logit(log, features):
    """Fit independent normal tastes for every feature. Each query has the same number of rows."""
    from xlogit import MixedLogit

    model = MixedLogit()
    with contextlib.redirect_stdout(io.StringIO()):
        model.fit(
            y=log["chosen"],
            randvars=dict.fromkeys(features, "n"),
            skip_std_errs=True,
            **_xlogit_arguments(log, features),
        )
    return model


def mixed_logit_probabilities(model, log, features):
    return model.predict(return_proba=True, **_xlogit_arguments(log, features))[1].ravel()
