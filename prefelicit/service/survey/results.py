"""What the organiser gets: the answers as a table, and an overview of them."""

from dataclasses import dataclass

import pandas as pd

from prefelicit.rating import PairedComparisonModel
from prefelicit.service.survey.questionnaire import Questionnaire
from prefelicit.tables.outcomes import ANSWER_WORDS
from prefelicit.tables.survey_exports import OWN_TIMES

_CLEAR_BIAS = 2.5  # standard errors


@dataclass(frozen=True)
class Overview:
    """`judges` has a row a participant. Without a `board`, `why_no_board` may give the reason."""

    n_answers: int
    n_skipped: int
    n_finished: int
    n_items_shown: int
    median_seconds: float
    judges: pd.DataFrame
    board: pd.DataFrame | None
    why_no_board: str


def answer_table(survey: Questionnaire) -> pd.DataFrame:
    """Return a row an answer, as `rate` and `train` read it. Side a was on the left, or on top."""
    log, items = _log(survey).dropna(subset="grade").reset_index(drop=True), survey.items
    model = survey.learner.model if survey.learner else None
    features = items.known.filter(model.features_) if model else items.features
    columns = {"user": log["user"], "outcome": log["grade"].map(ANSWER_WORDS)}
    columns |= {f"option_{side}": log[side] for side in "ab"}
    for name, column in features.items():
        # A feature must not take the place of the names.
        stem = "option_feature" if name == "option" else name
        columns |= {f"{stem}_{side}": log[side].map(column.to_dict()) for side in "ab"}
    columns |= {name: value for name, value in items.context.items() if name not in columns}
    return pd.DataFrame(columns | dict(zip(OWN_TIMES, [log["time"], log["seconds"]], strict=True)))


def overview(survey: Questionnaire) -> Overview:
    log = _log(survey)
    answered = log.dropna(subset="grade")
    judges = log.groupby("user").agg(
        answers=("a", "size"), seconds=("seconds", "median"), last=("time", "max")
    )
    judges = judges.sort_values("last", ascending=False)
    board, why_no_board = None, ""
    if len(answered):
        try:
            model = PairedComparisonModel(scale="signed")
            model.fit(answered[["a", "b"]], answered["grade"].astype(int), judge=answered["user"])
        except ValueError as error:
            why_no_board = str(error)
        else:
            board = model.leaderboard()
            # In onboarding people are meant to differ, so nobody is called unreliable.
            if model.n_judges_ and not survey.learner:
                judges = _with_reliability(judges, model.judges())
    return Overview(
        len(answered),
        len(log) - len(answered),
        int((judges["answers"] >= survey.length).sum()),
        len({*answered["a"], *answered["b"]}),
        answered["seconds"].dropna().median() if answered["seconds"].count() else float("nan"),
        judges,
        board,
        why_no_board,
    )


def _with_reliability(judges: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    found = found.assign(is_biased=found["bias"].abs() > _CLEAR_BIAS * found["bias_se"])
    columns = ["reliability", "weight", "agreement", "bias", "is_biased"]
    return judges.join(found[columns]).sort_values("reliability", kind="stable")


def _log(survey: Questionnaire) -> pd.DataFrame:
    rows = [
        (each.user, each.notes["a"], each.notes["b"], each.grade, each.time, each.notes["seconds"])
        for each in survey.store.answers(survey.design.name)
    ]
    log = pd.DataFrame(rows, columns=["user", "a", "b", "grade", "time", "seconds"])
    return log.astype({"grade": float, "seconds": float})
