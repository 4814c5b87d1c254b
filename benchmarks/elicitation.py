"""How much a chosen question teaches, and what it costs: `python -m benchmarks.elicitation`.

People are simulated. Utilities have a standard deviation of 1 over the options, and each answer
has logistic noise of the stated scale. Figures are Kendall's tau with the true order, unless a
table says otherwise.
"""

import argparse
import time
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import kendalltau
from sklearn.linear_model import LogisticRegression

from benchmarks.measuring import header
from prefelicit import Elicitor, PairedComparisonModel, PreferenceClassifier, Study

N_OPTIONS, N_FEATURES = 300, 6
POPULATION = np.array([1.0, -1.0, 0.6, -0.6, 0.3, 0.0])
TASTES = {
    "linear": lambda X, rng: X @ rng.normal(size=N_FEATURES),
    "diminishing": lambda X, rng: np.log(X + 0.05) @ rng.normal(size=N_FEATURES),
    "ideal point": lambda X, rng: -((X - rng.random(N_FEATURES)) ** 2) @ rng.random(N_FEATURES),
    "interacting": lambda X, rng: (
        X @ rng.normal(size=N_FEATURES) + 6 * (X[:, 0] - 0.5) * (X[:, 1] - 0.5)
    ),
}


def offsets(X, rng):
    """Return the options' offsets from an ideal point."""
    return X - 0.7 * rng.normal(size=N_FEATURES)


# For normal features.
SHAPES = {
    "straight": TASTES["linear"],
    "ideal point": lambda X, rng: -(offsets(X, rng) ** 2).sum(axis=1),
    "ideal point, unequal weights": lambda X, rng: (
        -(offsets(X, rng) ** 2) @ rng.exponential(size=N_FEATURES)
    ),
    "ideal point, city-block distance": lambda X, rng: -np.abs(offsets(X, rng)).sum(axis=1),
    "saturating": lambda X, rng: np.tanh(1.5 * X) @ rng.normal(size=N_FEATURES),
    "the worst of three features": lambda X, rng: X[:, :3].min(axis=1),
}


def answer(lead, noise, rng):
    return np.where(lead + noise * rng.logistic(size=np.shape(lead)) > 0, 1, -1)


def chosen(elicitor, truth, noise, rng, counts):
    """Return tau after each number of questions."""
    taus = []
    for asked in range(max(counts) + 1):
        if asked in counts:
            taus.append(kendalltau(truth, elicitor.utility())[0] if elicitor.utility().any() else 0)
        a, b = elicitor.ask()
        elicitor.tell(a, b, int(answer(truth[a] - truth[b], noise, rng)))
    return taus


def efficiency(taste, noise, counts, seed):
    rng = np.random.default_rng([1, seed])
    X = rng.random((N_OPTIONS, N_FEATURES))
    truth = TASTES[taste](X, rng)
    truth /= truth.std()
    a = rng.integers(N_OPTIONS, size=60)
    b = (a + rng.integers(1, N_OPTIONS, size=60)) % N_OPTIONS
    grades = answer(truth[a] - truth[b], noise, rng)
    told = Elicitor(X)
    for each in zip(a, b, grades, strict=True):
        told.tell(*each)
    differences = (X[a] - X[b]) / X.std(axis=0)
    peer = LogisticRegression(fit_intercept=False).fit(differences, grades)
    baselines = [told.utility(), X / X.std(axis=0) @ peer.coef_[0]]
    taus = chosen(Elicitor(X, random_state=seed), truth, noise, rng, counts)
    return [*taus, *(kendalltau(truth, utility)[0] for utility in baselines)]


def distance(shape, seed):
    """Return the Kendall distance after 30 questions about options with normal features."""
    rng = np.random.default_rng([5, seed])
    X = rng.normal(size=(N_OPTIONS, N_FEATURES))
    truth = SHAPES[shape](X, rng)
    return (1 - chosen(Elicitor(X, random_state=seed), truth / truth.std(), 0.3, rng, [30])[0]) / 2


def study_errors(n_items, n_answers, pooled, seed):
    """Return the default rating's RMSE and its intervals' coverage, with 10 answers a judge."""
    rng = np.random.default_rng([6, seed])
    truth, study, rows = rng.uniform(0, 5, n_items), Study(range(n_items), seed), []
    for judge in np.arange(n_answers) // 10:
        a, b = study.ask(judge) if pooled else rng.choice(n_items, 2, replace=False)
        rows.append((a, b, 1 if truth[a] - truth[b] + rng.normal() > 0 else -1))
        study.tell(judge, *rows[-1])
    rows = np.array(rows)
    board = PairedComparisonModel("probit").fit(rows[:, :2], rows[:, 2]).leaderboard()
    truth = truth[board.index] - truth[board.index].mean()
    covered = (board["low"] <= truth) & (truth <= board["high"])
    return np.sqrt(np.mean((board["strength"] - truth) ** 2)), covered.mean()


