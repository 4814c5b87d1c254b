"""Whether the default fit always ends well: on every real log, and on random subsets of its users.

Needs PREFELICIT_REFERENCE_DATA. The argument is the number of subsets of each log, 20 by default.
Their sizes are log-uniform, from one user to all.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning

from benchmarks.measuring import header, row
from prefelicit import PreferenceClassifier, pairs_from_choices


def failure(path, seed):
    """Return what went wrong, or None. Seed 0 takes the whole log."""
    log = pd.read_csv(path)
    users, rng = log["user"].unique(), np.random.default_rng([seed, len(log)])
    size = round(len(users) ** rng.random()) if seed else len(users)
    subset = log[log["user"].isin(rng.choice(users, size, replace=False))]
    X, y = pairs_from_choices(subset, user="user", option="option")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", ConvergenceWarning)
            warnings.simplefilter("error", RuntimeWarning)
            model = PreferenceClassifier(user="user").fit(X, y)
            ranked = model.rank(log, query="query", guesses="average")
    except (ValueError, Warning) as error:
        return f"seed {seed}, {size} users: {error}"
    return None if np.isfinite(ranked["probability"]).all() else f"seed {seed}: not finite"


def main():
    n_subsets = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    folder = Path(os.environ["PREFELICIT_REFERENCE_DATA"]) / "choices"
    header("Set", "Fits", "Failures")
    for path in sorted(set(folder.glob("*.csv")) - set(folder.glob("*_as_published.csv"))):
        results = Parallel(-1)(delayed(failure)(path, seed) for seed in range(1 + n_subsets))
        row(path.stem, len(results), "; ".join(filter(None, results)) or "none")


if __name__ == "__main__":
    main()
