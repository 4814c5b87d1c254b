"""Write notice_answers.csv, synthetic answers to a survey of the made-up wordings in notices.csv.

Run `python data/make_notice_answers.py`. Pairs are chosen as `prefelicit survey` chooses them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from prefelicit import Study

CLARITY = {
    "both": 1.6,
    "clock": 1.3,
    "minutes": 0.7,
    "range": 0.2,
    "cause": -0.3,
    "apology": -0.6,
    "current": -0.9,
    "code": -2.0,
}
N_JUDGES, N_QUESTIONS = 30, 20
RELIABILITY = {"p07": -1, "p19": 0}  # one answers backwards, and one at random


def answers(rng: np.random.Generator) -> pd.DataFrame:
    """Forced choices with logistic noise, from judges who take part one after another."""
    study, rows = Study(sorted(CLARITY)), []
    for user in (f"p{number:02}" for number in range(1, N_JUDGES + 1)):
        for _ in range(N_QUESTIONS):
            a, b = study.ask(user)
            a_wins = RELIABILITY.get(user, 1) * (CLARITY[a] - CLARITY[b]) > rng.logistic()
            study.tell(user, a, b, 1 if a_wins else -1)
            rows.append((user, "a" if a_wins else "b", a, b))
    return pd.DataFrame(rows, columns=["user", "outcome", "option_a", "option_b"])


if __name__ == "__main__":
    table = answers(np.random.default_rng(0))
    table.to_csv(Path(__file__).parent / "notice_answers.csv", index=False)
