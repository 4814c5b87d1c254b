"""Learning one choice at a time: against refitting, and when a user's tastes change.

The real logs need PREFELICIT_REFERENCE_DATA. The routes are synthetic.
"""

import os
from copy import copy
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.measuring import header, row
from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices
from prefelicit.preference import drift

LOGS = ["swiss_route", "dutch_train", "bus_wait", "yogurt", "cars_us"]
N_ROUNDS = 4
N_BEFORE, N_AFTER, N_CHANGERS = 100, 15, 5


def pairs(log):
    return pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")


def fitted(log):
    return PreferenceClassifier(user="user").fit(*pairs(log))


def losses(model, log):
    """Return minus the log-probability of each choice."""
    return -np.log(model.rank(log, "query", guesses="average").query("chosen == 1")["probability"])


def turns(log):
    """Number each user's queries from 0, in the order of the log."""
    return log.groupby("user")["query"].transform(lambda queries: pd.factorize(queries)[0])


def replay(model, log):
    """Predict each user's next choice and then learn it. Return the losses and the last model."""
    model, found = copy(model), []
    # Users do not affect each other, so one call can take a choice from each of them.
    for _, choices in log.groupby(turns(log)):
        found.append(losses(model, choices))
        model.update(*pairs(choices))
    return pd.concat(found), model


def against_no_change(model, log):
    """Return the losses of a replay, and of one in which tastes cannot change."""
    with mock.patch.object(drift, "_HAZARD", 0):
        unchanging = replay(model, log)[0]
    return replay(model, log)[0], unchanging


def rounds_of(log, newcomers):
    """Return the round of the replay in which each row is met. Those below 0 are for training.

    The replay has every user's last choices, or else the first choices of every third user.
    """
    turn, number = turns(log), pd.factorize(log["user"])[0]
    if newcomers:
        return turn.where(number % 3 == 0, -1)[lambda rounds: rounds <= N_ROUNDS]
    return turn - np.maximum(turn.groupby(number).transform("max") + 1 - N_ROUNDS, 2)


def against_refitting(log, newcomers):
    """Return the losses of known users' choices: replayed, and refitted before each round."""
    rounds = rounds_of(log, newcomers)
    log = log.loc[rounds.index]
    model, later = fitted(log[rounds < 0]), log[rounds >= 0]
    # Nobody knows a newcomer at their first choice.
    known = range(newcomers, rounds.max() + 1)
    refitted = pd.concat(
        losses(fitted(log[rounds < now]) if now else model, log[rounds == now]) for now in known
    )
    return replay(model, later)[0][refitted.index], refitted


def figures(online, rival):
    return f"{len(online):,}", f"{online.mean():.3f}", f"{online.mean() / rival.mean():.3f}"


def real_log(name):
    return pd.read_csv(Path(os.environ["PREFELICIT_REFERENCE_DATA"], "choices", f"{name}.csv"))


def always(feature, n_queries, seed):
    """Return routes for some users who always choose the one with the least of a feature."""
    log = make_routes(N_CHANGERS, n_queries, random_state=seed)[0]
    chosen = log.index.isin(log.groupby("query")[feature].idxmin())
    return log.assign(user="changer " + log["user"], chosen=chosen.astype(int))


def share_fastest(model, log):
    top = model.rank(log, "query", guesses="average").query("rank == 1")
    return (top["time"] == log.groupby("query")["time"].transform("min")[top.index]).mean()


def changing(model):
    """Return the share of held-out choices that is right, after 0, 5, 10... of the fastest."""
    later, held_out = always("time", N_AFTER, 2), always("time", 200, 3)
    shares = [share_fastest(model, held_out)]
    for _, choices in later.groupby(turns(later) // 5):
        model = replay(model, choices)[1]
        shares.append(share_fastest(model, held_out))
    return shares


def main():
    log = make_routes(50, 50, random_state=0)[0]
    is_training = (turns(log) < 20) & (log["user"] <= "u40")
    training, cheapest = log[is_training], always("cost", N_BEFORE, 1)
    model = fitted(training)

    header("The 100 cheapest came by", *(f"Right after {n}" for n in range(0, N_AFTER + 1, 5)))
    starts = {
        "update, one at a time": replay(model, cheapest)[1],
        "update, in one batch": copy(model).update(*pairs(cheapest)),
        "fit": fitted(pd.concat([training, cheapest])),
    }
    for name, start in starts.items():
        row(name, *(f"{share:.0%}" for share in changing(start)))

    header("Users", "Choices", "Log-loss", "Ratio to fixed tastes")
    row("steady, of `make_routes`", *figures(*against_no_change(model, log[~is_training])))
    row("steady, always the cheapest", *figures(*against_no_change(model, cheapest)))
    if "PREFELICIT_REFERENCE_DATA" not in os.environ:
        raise SystemExit("Skipped the real logs: PREFELICIT_REFERENCE_DATA is not set.")
    log = real_log("yogurt")
    is_training = turns(log) < 4
    row("yogurt", *figures(*against_no_change(fitted(log[is_training]), log[~is_training])))

    header("Set", "Users", "Choices", "Log-loss", "Ratio to refitting")
    for name in LOGS:
        for users, newcomers in (("in training", False), ("met since", True)):
            row(name, users, *figures(*against_refitting(real_log(name), newcomers)))


if __name__ == "__main__":
    main()
