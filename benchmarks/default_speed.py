"""The default fit on real logs, timed beside LightGBM and beside xlogit's mixed logit.

Needs PREFELICIT_REFERENCE_DATA. Each time runs from the log's table to a fitted model; beside
LightGBM it is the best of three. Name logs as arguments to time only those.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from scipy import stats

from benchmarks import choice_peers as peers
from benchmarks.measuring import best_time, header, row
from benchmarks.real_choices import folds
from prefelicit import PreferenceClassifier, pairs_from_choices


def ours(log):
    pairs = pairs_from_choices(log, user="user", option="option")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return PreferenceClassifier(user="user").fit(*pairs)


def lightgbm(log):
    return peers.boosted(log, peers.features_of(log))


def xlogit(log):
    return peers.mixed_logit(log, peers.features_of(log))


def beside_lightgbm(logs):
    header("Log", "Queries", "Ours, s", "LightGBM, s", "Speed-up")
    ratios = []
    for name, log in logs.items():
        own, peer = (best_time(partial(fit, log))[0] for fit in (ours, lightgbm))
        ratios.append(peer / own)
        row(name, f"{log['query'].nunique():,}", f"{own:.2f}", f"{peer:.2f}", f"{ratios[-1]:.1f}")
    print(f"\nGeometric mean: {stats.gmean(ratios):.2f}")


def beside_xlogit(log):
    """Hold out each fifth of the users in turn, and average."""
    fold, figures = log["query"].map(folds(log, "new")), []
    for past, held in ((log[fold != number], log[fold == number]) for number in range(5)):
        (own, model), (peer, mixed) = (best_time(partial(fit, past), 1) for fit in (ours, xlogit))
        chances = (
            model.rank(held, query="query")["probability"].to_numpy(),
            peers.mixed_logit_probabilities(mixed, held, peers.features_of(held)),
        )
        figures.append([own, peer, *map(peers.Slates(held).log_loss, chances)])
    own, peer, *losses = pd.DataFrame(figures).mean()
    header("Ours, s", "xlogit, s", "Speed-up", "Our log-loss", "xlogit's")
    row(f"{own:.2f}", f"{peer:.1f}", f"{peer / own:.0f}", *(f"{loss:.3f}" for loss in losses))


def main():
    if "PREFELICIT_REFERENCE_DATA" not in os.environ:
        raise SystemExit("Skipped: PREFELICIT_REFERENCE_DATA is not set.")
    folder = Path(os.environ["PREFELICIT_REFERENCE_DATA"]) / "choices"
    found = [path.stem for path in sorted(folder.glob("*.csv")) if "published" not in path.stem]
    logs = {name: pd.read_csv(folder / f"{name}.csv") for name in sys.argv[1:] or found}
    beside_lightgbm(logs)
    if "cars_us" in logs:
        beside_xlogit(logs["cars_us"])


if __name__ == "__main__":
    main()
