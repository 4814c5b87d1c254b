"""Choices among several synthetic options: coverage, updates, position bias and time."""

import copy
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.measuring import best_time, header, row
from prefelicit import PreferenceClassifier, pairs_from_choices

FEATURES, WEIGHTS = ["time", "cost"], np.array([-3.0, -2])


def slates(size, n_users, n_queries, spread=0.0, pull=0.0, seed=0):
    """Synthetic choices. Lists are roughly sorted by time, and `pull` favours their top."""
    rng = np.random.default_rng(seed)
    count = n_users * n_queries
    log = pd.DataFrame(rng.random((count * size, 2)), columns=FEATURES)
    log["query"] = np.arange(len(log)) // size
    log["user"] = log["query"] % n_users
    tastes = WEIGHTS + spread * rng.normal(size=(n_users, 2))
    utility = np.vecdot(log[FEATURES].to_numpy(), tastes[log["user"]]) + rng.gumbel(size=len(log))
    if pull:
        log["place"] = (log["time"] + 0.3 * rng.random(len(log))).groupby(log["query"]).rank()
        utility -= pull * np.log(log["place"].to_numpy())
    best = utility.reshape(count, size).max(axis=1).repeat(size)
    return log.assign(chosen=utility == best)


def pairs(log):
    return pairs_from_choices(log, user="user")


def slate_loss(model, log):
    return -np.log(model.rank(log, query="query").loc[log["chosen"], "probability"]).mean()


def covered(size, seed):
    log = slates(size, 300, 1, seed=seed).drop(columns="user")
    slopes = PreferenceClassifier("linear", C=np.inf).fit(*pairs_from_choices(log)).slopes()
    return (slopes["low"] < WEIGHTS) & (slopes["high"] > WEIGHTS)


def update_losses(size, seed, basis="auto"):
    """Return newcomers' log-loss before two clicks each, after updates, and after a refit."""
    log = slates(size, 60, 14, spread=3, seed=seed)
    turn, is_new = log["query"] // 60, log["user"] < 20
    past, clicks = log[~is_new & (turn < 8)], log[is_new & (turn < 2)]
    model = PreferenceClassifier(basis, user="user").fit(*pairs(past))
    refitted = PreferenceClassifier(basis, user="user").fit(*pairs(pd.concat([past, clicks])))
    updated = copy.deepcopy(model)
    for _, click in clicks.groupby("query"):
        updated.update(*pairs(click))
    return [slate_loss(each, log[is_new & (turn >= 2)]) for each in (model, updated, refitted)]


def value_of_time(position, seed):
    X, y = pairs(slates(8, 100, 8, pull=1, seed=seed))
    X = X if position else X.drop(columns=["place_a", "place_b"])
    found = PreferenceClassifier(user="user", position=position).fit(X, y).trade_offs("cost", X)
    value, low, high = found.loc["time", ["value", "low", "high"]]
    return value, low < WEIGHTS[0] / WEIGHTS[1] < high


def main():
    header("Options", "95% intervals cover")
    for size in (2, 4, 8):
        row(size, f"{np.mean([covered(size, seed) for seed in range(500)]):.1%}")
    header("Options", "Before", "Updated", "Refitted", "Updated ÷ refitted")
    for size in (3, 20, 100):
        losses = np.mean([update_losses(size, seed) for seed in range(3)], axis=0)
        row(size, *(f"{figure:.3f}" for figure in (*losses, losses[1] / losses[2])))
    header("Position", "Value of time (truly 1.5)", "95% intervals cover")
    for position in (None, "place"):
        value, coverage = np.mean([value_of_time(position, seed) for seed in range(40)], axis=0)
        row("named" if position else "ignored", f"{value:.2f}", f"{coverage:.0%}")
    header("Options", "Fit 20 choices, ms", "Rank one slate, ms")
    model = PreferenceClassifier(user="user").fit(*pairs(slates(4, 60, 8, spread=3)))
    for size in (100, 1_000, 10_000):
        data, slate = pairs(slates(size, 4, 5)), slates(size, 1, 1)
        fitting, _ = best_time(partial(PreferenceClassifier("linear", user="user").fit, *data))
        ranking, _ = best_time(partial(model.rank, slate, query="query"))
        row(f"{size:,}", f"{1e3 * fitting:.0f}", f"{1e3 * ranking:.1f}")


if __name__ == "__main__":
    main()
