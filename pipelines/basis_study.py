"""The basis study of Borodinov and Myasnikov (2020), on synthetic utilities of two features.

Each basis, dimension Ka and classifier learns utilities of dimension Ks, with and without
Thurstone noise, and is scored by Kendall distance on held-out pairs. Our default runs beside them.
"""

import time
from itertools import product
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from pipelines.harness import Rows, Study, StudyConfig, grid, seed_for
from prefelicit import PreferenceClassifier, kendall_distance, make_comparisons, make_utility

METHOD = ["classifier", "basis", "Ka"]


class Config(StudyConfig):
    families: list[Literal["polynomial", "fourier", "haar", "spline", "bumps", "ridges"]]
    Ks: list[PositiveInt]
    Ka: list[PositiveInt]
    bases: list[Literal["linear", "polynomial", "fourier", "haar", "spline"]]
    classifiers: list[Literal["logistic", "forest"]]
    C: PositiveFloat | Literal["auto"]
    pairs: list[PositiveInt]
    noise: list[NonNegativeFloat]
    repeats: PositiveInt
    test_share: float = Field(gt=0, lt=1)


def plan(config: Config) -> list[dict[str, Any]]:
    lifts = [
        {"basis": basis, "dimension": size}
        for basis in config.bases
        for size in ([None] if basis == "linear" else config.Ka)
    ]
    # The default is an empty set of arguments. Each classifier is a task, to even out the load.
    batches: list[list[dict[str, Any]]] = [[{}]]
    for name in config.classifiers:
        penalty = {"C": config.C} if name == "logistic" else {}
        batches.append([{"classifier": name, **penalty, **lift} for lift in lifts])
    tasks = grid(
        repeat=range(config.repeats),
        family=config.families,
        Ks=config.Ks,
        pairs=config.pairs,
        noise=config.noise,
        test_share=[config.test_share],
        models=batches,
    )
    # Methods are compared on the same utility and the same pairs.
    return [
        task | {"seed": seed_for(config.seed, task["family"], task["Ks"], task["repeat"])}
        for task in tasks
    ]


def measure(
    family: str,
    Ks: int,
    pairs: int,
    noise: float,
    test_share: float,
    models: list[dict[str, Any]],
    repeat: int,
    seed: int,
) -> Rows:
    utility = make_utility(family, Ks, random_state=seed)
    X, y, truth = make_comparisons(utility, pairs, noise, random_state=seed + 1)
    # The pairs are drawn independently, so any cut is a random split.
    cut = round(pairs * (1 - test_share))
    rows = []
    for arguments in models:
        start = time.perf_counter()
        model = PreferenceClassifier(**arguments, random_state=seed).fit(X[:cut], y[:cut])
        seconds = time.perf_counter() - start
        predicted = model.predict(X[cut:])
        rows.append(
            {
                "classifier": arguments.get("classifier", "default"),
                "basis": model.basis,
                "Ka": str(model.dimension or "none"),
                "distance": kendall_distance(truth[cut:], predicted, scale="signed"),
                "distance_to_answers": kendall_distance(y[cut:], predicted, scale="signed"),
                "seconds": seconds,
            }
        )
    return rows


def report(results: pd.DataFrame, config: Config) -> dict[str, Any]:
    figures = ["distance", "distance_to_answers", "seconds"]
    cells = results.groupby(["family", "Ks", "pairs", "noise", *METHOD], sort=False)
    largest = results[results["pairs"] == results["pairs"].max()]
    by_family = largest.pivot_table("distance", ["noise", *METHOD], "family", sort=False)
    return {
        "summary": results.groupby(["pairs", "noise", *METHOD])[figures].mean(),
        "by_family": by_family,
        "cells": cells[figures].mean().join(cells["distance"].sem().rename("distance_se")),
        "distances": plot(largest, config),
    }


def plot(results: pd.DataFrame, config: Config) -> Figure:
    """Draw distance against Ka, in a panel for each level of noise and family of the truth."""
    figure = Figure((2.8 * len(config.families) + 2, 3 * len(config.noise)), layout="constrained")
    axes = figure.subplots(len(config.noise), len(config.families), squeeze=False, sharey="row")
    colours = {basis: f"C{number}" for number, basis in enumerate(config.bases)} | {"auto": "black"}
    for ax, (noise, family) in zip(axes.flat, product(config.noise, config.families), strict=True):
        panel = results[(results["noise"] == noise) & (results["family"] == family)]
        for (classifier, basis), rows in panel.groupby(["classifier", "basis"], sort=False):
            means = rows.groupby("Ka")["distance"].mean()
            ax.plot(
                config.Ka,
                [means.get(str(size), means.iloc[0]) for size in config.Ka],
                ":" if classifier == "forest" else "-",
                marker=".",
                color=colours[basis],
                label="default" if classifier == "default" else f"{basis}, {classifier}",
            )
        ax.set(title=f"{family} truth, σ = {noise:g}", xlabel="Ka", xticks=config.Ka)
    figure.supylabel("Kendall distance to the true order")
    figure.suptitle(f"{results['pairs'].max():,} pairs, averaged over Ks and repeats")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure


study = Study(
    "basis_study",
    Config,
    plan,
    measure,
    report,
    children=["pairs", "noise", *METHOD],
    metrics=["distance", "distance_to_answers", "seconds"],
)

if __name__ == "__main__":
    study.main()
