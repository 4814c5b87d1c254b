"""What each mechanism of the default model buys: the rise in error when it alone is switched off.

The cases are those of `real_choices` and `known_truth`, and two more synthetic utilities. The two
large logs get two of their five folds. Needs PREFELICIT_REFERENCE_DATA. Name mechanisms as
arguments to measure only those.
"""

import os
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from benchmarks import known_truth, real_choices
from benchmarks.measuring import header, row
from benchmarks.mechanisms import MECHANISMS, without

PANELS, SINGLE_CHOICES = (
    ["swiss_route", "dutch_train", "bus_wait"],
    ["modecanada", "airline_boeing"],
)
UTILITIES = known_truth.UTILITIES | {
    "product": (5, lambda x: np.prod((x.T + 0.1) ** [0.9, 0.7, 0.5, 0.8, 0.6], axis=1)),
    "three-way": (4, lambda x: x[3] + 8 * np.prod(x[:3] - 0.5, axis=0)),
}
# The synthetic utilities have no users, context or skewed features, so these cannot change them.
REAL_ONLY = ["numeric context", "warped", "context waits", "refit for"]


def log_losses():
    folder = Path(os.environ["PREFELICIT_REFERENCE_DATA"]) / "choices"
    for name in PANELS + SINGLE_CHOICES:
        for users in ("new", "known") if name in PANELS else ("new",):
            log = pd.read_csv(folder / f"{name}.csv")
            chances, _ = real_choices.held_out(log, users, 5 if name in PANELS else 2)
            yield ("real", f"{name}, {users}"), -np.log(chances).mean()


def distances():
    ours = [known_truth.METHODS["Ours"]]
    for n_pairs in (10_000, 500):
        for name, truth in UTILITIES.items():
            runs = [known_truth.distances(*truth, n_pairs, seed, ours) for seed in range(3)]
            yield ("known", f"{name}, {n_pairs:,} pairs"), np.mean(runs)


def errors(mechanism):
    with without(mechanism) if mechanism else nullcontext():
        real_only = mechanism.startswith(tuple(REAL_ONLY))
        return pd.Series(dict([*log_losses(), *([] if real_only else distances())]))


def summary(ratios):
    if ratios.isna().all():
        return "", ""
    worst = f"{ratios.max() - 1:+.1%} ({ratios.idxmax()})" if ratios.max() > 1.002 else ""
    return f"{stats.gmean(ratios) - 1:+.1%}", worst


def main():
    names = sys.argv[1:] or MECHANISMS
    results = Parallel(-1, return_as="generator")(delayed(errors)(name) for name in ["", *names])
    default = next(results)
    header("Without", "Real log-loss", "Worst case", "Distance to known truth", "Worst case")
    for name, result in zip(names, results, strict=True):
        ratios = result / default
        row(name, *summary(ratios["real"]), *summary(ratios["known"]))


if __name__ == "__main__":
    main()
