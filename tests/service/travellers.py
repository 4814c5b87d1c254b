"""Synthetic requests for the demo's log, and their replay in Python."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from prefelicit import PreferenceClassifier, pairs_from_choices

LOG = Path(__file__).parents[2] / "data/routes.csv"
FEATURES = ["time", "cost", "walk", "wait", "changes"]
CONTEXT = {"purpose": "leisure", "weather": "rain"}


@cache
def log():
    return pd.read_csv(LOG)


@cache
def demo_model():
    """Tests that update it take a copy."""
    X, y = pairs_from_choices(log(), user="user", option="option")
    return PreferenceClassifier(user="user").fit(X, y)


def options(seed, count=4):
    rows = np.random.default_rng(seed).choice(len(log()), count, replace=False)
    return log()[FEATURES].iloc[rows].to_dict("records")


def slate(user, seed=0, count=4):
    return {"user": user, "context": dict(CONTEXT), "options": options(seed, count)}


def choice(user, seed, count=4):
    return slate(user, seed, count) | {"id": f"{user}/{seed}", "chosen": seed % count}


def table(body):
    return pd.DataFrame(body["options"]).assign(user=body["user"], **body["context"])


def replay(model, choices):
    for body in choices:
        rows = table(body).assign(query=1)
        rows["chosen"] = rows.index == body["chosen"]
        model.update(*pairs_from_choices(rows, user="user"))
    return model


def assert_ranks_as(model, call, body):
    status, result = call("POST", "/rank", body)
    assert status == 200, result
    served, expected = pd.DataFrame(result["options"]), model.rank(table(body))
    for name in ("utility", "rank", "probability"):
        np.testing.assert_allclose(served[name], expected[name], atol=1e-6)
    return result
