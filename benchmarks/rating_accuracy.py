"""The default ratings' error and coverage on synthetic comparisons with known strengths.

Name any of `cases`, `designs` and `judges` to run only those.
"""

import sys

import numpy as np
import pandas as pd

from prefelicit import PairedComparisonModel
from prefelicit.rating import NotEvaluableError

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


def ladders(rng, count, levels, step, repeats=30, joined=True):
    """Neighbouring levels meet. Joined ladders start from one reference, which is item 0."""
    rungs = np.arange(count * levels).reshape(count, levels)
    truth = np.tile(step * np.arange(levels), count)
    if joined and count > 1:
        rungs, truth = np.c_[np.zeros(count, int), rungs + 1], np.r_[0, truth + step]
    return truth, np.c_[rungs[:, :-1].ravel(), rungs[:, 1:].ravel()].repeat(repeats, axis=0)


def random_pairs(rng, n_items, n_pairs, width=0.6, repeats=1):
    a = rng.integers(n_items, size=n_pairs)
    b = (a + rng.integers(1, n_items, size=n_pairs)) % n_items
    return rng.normal(0, width, n_items), np.c_[a, b].repeat(repeats, axis=0)


def divisions(rng, count, size, gap, links, games=300, width=0.5):
    """`games` are played within each division, and `links` between neighbouring ones in all."""
    parts = [random_pairs(rng, size, games, width) for _ in range(count)]
    truth = np.concatenate([part[0] + gap * k for k, part in enumerate(parts)])
    lower = np.arange(links) % (count - 1)
    across = size * np.c_[lower, lower + 1] + rng.integers(size, size=(links, 2))
    return truth, np.vstack([across, *(part[1] + size * k for k, part in enumerate(parts))])


def grid(rng, side, steps, repeats):
    """Two settings of `side` levels each. Items meet if they differ by one level of one."""
    cells = np.arange(side**2).reshape(side, side)
    pairs = [np.c_[each[:-1].ravel(), each[1:].ravel()] for each in (cells, cells.T)]
    truth = np.add.outer(steps[0] * np.arange(side), steps[1] * np.arange(side)).ravel()
    return truth + rng.normal(0, 0.1, side**2), np.vstack(pairs).repeat(repeats, axis=0)


def matchmaking(rng, n_items, n_pairs, reach):
    a = rng.integers(n_items, size=n_pairs)
    steps = rng.integers(1, reach + 1, size=n_pairs) * rng.choice([-1, 1], n_pairs)
    b = np.where((a + steps < 0) | (a + steps >= n_items), a - steps, a + steps)
    return np.sort(rng.normal(0, 1, n_items)), np.c_[a, b]


# Who meets whom, with strengths in probits: the function, its arguments and the number of runs.
DESIGNS = {
    "12 levels 0.3 apart, neighbours meet 30 times": (ladders, (1, 12, 0.3), 200),
    "30 such levels": (ladders, (1, 30, 0.3), 200),
    "20 levels 0.15 apart": (ladders, (1, 20, 0.15), 200),
    "6 ladders of 8 from one reference, 0.4 apart": (ladders, (6, 8, 0.4), 100),
    "3 groups of 20, 1 apart, 30 links": (divisions, (3, 20, 1, 30), 100),
    "20 items, 100 random pairs": (random_pairs, (20, 100), 200),
    "4 levels 0.3 apart": (ladders, (1, 4, 0.3), 200),
    "12 levels 0.3 apart, 8 meetings": (ladders, (1, 12, 0.3, 8), 200),
    "12 equal levels": (ladders, (1, 12, 0), 200),
    "150 separate ladders of 8, 0.3 apart": (ladders, (150, 8, 0.3, 30, False), 3),
    "Grid of 6 by 6, 0.3 apart, 10 meetings": (grid, (6, (0.3, 0.3), 10), 100),
    "Grid of 10 by 10, 0.2 and 0.05 apart, 5 meetings": (grid, (10, (0.2, 0.05), 5), 50),
    "Grid of 30 by 30, 0.1 apart, 5 meetings": (grid, (30, (0.1, 0.1), 5), 5),
    "4 divisions of 12, 0.7 apart, 24 links": (divisions, (4, 12, 0.7, 24, 132, 0.3), 100),
    "2 divisions of 20, 1 apart, 100 links": (divisions, (2, 20, 1, 100, 300, 0.2), 100),
    "8 divisions of 10, 0.4 apart, 140 links": (divisions, (8, 10, 0.4, 140, 180, 0.2), 50),
    "2 divisions of 20, 1 apart, 250 links": (divisions, (2, 20, 1, 250, 300, 0.1), 100),
    "4 equal divisions of 12, 24 links": (divisions, (4, 12, 0, 24, 132, 0.3), 100),
    "1,000 items meet those within 50 places": (matchmaking, (1000, 20_000, 50), 10),
    "50 items, 150 random pairs, 5 times each": (random_pairs, (50, 150, 0.6, 5), 100),
}


