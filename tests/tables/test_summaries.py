"""A column that sums up a panel's scores is no expert."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from prefelicit import read_table
from prefelicit.tables.scores import read_scores

SCORES = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (12, 5)), columns=[*"VWXYZ"])
SHEET = SCORES.assign(project=[*"abcdefghijkl"])
TRIMMED = SCORES.sum(axis=1) - SCORES.min(axis=1) - SCORES.max(axis=1)
SUMMARIES = {
    "SD": SCORES.std(axis=1).round(2),
    "Final": SCORES.median(axis=1),
    "Punkte": (TRIMMED / 3).round(1),
    "n_reviews": 5,
    "Max": SCORES.max(axis=1),
    "Round": SCORES.index % 2 + 1,
}


def scores_in(table):
    def read(**settings):
        return read_table(io.BytesIO(table.to_csv(index=False).encode()), **settings)

    named = dict.fromkeys(["expert", "project", "author", "score"])
    found = read_scores(partial(read, row_numbers=True), named, [], [], lambda _: None)
    return found.set_index(["expert", "project"])["score"].to_dict()


@pytest.mark.parametrize("names", [*([name] for name in SUMMARIES), list(SUMMARIES)])
def test_summaries_change_nothing(names):
    summed = SHEET.assign(**{name: SUMMARIES[name] for name in names})
    assert scores_in(summed) == scores_in(SHEET)


def test_a_summary_may_come_first():
    assert scores_in(SHEET.assign(SD=SUMMARIES["SD"])[["SD", *SHEET]]) == scores_in(SHEET)


@pytest.mark.parametrize("expert", [{"Max": SCORES["V"]}, {"Ann": SUMMARIES["Final"]}])
def test_an_expert_called_max_or_in_the_middle_stays(expert):
    assert len(scores_in(SHEET.assign(**expert))) == 6 * len(SHEET)


def test_one_row_per_score_is_known_by_other_usual_headers():
    rows = SHEET.rename(columns={"project": "paper"}).melt("paper", None, "reviewer", "rating")
    assert scores_in(rows) == scores_in(SHEET)


def test_a_sheet_of_scores_alone_may_name_its_experts():
    scores = pd.concat([SCORES, SCORES[:1]], ignore_index=True)
    assert list(scores_in(scores).values()) == scores.to_numpy().ravel().tolist()
