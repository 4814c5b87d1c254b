"""Time ratings from string ids against evalica, choix, scikit-learn and arena-rank.

Every peer starts from the same table and must reach our optimum to count. arena-rank pins its
dependencies, so it runs in the interpreter that ARENA_RANK_PYTHON names, on the votes under
PREFELICIT_REFERENCE_DATA. A peer that is not installed is left out. "Lead" is over the fastest
peer that takes rows; the last column gives choix a matrix that NumPy has counted for it.
"""

import multiprocessing
import os
import subprocess
import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from benchmarks.measuring import alone, best_time, header, row
from prefelicit import PairedComparisonModel, as_grades

PEER_SECONDS = 8
SAME_OPTIMUM = 0.01  # in log-likelihood
# scikit-learn 1.10 replaces C by alpha = 1 / C.
UNPENALISED = {"alpha": 0} if "alpha" in LogisticRegression().get_params() else {"C": np.inf}

ARENA_RANK = """
import sys, time
import pandas as pd
from arena_rank.models.bradley_terry import BradleyTerry
from arena_rank.utils.data_utils import PairDataset

votes = pd.read_parquet(sys.argv[1])
for _ in range(2):  # the second run is free of compilation
    start = time.perf_counter()
    data = PairDataset.from_pandas(votes)
    found = BradleyTerry(n_competitors=len(data.competitors)).compute_ratings_and_cis(data)
    found["rating_upper"].block_until_ready()
    print(time.perf_counter() - start)
"""


