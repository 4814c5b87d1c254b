"""Model files of every released format still open, and answer as they did when they were saved.

To add a version's files, run `python -m tests.files.test_stored` on the oldest dependencies, since
scikit-learn reads older models but not newer ones. Never rewrite an old file.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import prefelicit as pe
from prefelicit.files.models import FORMAT_VERSION

STORED = Path(__file__).parent / "stored"
OPTIONS = pd.DataFrame(
    {
        "time": [0.1, 0.5, 1.7, None],
        "cost": [0.9, 0.4, 0.2, 0.3],
        "mode": ["bus", "rail", "boat", "bus"],
        "user": [0, 1, 2, 99],
    }
)
PAIRS = pd.DataFrame({"time_a": [0.1, 0.8], "cost_a": [0.9, 0.4], "time_b": 0.5, "cost_b": 0.2})


def answers_of(model):
    if isinstance(model, pe.PreferenceClassifier):
        return model.utility(OPTIONS)
    if isinstance(model, pe.PairedComparisonModel):
        return model.leaderboard()[["strength", "se"]].to_numpy()
    if isinstance(model, pe.ExpertPanelModel):
        return model.projects()["level"].to_numpy()
    if isinstance(model, pe.Elicitor):
        return model.utility(OPTIONS)
    return model.predict_proba(PAIRS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_models_answer_as_they_did(version):
    models = pe.load(STORED / f"format-{version}.skops")
    expected = json.loads((STORED / f"format-{version}.json").read_text())
    assert models.keys() == expected.keys()
    for name, model in models.items():
        assert np.ravel(answers_of(model)) == pytest.approx(expected[name], abs=1e-8), name


def synthetic_models():
    rng = np.random.default_rng(0)
    time, cost = rng.random((2, 2, 600))
    mode = rng.choice(["bus", "rail"], (2, 600))
    utility = -6 * (time > 0.4) - 3 * cost + (mode == "rail") + rng.gumbel(size=(2, 600))
    columns = {"time": time, "cost": cost, "mode": mode}
    X = pd.DataFrame(
        {
            f"{name}_{side}": values[k]
            for name, values in columns.items()
            for k, side in enumerate("ab")
        }
    )
    X, y = X.assign(user=np.arange(600) % 3), np.digitize(utility[0] - utility[1], [-0.3, 0.3]) - 1
    items = [["x", "y"], ["y", "z"], ["z", "x"], ["x", "z"]]
    scores = pd.DataFrame({"expert": list("pqr") * 4, "project": np.repeat(list("klmn"), 3)})
    elicitor = pe.Elicitor(OPTIONS[["time", "cost", "mode"]])
    elicitor.tell(0, 1, 1)
    spelled_out = make_pipeline(pe.PairDifference(pe.HaarBasis(3)), LogisticRegression())
    return {
        "default": pe.PreferenceClassifier(user="user", monotonic={"cost": -1}).fit(X, y),
        "spline": pe.PreferenceClassifier("spline", 8).fit(X, y),
        "voting": pe.PreferenceClassifier("fourier", 3, LogisticRegression(), user="user").fit(
            X, y
        ),
        "pipeline": spelled_out.fit(X[PAIRS.columns], y > 0),
        "ratings": pe.PairedComparisonModel().fit(items, [1, 0, -1, 1]),
        "panel": pe.ExpertPanelModel().fit(scores, [1, 2, 2, 4, 5, 4, 3, 3, 2, 5, 5, 3]),
        "elicitor": elicitor,
    }


if __name__ == "__main__":
    path = STORED / f"format-{FORMAT_VERSION}.skops"
    if path.exists():
        raise SystemExit(f"{path.name} exists, and must stay as it was released.")
    models = synthetic_models()
    pe.save(models, path)
    answers = {name: np.ravel(answers_of(model)).tolist() for name, model in models.items()}
    path.with_suffix(".json").write_text(json.dumps(answers, indent=1) + "\n")