def study_milliseconds(n_items, n_answers):
    """Return the time to replay random answers, and the median and most of later questions.

    100 other judges have a question open throughout.
    """
    rng = np.random.default_rng(7)
    truth, study = rng.normal(0, 2, n_items), Study(range(n_items))
    a = rng.integers(n_items, size=n_answers)
    b = (a + rng.integers(1, n_items, size=n_answers)) % n_items
    rows = np.c_[np.arange(n_answers) // 30, a, b, answer(truth[a] - truth[b], 1, rng)].tolist()
    pending, times = [(k, k + 1) for k in range(0, 200, 2)], []
    start = time.perf_counter()
    for each in rows:
        study.tell(*each)
    for judge in range(-41, 0):
        pending.append(study.ask(judge, pending))
        times.append(1_000 * (time.perf_counter() - start))
        start, (a, b) = time.perf_counter(), pending.pop(0)
        study.tell(judge, a, b, int(answer(truth[a] - truth[b], 1, rng)))
    return times[0], np.median(times[1:]), max(times[1:])


def tastes(rng, count):
    return 3 * (POPULATION + 0.4 * rng.normal(size=(count, N_FEATURES)))


def population_model(user):
    rng = np.random.default_rng(2)
    users = np.arange(4_000) % 200
    a, b = rng.random((2, len(users), N_FEATURES))
    grades = answer(np.vecdot(a - b, tastes(rng, 200)[users]), 1, rng)
    X = pd.DataFrame(a).add_suffix("_a").join(pd.DataFrame(b).add_suffix("_b"))
    return PreferenceClassifier(user=user).fit(X.assign(user=users) if user else X, grades)


def head_start(model, seed):
    rng = np.random.default_rng([3, seed])
    options = pd.DataFrame(rng.random((N_OPTIONS, N_FEATURES))).rename(columns=str)
    truth = options.to_numpy() @ tastes(rng, 1)[0]
    return chosen(Elicitor(options, model, seed), truth, 1, rng, [0, 5, 10, 20])


def milliseconds(n_options, n_features, model):
    """Return the time of `tell` and `ask`: its median near 10 and 100 answers, and its most."""
    rng = np.random.default_rng(4)
    options = pd.DataFrame(rng.random((n_options, n_features))).rename(columns=str)
    truth = options.to_numpy() @ tastes(rng, 1)[0] if n_features else rng.normal(0, 3, n_options)
    elicitor, times = Elicitor(options, model), []
    a, b = elicitor.ask()
    for _ in range(105):
        grade = int(answer(truth[a] - truth[b], 1, rng))
        start = time.perf_counter()
        elicitor.tell(a, b, grade)
        a, b = elicitor.ask()
        times.append(1_000 * (time.perf_counter() - start))
    return np.median(times[5:15]), np.median(times[95:]), max(times)


def mean_over(people, simulate):
    return np.mean(Parallel(-1)(delayed(simulate)(seed) for seed in range(people)), axis=0)


def row(name, figures, style=".3f"):
    print(f"| {name} | {' | '.join(format(figure, style) for figure in figures)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=80)
    parser.add_argument("--only", choices=["linear", "curved", "shapes", "study", "start", "time"])
    arguments = parser.parse_args()
    people, only = arguments.people, arguments.only
    baselines = "60 random", "60 random, LogisticRegression"
    if only in (None, "linear"):
        header("Linear tastes, noise", "20 chosen", *baselines)
        for noise in (0, 0.1, 0.25, 0.5, 1):
            row(noise, mean_over(people, partial(efficiency, "linear", noise, [20])))
    if only in (None, "curved"):
        header("Tastes, noise 0.15", "20 chosen", "40 chosen", "60 chosen", *baselines)
        for taste in list(TASTES)[1:]:
            row(taste, mean_over(people // 4, partial(efficiency, taste, 0.15, [20, 40, 60])))
    if only in (None, "shapes"):
        header("Tastes of normal features, noise 0.3", "Kendall distance after 30 chosen")
        for shape in SHAPES:
            row(shape, [mean_over(people // 4, partial(distance, shape))])
    if only in (None, "study"):
        header("Study", "RMSE, probits", "95% intervals cover")
        for n_items, n_answers, runs in (20, 190, people), (60, 450, people):
            for count, pooled in (n_answers, True), (n_answers, False), (n_answers * 3 // 2, False):
                errors = mean_over(runs, partial(study_errors, n_items, count, pooled))
                row(f"{n_items} items, {count} {'pooled' if pooled else 'random'} pairs", errors)
    personal = population_model("user") if only in (None, "start", "time") else None
    if only in (None, "start"):
        header("Start", "0 questions", "5", "10", "20")
        models = {"none": None, "model without users": population_model(None), "model": personal}
        for name, model in models.items():
            row(name, mean_over(people // 2, partial(head_start, model)))
    if only in (None, "time"):
        header("Milliseconds a question", "after 10 answers", "after 100", "slowest")
        cases = {"features": (6, None), "model": (6, personal), "names only": (0, None)}
        for count in (1_000, 100_000):
            for name, case in cases.items():
                row(f"{count:,} options, {name}", milliseconds(count, *case), ".1f")
        header("Milliseconds in a study of 1,000 items", "replay", "a question", "slowest")
        for count in (1_000, 10_000, 50_000):
            row(f"{count:,} answers", study_milliseconds(1_000, count), ".1f")


if __name__ == "__main__":
    main()
