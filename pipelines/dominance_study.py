"""The dominance scales side by side, on a matrix file or on simulated judges.

With `--set matrix=FILE` it scales that file. Otherwise it simulates Thurstone judges, few enough
that some pairs are unanimous, and scores each scale against the truth.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import special

from pipelines.harness import Rows, Study, StudyConfig, grid
from prefelicit import PairedComparisonModel, read_table, scaling


class Config(StudyConfig):
    matrix: Path | None = None
    favours: Literal["row", "column"] = "row"
    n_judges: PositiveFloat | None = None  # behind a matrix of proportions
    items: int = Field(ge=3)
    spread: PositiveFloat  # from the lowest true value to the highest, in probit units
    judges: list[PositiveInt] = Field(min_length=1)
    repeats: PositiveInt


def plan(config: Config) -> list[dict[str, Any]]:
    if config.matrix:
        return [{"matrix": config.matrix, "favours": config.favours, "judges": config.n_judges}]
    design = config.model_dump(include={"items", "spread", "repeats"})
    return [task | design for task in grid(judges=config.judges)]


def measure(seed: int, judges: Any, matrix: Path | None = None, **design: Any) -> Rows:
    if matrix is None:
        return simulate(np.random.default_rng(seed), judges, **design)
    counts = scaling.as_matrix(read_table(matrix, used=[]))
    scales, refusals = all_scales(counts.T if design["favours"] == "column" else counts, judges)
    if not scales:
        raise ValueError(refusals["case_v"])
    rows: Rows = [
        {"method": method, "item": item, "value": value, "refusal": None}
        for method, values in scales.items()
        for item, value in values.items()
    ]
    return rows + [{"method": method, "refusal": why} for method, why in refusals.items()]


def simulate(
    rng: np.random.Generator, judges: int, items: int, spread: float, repeats: int
) -> Rows:
    rows = []
    for _ in range(repeats):
        truth = np.array([0, *np.sort(rng.uniform(0, spread, items - 2)), spread])
        wins = np.triu(rng.binomial(judges, special.ndtr(truth[:, None] - truth)), 1)
        counts = wins + np.tril(judges - wins.T, -1)
        unanimous = ((counts == 0).sum() - items) / (items * (items - 1) / 2)
        scales, refusals = all_scales(counts, None)
        for method in [*scales, *refusals]:
            row = {"method": method, "unanimous": unanimous, "answered": float(method in scales)}
            if method in scales and np.ptp(values := scales[method].to_numpy()):
                row["correlation"] = np.corrcoef(values, truth)[0, 1]
                row["range"] = np.ptp(values)
            rows.append(row)
    return rows


def all_scales(counts: Any, n: float | None) -> tuple[dict[str, pd.Series], dict[str, str]]:
    """Return each method's scale with its lowest item at zero, or why it has none."""
    methods = {
        "case_v": scaling.case_v,
        "guilford": scaling.guilford,
        "edwards": scaling.edwards,
        "krus_kennedy": lambda counts: scaling.krus_kennedy(counts, n),
        "bradley_terry": scaling.bradley_terry,
        "model": lambda counts: by_model(counts, n),
    }
    scales, refusals = {}, {}
    for name, method in methods.items():
        try:
            values = method(counts)
            scales[name] = values - values.min()
        except ValueError as error:
            refusals[name] = str(error)
    return scales, refusals


def by_model(counts: Any, n: float | None) -> pd.Series:
    model = PairedComparisonModel("probit").fit(*scaling.comparison_rows(counts, n))
    if model.groups_.max() > 1:
        raise ValueError("The items form groups that never met, so they share no scale.")
    return pd.Series(model.strengths_, model.items_)


def figure_1(scales: pd.DataFrame) -> dict[str, Any]:
    """Return the paper's Figure 1 and its figures: its two scales in z-scores, not stretched.

    As there, Edwards's is centred on its midrange, and Krus and Kennedy's on its mean.
    """
    z = scales.filter(["edwards", "krus_kennedy"])
    if z.columns.empty:
        return {}
    z = z - pd.Series(
        {name: z[name].max() / 2 if name == "edwards" else z[name].mean() for name in z}
    )
    figure = Figure(figsize=(7, 4), layout="constrained")
    shades = {"edwards": "0.8", "krus_kennedy": "0.35"}
    axes = z.plot.bar(ax=figure.subplots(), ylabel="z-score", color=shades, edgecolor="black")
    axes.axhline(0, color="black", linewidth=0.8)
    return {"z_scores": z, "figure_1": figure}


def report(results: pd.DataFrame, config: Config) -> dict[str, Any]:
    figure = Figure(figsize=(10, 4), layout="constrained")
    if config.matrix:
        found = results[results.refusal.isna()]
        table = found.pivot(index="item", columns="method", values="value")
        stretched = table / table.max().replace(0, 1)
        order = stretched.mean(axis=1).sort_values(ascending=False).index
        stretched.loc[order].plot.bar(ax=figure.subplots(), ylabel="share of the scale's range")
        refusals = results.dropna(subset="refusal")[["method", "refusal"]]
        outputs = {"scales": table.loc[order], "refusals": refusals, "comparison": figure}
        return outputs | figure_1(table.loc[order[::-1]])
    columns = ["unanimous", "answered", "correlation", "range"]
    table = results.groupby(["judges", "method"])[columns].mean()
    for axes, column in zip(figure.subplots(1, 3), columns[1:], strict=True):
        table[column].unstack().plot(ax=axes, logx=True, marker="o", ylabel=column)
    return {"scales": table, "comparison": figure}


study = Study("dominance_study", Config, plan, measure, report, children=["judges", "method"])

if __name__ == "__main__":
    study.main()
