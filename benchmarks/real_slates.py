"""The default model's choice probabilities on real logs, beside the best peer for each.

Needs PREFELICIT_REFERENCE_DATA, whose `slate_peers.json` holds the peers' results on the same
folds. Name sets as arguments to measure only those.
"""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import header, row
from benchmarks.real_choices import folds
from prefelicit import PreferenceClassifier, pairs_from_choices


def held_out(log, users):
    """Return the log with each option's held-out probability, and the seconds that a fit took."""
    fold, ranked = log["query"].map(folds(log, users)), []
    start = time.perf_counter()
    for held in (fold == number for number in range(5)):
        pairs = pairs_from_choices(log[~held], user="user", option="option")
        ranked.append(PreferenceClassifier(user="user").fit(*pairs).rank(log[held], query="query"))
    return pd.concat(ranked), (time.perf_counter() - start) / 5


def main():
    if "PREFELICIT_REFERENCE_DATA" not in os.environ:
        raise SystemExit("Skipped: PREFELICIT_REFERENCE_DATA is not set.")
    folder = Path(os.environ["PREFELICIT_REFERENCE_DATA"])
    peers = json.loads((folder / "slate_peers.json").read_text())
    columns = "Log-loss", "Best peer", "Ratio", "Top pick: claimed %", "Right %", "Seconds a fit"
    header("Set", "Users", *columns)
    ratios = []
    for name in sys.argv[1:] or peers:
        for users, results in peers[name].items():
            ranked, seconds = held_out(pd.read_csv(folder / f"choices/{name}.csv"), users)
            loss = -np.log(ranked.loc[ranked["chosen"] == 1, "probability"]).mean()
            best = min(result["log_loss"] for result in results.values())
            ratios.append(loss / best)
            picks = ranked.loc[ranked.groupby("query")["probability"].idxmax()]
            shares = (f"{100 * picks[column].mean():.1f}" for column in ("probability", "chosen"))
            figures = (f"{figure:.3f}" for figure in (loss, best, ratios[-1]))
            row(name, users, *figures, *shares, f"{seconds:.1f}")
    print(f"\nMean log-loss ratio: {np.mean(ratios):.3f}")


if __name__ == "__main__":
    main()
