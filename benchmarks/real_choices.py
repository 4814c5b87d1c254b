"""The default model on five real sets of travel choices, beside the best peer for each figure.

Needs PREFELICIT_REFERENCE_DATA, whose `peers.json` holds the peers' results on the same folds.
"""

import json
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import header, row
from prefelicit import PreferenceClassifier, pairs_from_choices


def folds(log, users):
    queries = log.drop_duplicates("query").set_index("query")
    if users == "new":
        return (queries["user"].rank(method="dense").astype(int) - 1) % 5
    return queries.groupby("user").cumcount() % 5


def held_out(log, users, n_folds=5):
    """Return the probability given to each pair's true winner, and the seconds that a fit took."""
    X, y = pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")
    fold, chances = folds(log, users).loc[X.index].to_numpy(), np.zeros(len(y))
    start = time.perf_counter()
    for held in (fold == number for number in range(n_folds)):
        model = PreferenceClassifier(user="user").fit(X[~held], y[~held])
        chances[held] = model.predict_proba(X[held])[:, 1]
    seconds = (time.perf_counter() - start) / n_folds
    return np.where(y > 0, chances, 1 - chances)[fold < n_folds], seconds


def main():
    if "PREFELICIT_REFERENCE_DATA" not in os.environ:
        raise SystemExit("Skipped: PREFELICIT_REFERENCE_DATA is not set.")
    folder = Path(os.environ["PREFELICIT_REFERENCE_DATA"]) / "choices"
    header(
        "Set", "Users", "Error %", "Best peer", "Log-loss", "Best peer", "Ratio", "Seconds a fit"
    )
    ratios = []
    for name, results in json.loads((folder / "peers.json").read_text()).items():
        for users, peers in results.items():
            chances, seconds = held_out(pd.read_csv(folder / f"{name}.csv"), users)
            error, loss = (
                np.mean(chances < 0.5) + np.mean(chances == 0.5) / 2,
                -np.log(chances).mean(),
            )
            best = pd.DataFrame(peers).min(axis=1)
            ratios.append(loss / best["log_loss"])
            errors = f"{100 * error:.1f}", f"{100 * best['error']:.1f}"
            row(
                name,
                users,
                *errors,
                f"{loss:.3f}",
                f"{best['log_loss']:.3f}",
                f"{ratios[-1]:.3f}",
                f"{seconds:.1f}",
            )
    print(f"\nMean log-loss ratio: {np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()
