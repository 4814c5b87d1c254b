"""What the panel benchmarks compare against, and synthetic panels that the paper's model misses."""

import contextlib
import io
import os
import types
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from prefelicit import ExpertPanelModel

REAL = {"skating": "skating2018_goe.csv", "nflx": "nflx_public.csv"}


def real_panels():
    """Return the real panels by name, or none where PREFELICIT_REFERENCE_DATA is unset."""
    folder = os.environ.get("PREFELICIT_REFERENCE_DATA")
    return {
        name: pd.read_csv(Path(folder, "panels", file)) for name, file in REAL.items() if folder
    }


def default(scores):
    return ExpertPanelModel().fit(scores, scores["score"]).projects()["level"]


def plain_mean(scores):
    return scores.groupby("project")["score"].mean()


def shrinkage(scores):
    """Shrink each project's mean towards its author's, with variances from moments."""
    projects = scores.groupby("project")
    means, counts = projects["score"].mean(), projects.size()
    noise = projects["score"].var().mean() / counts
    authors = projects["author"].first() if "author" in scores else np.zeros(len(means))
    centres = means.groupby(authors).transform("mean")
    between = max(means.groupby(authors).var().mean() - noise.mean(), 1e-9)
    return centres + between / (between + noise) * (means - centres)


def sureal(scores):
    """sureal's projection solver, which learns each expert's bias and inconsistency."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        from sureal.dataset_reader import RawDatasetReader
        from sureal.subjective_model import SubjectMLEModelProjectionSolver

        opinions = {}
        for project, expert, score in scores[["project", "expert", "score"]].to_numpy(object):
            opinions.setdefault(project, {})[str(expert)] = float(score)
        videos = [
            {"asset_id": number, "content_id": 0, "path": "", "os": given}
            for number, given in enumerate(opinions.values())
        ]
        source = {"content_id": 0, "content_name": "all", "path": ""}
        dataset = types.SimpleNamespace(ref_videos=[source], dis_videos=videos)
        found = SubjectMLEModelProjectionSolver(RawDatasetReader(dataset)).run_modeling()
    return pd.Series(found["quality_scores"], list(opinions))


HAS_SUREAL = find_spec("sureal") is not None


def habits_panel(
    seed, *, n_projects=100, n_experts=12, k=3, scale=(0, 100, 1), noise=0.1, bias=0.07, gain=0.0
):
    """Return scores by experts with habits, and the mean score that each project should get.

    Levels are continuous. `noise` and `bias` are shares of the scale's length.
    """
    rng = np.random.default_rng(seed)
    low, high, step = scale
    author = np.arange(n_projects) // 4
    levels = 0.13 * (rng.normal(size=n_projects)[author] + rng.normal(size=n_projects))
    gains, offsets, spreads = rng.normal(size=(3, n_experts))
    centres = 0.55 + np.outer(levels, 1 + gain * gains) + bias * offsets
    errors = noise * np.exp(0.3 * spreads) * rng.normal(size=(200, n_projects, n_experts))
    draws = np.clip(low + step * np.rint((high - low) * (centres + errors) / step), low, high)
    project = np.repeat(np.arange(n_projects), k)
    expert = rng.random((n_projects, n_experts)).argsort(axis=1)[:, :k].ravel()
    scores = {"expert": expert, "project": project, "author": author[project]}
    truth = pd.Series(draws[1:].mean(axis=(0, 2)))
    return pd.DataFrame(scores).assign(score=draws[0, project, expert]), truth