def simulate(n_items, n_rows, neighbours=None):
    """Return synthetic wins and losses, between any two items or only between near-equals."""
    rng = np.random.default_rng(0)
    strengths = np.sort(rng.normal(size=n_items))
    a = rng.integers(n_items, size=n_rows)
    if neighbours:
        steps = rng.integers(1, neighbours // 2 + 1, size=n_rows) * rng.choice([-1, 1], n_rows)
        b = np.where((a + steps < 0) | (a + steps >= n_items), a - steps, a + steps)
    else:
        b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    names = np.array([f"item-{k}" for k in rng.permutation(n_items)], dtype=object)
    y = np.where(strengths[a] - strengths[b] + rng.logistic(size=n_rows) > 0, 1, -1)
    return pd.DataFrame({"a": names[a], "b": names[b]}), y


def codes_of(X):
    codes, items = pd.factorize(pd.concat([X.a, X.b]))
    return codes[: len(X)], codes[len(X) :], items


def by_scikit_learn(X, y):
    a, b, items = codes_of(X)
    rows = np.arange(0, 2 * len(y) + 1, 2)
    design = sparse.csr_array((np.tile([1.0, -1.0], len(y)), np.column_stack([a, b]).ravel(), rows))
    model = LogisticRegression(**UNPENALISED, fit_intercept=False, solver="newton-cg", tol=1e-8)
    return pd.Series(model.fit(design, y).coef_[0], items)


def by_evalica(X, y):
    import evalica

    winners = np.array([evalica.Winner.Y, evalica.Winner.X], dtype=object)[(y > 0).astype(int)]
    return np.log(evalica.bradley_terry(X.a, X.b, winners.tolist(), limit=100_000).scores)


def by_choix(X, y):
    import choix

    a, b, items = codes_of(X)
    wins = zip(np.where(y > 0, a, b).tolist(), np.where(y > 0, b, a).tolist(), strict=True)
    return pd.Series(choix.ilsr_pairwise(len(items), list(wins)), items)


def by_choix_tallied(X, y):
    """choix's matrix interface, for a user who first counts the wins in NumPy."""
    import choix

    a, b, items = codes_of(X)
    n = len(items)
    wins = np.bincount(np.where(y > 0, a * n + b, b * n + a), minlength=n * n).reshape(n, n)
    return pd.Series(choix.ilsr_pairwise_dense(wins.astype(float)), items)


PEERS = [
    ("sklearn", by_scikit_learn),
    ("evalica", by_evalica),
    ("choix", by_choix),
    ("choix", by_choix_tallied),
]


def simulate_rankings(n_items, n_rankings, length):
    """Return synthetic Plackett-Luce rankings, each listed from its best item to its worst."""
    rng = np.random.default_rng(0)
    strengths = rng.normal(size=n_items)
    items = np.array([rng.choice(n_items, length, replace=False) for _ in range(n_rankings)])
    order = np.argsort(-strengths[items] - rng.gumbel(size=items.shape), axis=1)
    names = [f"item-{k}" for k in np.take_along_axis(items, order, axis=1).ravel()]
    queries, places = np.divmod(np.arange(items.size), length)
    return pd.DataFrame({"query": queries, "item": names, "rank": places + 1})


def rankings_by_choix(table, length):
    import choix

    codes, items = pd.factorize(table["item"])
    return pd.Series(choix.ilsr_rankings(len(items), codes.reshape(-1, length).tolist()), items)


def timed(function, *arguments):
    return best_time(partial(function, *arguments), repeats=200, budget=1.5)


def time_peer(peer, case, pipe):
    warnings.simplefilter("ignore")
    X, y = simulate(*case)
    peer(*simulate(5, 200))
    pipe.send(None)
    seconds, strengths = timed(peer, X, y)
    margins = strengths[X.a].to_numpy() - strengths[X.b].to_numpy()
    pipe.send((seconds, special.log_expit(y * margins).sum()))


def time_many_items():
    X, y = simulate(100_000, 2_000_000)
    fit, model = best_time(partial(PairedComparisonModel().fit, X, y), repeats=1)
    return fit, best_time(model.leaderboard, repeats=1)[0]


def in_process(function, *arguments, limit):
    """Return a function's second message, or None if it takes over `limit` after its first."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=function, args=(*arguments, theirs))
    process.start()
    theirs.close()
    ours.recv()
    result = ours.recv() if ours.poll(limit) else None
    process.kill()
    process.join()
    return result


def compare(name, case, peers):
    X, y = simulate(*case)
    exact, model = timed(PairedComparisonModel(prior=None).fit, X, y)
    default, _ = timed(PairedComparisonModel().fit, X, y)
    cells, rivals = [], []
    for module, peer in PEERS:
        if module not in peers or not find_spec(module):
            cells.append("not run")
        elif (found := in_process(time_peer, peer, case, limit=PEER_SECONDS)) is None:
            cells.append(f"over {PEER_SECONDS} s")
        elif (gap := model.log_likelihood_ - found[1]) > SAME_OPTIMUM:
            cells.append(f"{show(found[0])}, {gap:.2g} short")
        else:
            cells.append(show(found[0]))
            rivals += [found[0]] * (peer is not by_choix_tallied)
    cells.insert(-1, f"{min(rivals) / exact:.1f}×" if rivals else "")
    row(name, show(exact), f"{show(default)} ({default / exact:.1f}×)", *cells)


def compare_rankings(n_items, n_rankings, length):
    table = simulate_rankings(n_items, n_rankings, length)
    exact, model = timed(PairedComparisonModel(prior=None).fit_rankings, table)
    default, _ = timed(PairedComparisonModel().fit_rankings, table)
    rival = "not run", ""
    if find_spec("choix"):
        seconds, strengths = timed(rankings_by_choix, table, length)
        worst_first = strengths[table["item"]].to_numpy().reshape(-1, length)[:, ::-1]
        reached = (worst_first - np.logaddexp.accumulate(worst_first, axis=1)).sum()
        rival = show(seconds), f"{seconds / exact:.1f}×"
        if abs(gap := model.log_likelihood_ - reached) > SAME_OPTIMUM:
            rival = f"{show(seconds)}, {gap:.2g} short", ""
    name = f"{n_items:,} / {n_rankings:,} of {length}"
    row(name, show(exact), f"{show(default)} ({default / exact:.1f}×)", *rival)


def arena():
    folder, python = map(os.environ.get, ("PREFELICIT_REFERENCE_DATA", "ARENA_RANK_PYTHON"))
    if not folder:
        print("\nPREFELICIT_REFERENCE_DATA is not set, so the arena votes are left out.")
        return
    counts = pd.read_csv(Path(folder, "ratings", "chatbot_arena_20240814.csv"))
    rows = counts.loc[counts.index.repeat(counts["count"])].sample(frac=1, random_state=0)
    words = rows.outcome.map({1: "model_a", 0: "tie", -1: "model_b"})
    votes = pd.DataFrame({"model_a": rows.left, "model_b": rows.right, "winner": words})
    votes = votes.reset_index(drop=True)

    def rate(grades):
        y = as_grades(votes.winner) if grades is None else grades
        return PairedComparisonModel().fit(votes[["model_a", "model_b"]], y).leaderboard()

    ours = {"signed grades": rows.outcome.to_numpy(), "outcome words": None}
    theirs = None
    if python:
        with tempfile.TemporaryDirectory() as scratch:
            votes.to_parquet(path := Path(scratch, "votes.parquet"))
            output = subprocess.check_output([python, "-c", ARENA_RANK, path], text=True)
        theirs = min(map(float, output.split()))
    header(f"{len(votes):,} arena votes, with intervals", "Ours", "arena-rank", "Lead")
    for name, grades in ours.items():
        seconds = timed(rate, grades)[0]
        rival = (show(theirs), f"{theirs / seconds:.0f}×") if theirs else ("not run", "")
        row(f"From {name}", show(seconds), *rival)


def show(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"


def main():
    # First, because a child process inherits its parent's peak memory.
    (fit, board), peak = alone(time_many_items)
    peers = "scikit-learn", "evalica", "choix", "Lead", "choix, tallied first"
    header("Items / comparisons", "Exact", "Default", *peers)
    everyone = "sklearn", "evalica", "choix"
    compare("200 / 2,000,000", (200, 2_000_000), everyone)
    # evalica and choix hold several items-by-items matrices.
    compare("10,000 / 1,000,000", (10_000, 1_000_000), ["sklearn"])
    compare("2,000 / 200,000, 40 neighbours", (2_000, 200_000, 40), everyone)
    compare("20 / 500", (20, 500), everyone)
    header("Items / rankings", "Exact", "Default", "choix", "Lead")
    for case in (200, 100_000, 4), (2_000, 10_000, 10), (80, 36, 43):
        compare_rankings(*case)
    arena()
    header("Items / comparisons", "Default fit", "Leaderboard", "Peak memory")
    row("100,000 / 2,000,000", show(fit), show(board), f"{peak:.2f} GB")


if __name__ == "__main__":
    main()
