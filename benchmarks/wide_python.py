"""The jobs of `wide` in Python. Each reads its input, and returns the call that is timed."""

import json
from functools import partial
from pathlib import Path

import prefelicit
from benchmarks.wide_inputs import CONTEXT, FEATURES, ROLES
from prefelicit import PreferenceClassifier, load, pairs_from_choices, read_table
from prefelicit.routes import otp_preferences, rank_routes, read_routes
from prefelicit.scaling import dominance_matrix, krus_kennedy


def pairs(file="routes.csv", **answers):
    return pairs_from_choices(read_table(file), **ROLES, **answers)


def fit(data, **settings):
    return partial(PreferenceClassifier(user="user", **settings).fit, *data)


def on_slates(method):
    return partial(getattr(load("model.skops"), method), read_table("choices.csv"), query="query")


def evaluate(rival=None):
    log, rival = read_table("choices.csv"), rival and load(rival)
    return partial(prefelicit.evaluate, load("model.skops"), log, rival=rival)


def update():
    X, y = pairs("choices.csv")
    return partial(load("model.skops").update, X[: len(y) // 10], y[: len(y) // 10])


def forget():
    model = load("model.skops")
    return partial(model.forget, *model.users_[::10])


def save_and_load():
    model = load("model.skops")
    return lambda: (prefelicit.save(model, "copy.skops"), load("copy.skops"))


def rank_answer(**settings):
    answer = json.loads(Path("osrm.json").read_text())
    return partial(rank_routes, load("model.skops"), answer, "u01", CONTEXT, **settings)


def ask_twenty():
    options = read_table("routes.csv")[FEATURES]

    def ask():
        elicitor = prefelicit.Elicitor(options)
        for _ in range(20):
            a, b = elicitor.ask()
            elicitor.tell(a, b, 1 if options.loc[a].sum() < options.loc[b].sum() else -1)

    return ask


def study_twenty():
    votes = read_table("judged.csv")
    study = prefelicit.Study(sorted({*votes["a"], *votes["b"]}))
    for a, b, judge, outcome in votes[: len(votes) // 10].itertuples(index=False):
        study.tell(judge, a, b, outcome)
    return lambda: [study.tell("new", *study.ask("new"), 1) for _ in range(20)]


def on_answers(file, job):
    """Split a table into its last column and the rest."""
    table = read_table(file)
    return partial(job, table.iloc[:, :-1], table.iloc[:, -1])


def rate(X, y):
    return prefelicit.PairedComparisonModel().fit(X, y)


def rate_rankings():
    model, races = prefelicit.PairedComparisonModel(), read_table("races.csv")
    return lambda: model.fit_rankings(races, query="race", item="boat", rank="place").leaderboard()


JOBS = {
    "read_table": lambda: partial(read_table, "routes.csv"),
    "pairs_from_choices": lambda: partial(pairs_from_choices, read_table("choices.csv"), **ROLES),
    "choices_from_wide": lambda: partial(
        prefelicit.choices_from_wide, read_table("wide.csv"), "choice"
    ),
    "fit": lambda: fit(pairs()),
    "fit, monotonic": lambda: fit(pairs(), monotonic={"cost": -1}),
    "fit, forest": lambda: fit(pairs(), classifier="forest"),
    "fit, choices among five": lambda: fit(pairs("choices.csv")),
    "fit, ranks": lambda: fit(pairs("ranks.csv", rank="place")),
    "fit, relevance": lambda: fit(pairs("grades.csv", relevance="grade")),
    "fit, best-worst": lambda: fit(pairs("best_worst.csv", worst="worst")),
    "fit, position": lambda: fit(pairs("positions.csv"), position="slot"),
    "predict_proba": lambda: partial(load("model.skops").predict_proba, pairs()[0]),
    "rank": lambda: on_slates("rank"),
    "explain": lambda: on_slates("explain"),
    "evaluate": evaluate,
    "evaluate, with a rival": lambda: evaluate("rival.skops"),
    "update, a tenth of the log": update,
    "forget, a tenth of the users": forget,
    "trade_offs": lambda: partial(load("model.skops").trade_offs, "cost", pairs()[0]),
    "save and load": save_and_load,
    "read_routes": lambda: partial(read_routes, "osrm.json"),
    "rank_routes": lambda: rank_answer(max_overlap=0.7, guesses="average"),
    "otp_preferences": lambda: partial(otp_preferences, load("model.skops"), "u01", CONTEXT),
    "Elicitor, 20 questions": ask_twenty,
    "Study, 20 questions": study_twenty,
    "leaderboard": lambda: on_answers("votes.csv", lambda *data: rate(*data).leaderboard()),
    "judges": lambda: on_answers("judged.csv", lambda *data: rate(*data).judges()),
    "fit_rankings": rate_rankings,
    "krus_kennedy": lambda: on_answers(
        "tastings.csv", lambda *data: krus_kennedy(dominance_matrix(*data))
    ),
    "panel": lambda: on_answers(
        "scores.csv", lambda *data: prefelicit.ExpertPanelModel().fit(*data).projects()
    ),
}
