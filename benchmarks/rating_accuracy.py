"""The default ratings' error and coverage on synthetic comparisons with known strengths."""

import numpy as np

from prefelicit import PairedComparisonModel

# Items, comparisons, true strengths, positive cut points (0 for no ties), runs, and the
# option-number paper's best error where it has one.
CASES = [
    (8, 20, "uniform 0 to 2", [0, 1.35], 3000, 5.95),
    (8, 30, "uniform 0 to 2", [0, 1.35], 3000, 4.30),
    (8, 100, "uniform 0 to 2", [0, 1.35], 1500, 1.02),
    (8, 30, "uniform 0 to 2", [0.1, 1.35], 1500, 4.47),
    (10, 50, "normal 1", [0], 1500, None),
    (20, 100, "normal 1", [0], 600, None),
    (20, 500, "normal 1", [0], 600, None),
    (20, 200, "normal 0.3", [0], 600, None),
    (20, 200, "normal 2", [0], 600, None),
    (30, 300, "normal 1", [0.4], 400, None),
    (1000, 3000, "normal 1", [0], 15, None),
    (1000, 10_000, "normal 2", [0.3, 1.3], 15, None),
    (500, 25_000, "normal 1, 40 neighbours", [0], 100, None),
]


def simulate(rng, n_items, n_rows, strengths, cuts):
    if strengths.startswith("uniform"):
        truth = rng.uniform(0, 2, n_items)
    else:
        truth = np.sort(rng.normal(0, float(strengths.split()[1].rstrip(",")), n_items))
    a = rng.integers(n_items, size=n_rows)
    b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    if strengths.endswith("neighbours"):
        steps = rng.integers(1, 21, size=n_rows) * rng.choice([-1, 1], n_rows)
        b = np.where((a + steps < 0) | (a + steps >= n_items), a - steps, a + steps)
    felt = truth[a] - truth[b] + rng.logistic(size=n_rows)
    return truth, np.column_stack([a, b]), np.sign(felt) * np.searchsorted(cuts, np.abs(felt))


def one_run(truth, X, y):
    """Return the summed squared error, with zero for an item never seen, and the coverage."""
    board = PairedComparisonModel(scale="signed").fit(X, y).leaderboard()
    found = board.strength.reindex(range(len(truth)), fill_value=0).to_numpy()
    seen, groups = truth[board.index], board.group.to_numpy() - 1
    seen -= (np.bincount(groups, seen) / np.bincount(groups))[groups]
    covered = (board.low.to_numpy() <= seen) & (seen <= board.high.to_numpy())
    return ((found - truth + truth.mean()) ** 2).sum(), covered.mean()


def main():
    print("| Items | Comparisons | True strengths | Options | Error | Paper's best | 95% cover |")
    print("|---" * 7 + "|")
    for n_items, n_rows, strengths, cuts, runs, paper in CASES:
        rng = np.random.default_rng(0)
        results = [one_run(*simulate(rng, n_items, n_rows, strengths, cuts)) for _ in range(runs)]
        error, coverage = np.mean(results, axis=0)
        options = 2 * len(cuts) + (cuts[0] > 0)
        print(
            f"| {n_items:,} | {n_rows:,} | {strengths} | {options} | {error:.2f} "
            f"| {f'{paper:.2f}' if paper else ''} | {coverage:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
