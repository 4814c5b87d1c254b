"""Fitting a Fourier basis of 63 in two features, from the DataFrame in, beside scikit-learn."""

import warnings
from functools import partial

import numpy as np
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from benchmarks.measuring import best_time, header, row
from prefelicit import PreferenceClassifier, make_comparisons, make_utility

UTILITY = make_utility("bumps", 12, random_state=0)
TEST_X, TEST_Y, _ = make_comparisons(UTILITY, 50_000, noise=0.3, random_state=1)


def lifted_differences(X):
    """Lift with NumPy alone, to the same functions."""
    sides = []
    for side in "ab":
        first, second = (
            np.cos(np.pi * np.outer(X[f"x{axis}_{side}"], np.arange(8))) for axis in (0, 1)
        )
        first[:, 1:] *= 2**0.5
        second[:, 1:] *= 2**0.5
        sides.append((first[:, :, None] * second[:, None, :]).reshape(len(X), -1)[:, 1:])
    return sides[0] - sides[1]


def fit_peer(peer, X, y):
    with warnings.catch_warnings(action="ignore"):
        return peer.fit(lifted_differences(X), y)


def loss(margins):
    return f"{-special.log_expit(TEST_Y * margins).mean():.5f}"


def compare(name, n_pairs, setting, peers, repeats):
    X, y, _ = make_comparisons(UTILITY, n_pairs, noise=0.3, random_state=0)
    ours, model = best_time(
        partial(PreferenceClassifier("fourier", 63, **setting).fit, X, y), repeats
    )
    timed = [best_time(partial(fit_peer, peer, X, y), repeats) for peer in peers]
    theirs, peer = min(timed, key=lambda each: each[0])
    test = lifted_differences(TEST_X)
    if hasattr(peer, "solver"):
        figures = loss(model.decision_function(TEST_X)), loss(peer.decision_function(test))
        name += f" ({peer.solver})"
    else:
        figures = (
            f"{1 - model.score(TEST_X, TEST_Y):.2%} wrong",
            f"{1 - peer.score(test, TEST_Y):.2%} wrong",
        )
    row(name, f"{n_pairs:,}", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}×", *figures)


def main():
    header("Peer", "Pairs", "Ours, s", "Peer, s", "Lead", "Our test loss", "Peer's")
    solvers = ("lbfgs", "newton-cholesky", "newton-cg")
    for n_pairs, repeats in ((5_000, 7), (50_000, 7), (500_000, 3)):
        peers = [LogisticRegression(fit_intercept=False, solver=solver) for solver in solvers]
        compare("LogisticRegression", n_pairs, {"C": 1.0}, peers, repeats)
    peers = [
        LogisticRegressionCV(fit_intercept=False, solver=solver, scoring="neg_log_loss")
        for solver in solvers
    ]
    compare("LogisticRegressionCV", 50_000, {}, peers, 3)
    compare(
        "RandomForestClassifier",
        50_000,
        {"classifier": "forest"},
        [RandomForestClassifier(n_jobs=-1)],
        1,
    )


if __name__ == "__main__":
    main()