def design_errors(truth, X, y, prior):
    """Return the mean squared error and the coverage, or NaN if there is no exact fit."""
    boards = []
    try:
        # The exact fit needs connected items, so it takes one group at a time.
        model = PairedComparisonModel("probit").fit(X, y)
        groups = model.groups_[model.items_.searchsorted(X[:, 0])]
        for rows in [groups == group for group in np.unique(groups)] * (prior is None):
            boards.append(PairedComparisonModel("probit", prior=None).fit(X[rows], y[rows]))
    except NotEvaluableError:
        return np.nan, np.nan
    board = pd.concat([each.leaderboard() for each in boards or [model]]).loc[model.items_]
    seen = pd.Series(truth[board.index], board.index)
    seen -= seen.groupby(model.groups_).transform("mean")
    return ((board.strength - seen) ** 2).mean(), seen.between(board.low, board.high).mean()


def compare_design(design, arguments, runs):
    """Return the default's coverage in all runs, and both fits' figures where both exist."""
    rng, results = np.random.default_rng(0), []
    for _ in range(runs):
        truth, X = design(rng, *arguments)
        y = np.where(truth[X[:, 0]] - truth[X[:, 1]] + rng.normal(size=len(X)) > 0, 1, -1)
        results.append([*design_errors(truth, X, y, "auto"), *design_errors(truth, X, y, None)])
    table = pd.DataFrame(results, columns=["error", "cover", "exact_error", "exact_cover"])
    both = table.dropna().mean()
    return table.cover.mean(), both.error**0.5, both.exact_cover, both.exact_error**0.5


def print_designs():
    print("| Design | 95% cover | RMSE | Exact fit's cover | Its RMSE | Ratio |")
    print("|---" * 6 + "|")
    for name, case in DESIGNS.items():
        cover, error, exact_cover, exact_error = compare_design(*case)
        print(
            f"| {name} | {cover:.0%} | {error:.2f} | {exact_cover:.0%} | {exact_error:.2f} "
            f"| {error / exact_error:.2f} |",
            flush=True,
        )


def print_cases():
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


# Items, judges, answers of each, how many are careless and reversed, the spread of the judges'
# tastes, and runs. Strengths are N(0, 1) in logits.
JURIES = [
    (20, 25, 100, 3, 3, 0, 40),
    (20, 25, 100, 6, 0, 0, 40),
    (20, 25, 100, 0, 6, 0, 40),
    (20, 25, 40, 3, 3, 0, 40),
    (20, 25, 40, 6, 0, 0, 40),
    (60, 30, 15, 3, 3, 0, 40),
    (50, 1000, 5, 120, 120, 0, 10),
    (20, 25, 100, 0, 0, 0, 40),
    (20, 25, 40, 0, 0, 0, 40),
    (60, 30, 15, 0, 0, 0, 40),
    (50, 1000, 5, 0, 0, 0, 10),
    (20, 25, 100, 0, 0, 0.7, 40),
]


def jury(rng, n_items, n_judges, n_answers, careless, reversed_, tastes):
    """The first judges are the careless, and the next the reversed."""
    truth, X = random_pairs(rng, n_items, n_judges * n_answers, 1.0)
    judge = np.arange(len(X)) % n_judges
    gains = np.repeat([0, -1, 1], [careless, reversed_, n_judges - careless - reversed_])
    seen = gains[:, None] * (truth + rng.normal(0, tastes, (n_judges, n_items)))
    felt = seen[judge, X[:, 0]] - seen[judge, X[:, 1]] + rng.logistic(size=len(X))
    return truth - truth.mean(), X, np.sign(felt), judge


def jury_figures(truth, X, y, judge, n_bad):
    """Return slope, squared error and coverage, weighted and then not, and the bad judges found."""
    figures = []
    for weigh in (False, True):
        model = PairedComparisonModel(weigh_judges=weigh).fit(X, y, judge=judge)
        board = model.leaderboard()
        true = pd.Series(truth[board.index], board.index)
        error, covered = (board.strength - true) ** 2, true.between(board.low, board.high)
        figures = [board.strength @ true / (true @ true), error.mean(), covered.mean(), *figures]
    found = model.judges().index[:n_bad].astype(int) < n_bad
    return [*figures, found.mean() if n_bad else np.nan]


def print_juries():
    print(
        "| Items | Judges × answers | Careless, reversed | Tastes | Slope | RMSE | 95% cover "
        "| Bad judges last | Unweighed: slope | RMSE | Cover |"
    )
    print("|---" * 11 + "|")
    for *design, runs in JURIES:
        items, judges, answers, careless, reversed_, tastes = design
        rng = np.random.default_rng(0)
        results = [jury_figures(*jury(rng, *design), careless + reversed_) for _ in range(runs)]
        slope, error, cover, plain_slope, plain_error, plain_cover, found = np.mean(results, axis=0)
        print(
            f"| {items} | {judges:,} × {answers} | {careless}, {reversed_} | {tastes} "
            f"| {slope:.2f} | {error**0.5:.3f} | {cover:.0%} "
            f"| {f'{found:.0%}' if careless + reversed_ else ''} "
            f"| {plain_slope:.2f} | {plain_error**0.5:.3f} | {plain_cover:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"cases": print_cases, "designs": print_designs, "judges": print_juries}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
