"""Opponents that were matched by their earlier results must not pass for a ladder."""

import numpy as np
import pytest
from scipy import special

from prefelicit import PairedComparisonModel


def swiss(strengths, n_rounds, rng):
    wins, games = np.zeros(len(strengths)), []
    for _ in range(n_rounds):
        a, b = np.argsort(wins + rng.random(len(wins))).reshape(-1, 2).T
        won = rng.random(len(a)) < special.expit(strengths[a] - strengths[b])
        wins[np.where(won, a, b)] += 1
        games.append(np.c_[a, b, won])
    games = np.vstack(games)
    return games[:, :2], games[:, 2]


@pytest.mark.parametrize(("n_items", "n_rounds"), [(60, 15), (40, 30)])
def test_a_swiss_tournament_is_not_stretched(n_items, n_rounds):
    rng, figures = np.random.default_rng(0), []
    for _ in range(10):
        truth = rng.normal(0, 1.5, n_items)
        truth -= truth.mean()
        board = PairedComparisonModel().fit(*swiss(truth, n_rounds, rng)).leaderboard().sort_index()
        covered = (board["low"] < truth) & (truth < board["high"])
        figures.append([board["strength"] @ truth / (truth @ truth), covered.mean()])
    slope, coverage = np.mean(figures, axis=0)
    assert 0.75 < slope < 1
    assert coverage > 0.9


def mean_coverage(n_items, width, runs, play):
    rng, covered = np.random.default_rng(0), []
    for _ in range(runs):
        truth = rng.normal(0, width, n_items)
        truth -= truth.mean()
        board = PairedComparisonModel().fit(*play(truth, rng)).leaderboard().sort_index()
        covered.append((board["low"] < truth) & (truth < board["high"]))
    return np.mean(covered)


def test_a_small_swiss_tournament_is_covered():
    assert mean_coverage(12, 1, 60, lambda truth, rng: swiss(truth, 20, rng)) > 0.89


def test_a_short_round_robin_of_items_far_apart_is_covered():
    def play(truth, rng):
        a, b = np.triu_indices(len(truth), 1)
        return np.c_[a, b], truth[a] - truth[b] > rng.logistic(size=len(a))

    assert mean_coverage(8, 2.5, 100, play) > 0.9
