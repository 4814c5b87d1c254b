"""Time and memory of the default model on large and wide synthetic data."""

import numpy as np
import pandas as pd

from benchmarks.measuring import alone, best_time, header, row
from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices


def simulate(n_pairs, n_features, n_users, n_levels):
    """Return comparisons under curved, interacting utilities and personal weights."""
    rng = np.random.default_rng(0)
    users = rng.integers(n_users, size=n_pairs)
    tastes, effects = rng.normal(-1, 1, (n_users, 8)), rng.normal(size=n_levels)
    columns, utilities = {"user": users}, []
    for side in "ab":
        x = rng.random((n_features, n_pairs))
        utility = (
            np.vecdot(x[:8].T, tastes[users]) + np.sin(5 * x[0]) - 3 * x[1] * x[2] - (x[3] > 0.7)
        )
        columns |= {f"x{index}_{side}": values for index, values in enumerate(x)}
        if n_levels:
            lines = rng.integers(n_levels, size=n_pairs)
            columns[f"line_{side}"], utility = pd.Categorical(lines), utility + effects[lines]
        utilities.append(1.5 * utility + rng.gumbel(size=n_pairs))
    return pd.DataFrame(columns), utilities[0] > utilities[1]


def measure(*size):
    X, y = simulate(*size)
    seconds, model = best_time(lambda: PreferenceClassifier(user="user").fit(X, y), 1)
    slate = (
        X.filter(like="_a").rename(columns=lambda name: name[:-2]).iloc[:20].assign(user=7, query=1)
    )
    ranking, _ = best_time(lambda: model.rank(slate, query="query"), 200)
    answers = X.iloc[:10].assign(user=7)
    updating, _ = best_time(lambda: model.update(answers, y[:10]), 5)
    return f"{seconds:.1f}", f"{1e3 * ranking:.2f}", f"{1e3 * updating:.1f}"


def measure_choices(n_users):
    log = make_routes(n_users, 20, 5, random_state=0)[0]

    def fit():
        pairs = pairs_from_choices(log, user="user", option="option")
        return PreferenceClassifier(user="user").fit(*pairs)

    seconds, model = best_time(fit, 1)
    slate = log[:20].assign(query=1, **log[["user", "purpose", "weather"]].iloc[0])
    ranking, _ = best_time(lambda: model.rank(slate, query="query"), 200)
    return f"{seconds:.1f}", f"{1e3 * ranking:.2f}"


def main():
    header("Choices among five", "Users", "Fit, s", "Rank 20, ms", "Peak GB")
    for n_users in (500, 5_000, 50_000):
        figures, peak = alone(measure_choices, n_users)
        row(f"{20 * n_users:,}", f"{n_users:,}", *figures, f"{peak:.2f}")
    header("Pairs", "Features", "Users", "Levels", "Fit, s", "Rank 20, ms", "Update, ms", "Peak GB")
    for size in [
        (10_000, 8, 500, 0),
        (100_000, 8, 5_000, 0),
        (1_000_000, 8, 50_000, 0),
        (20_000, 50, 1_000, 0),
        (2_000, 300, 100, 0),
        (20_000, 8, 1_000, 500),
    ]:
        figures, peak = alone(measure, *size)
        row(*(f"{count:,}" for count in size), *figures, f"{peak:.2f}")


if __name__ == "__main__":
    main()
