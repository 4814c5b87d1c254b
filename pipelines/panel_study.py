"""The panel study: the plain mean, Vorobev's joint MAP and our default, as scores per project grow.

python -m pipelines.panel_study
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field, PositiveFloat, PositiveInt

from pipelines.harness import Study, StudyConfig, grid
from prefelicit import ExpertPanelModel
from prefelicit.panel import simulate_panel

METRICS = ["rmse", "author_rmse", "expert_order", "coverage"]


class Config(StudyConfig):
    scores_per_project: list[PositiveInt] = Field(min_length=1)
    repeats: PositiveInt
    n_projects: PositiveInt
    n_authors: PositiveInt
    n_experts: PositiveInt
    p: PositiveFloat
    q: PositiveFloat


def plan(config: Config) -> list[dict[str, Any]]:
    if max(config.scores_per_project) > config.n_experts:
        raise ValueError(f"scores_per_project cannot exceed n_experts, {config.n_experts}.")
    design = config.model_dump(include={"n_projects", "n_authors", "n_experts", "p", "q"})
    tasks = grid(scores_per_project=config.scores_per_project, repeat=range(config.repeats))
    return [task | design for task in tasks]


def measure(repeat: int, seed: int, **design: Any) -> list[dict[str, Any]]:
    truth = simulate_panel(**design, random_state=seed)
    means = {role: truth.scores.groupby(truth.X[role]).mean() for role in ("project", "author")}
    rows = [
        {
            "method": "mean",
            "rmse": rmse(means["project"], truth.projects),
            "author_rmse": rmse(means["author"], truth.authors),
        }
    ]
    for name, method in {"map": "map", "default": "posterior"}.items():
        with warnings.catch_warnings():
            # With one score a project, no two experts meet: that is part of the design.
            warnings.filterwarnings("ignore", ".*share no expert", UserWarning)
            panel = ExpertPanelModel(method, scale=(-3, 3, 1)).fit(truth.X, truth.scores)
        projects, experts = panel.projects().reindex(truth.projects.index), panel.experts()["level"]
        row = {
            "method": name,
            "rmse": rmse(projects["level"], truth.projects),
            "author_rmse": rmse(panel.authors()["level"], truth.authors),
        }
        if min(experts.nunique(), truth.experts[experts.index].nunique()) > 1:
            row["expert_order"] = experts.corr(truth.experts, method="spearman")
        if "low" in projects:
            row["coverage"] = truth.projects.between(projects["low"], projects["high"]).mean()
        rows.append(row)
    return rows


def rmse(estimates: pd.Series, truth: pd.Series) -> float:
    return float(np.sqrt(((estimates - truth) ** 2).mean()))


def report(results: pd.DataFrame, config: Config) -> dict[str, Any]:
    groups = results.groupby(["scores_per_project", "method"], sort=False)
    table = groups[[name for name in METRICS if name in results]].mean()
    table.insert(1, "rmse_se", groups["rmse"].sem())
    table.insert(2, "share_of_mean", table["rmse"] / table["rmse"].xs("mean", level="method"))
    table = table.reset_index()

    figure = Figure(figsize=(6, 4), layout="constrained")
    ax = figure.add_subplot(xlabel="scores per project", ylabel="RMSE of project levels")
    for method, rows in table.groupby("method", sort=False):
        ax.errorbar(rows["scores_per_project"], rows["rmse"], rows["rmse_se"], label=method)
    ax.set_ylim(bottom=0)
    ax.legend()
    return {"errors": table, "errors_by_scores": figure}


study = Study(
    "panel_study",
    Config,
    plan,
    measure,
    report,
    children=["scores_per_project", "method"],
    metrics=METRICS,
)

if __name__ == "__main__":
    study.main()
