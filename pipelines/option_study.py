"""How many options should a paired comparison model have?

Reproduces Tables 1 and 2 of the option-number paper, adds our default's error, and finds the
number of comparisons from which s options beat s - 2.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import PositiveFloat, PositiveInt

from pipelines.harness import Rows, Study, StudyConfig, grid
from prefelicit import PairedComparisonModel
from prefelicit.rating import check_evaluability

ERRORS = ["error_fewer", "error_more", "error_default"]
# The figures that the paper prints for 8 items, with its counts as percentages.
PAPER = Path(__file__).with_name("option_paper_tables.csv")
PAPER_OFFSETS = {4: 5, 5: 4}  # of its crossovers, 2 * items + offset
# Where both models are almost never evaluable, a batch gives up after this many draws a run.
MAX_DRAWS = 5_000


class Config(StudyConfig):
    thresholds: dict[int, list[PositiveFloat]]  # the positive cut points, by number of options
    batches: PositiveInt
    table_comparisons: list[PositiveInt]
    table_runs: PositiveInt  # in a batch
    table_fits: PositiveInt  # how many of a batch's evaluable runs are fitted
    crossover_items: list[PositiveInt]
    crossover_ratios: dict[int, list[PositiveFloat]]  # comparisons an item, by number of options
    crossover_fits: PositiveInt  # evaluable runs in a batch


def plan(config: Config) -> Iterator[dict[str, Any]]:
    for options, thresholds in config.thresholds.items():
        if options < 4 or len(thresholds) != (options - 1) // 2:
            raise ValueError(f"thresholds: {thresholds} are not the cuts of {options} options.")
        shared = {"options": options, "thresholds": sorted(thresholds)}
        if options in PAPER_OFFSETS:
            sizes = {"items": 8, "runs": config.table_runs, "fits": config.table_fits}
            for task in grid(comparisons=config.table_comparisons, batch=range(config.batches)):
                yield {"part": "table", **shared, **sizes, **task}
        fits = config.crossover_fits
        for items in config.crossover_items:
            totals = {round(items * ratio) for ratio in config.crossover_ratios.get(options, [])}
            sizes = {"items": items, "runs": fits * MAX_DRAWS, "fits": fits}
            for task in grid(comparisons=sorted(totals), batch=range(config.batches)):
                yield {"part": "crossover", **shared, **sizes, **task}


def measure(
    part: str,
    options: int,
    thresholds: list[float],
    items: int,
    comparisons: int,
    runs: int,
    fits: int,
    batch: int,
    seed: int,
) -> Rows:
    models = [PairedComparisonModel(n_options=s, prior=None) for s in (options - 2, options)]
    models += [PairedComparisonModel()] * (part == "table")
    counts = dict.fromkeys(["both", "only_more", "exactly_more"], 0)
    errors: list[list[float]] = []
    rng = np.random.default_rng(seed)
    for truth, X, y in simulate(
        rng, options, thresholds, items, comparisons, runs, part != "table"
    ):
        fewer = check_evaluability(X, y, n_options=options - 2, scale="signed").conditions_hold
        if not fewer and part != "table":
            continue
        more = check_evaluability(X, y, n_options=options, scale="signed")
        counts["both"] += fewer and more.conditions_hold
        counts["only_more"] += more.conditions_hold and not fewer
        counts["exactly_more"] += more.evaluable
        if fewer and more.conditions_hold and len(errors) < fits:
            found = [model.set_params(scale="signed").fit(X, y).strengths_ for model in models]
            errors.append([((each - truth + truth.mean()) ** 2).sum() for each in found])
        if len(errors) == fits and part != "table":
            break
    shares = {name: 100 * count / runs for name, count in counts.items() if part == "table"}
    means = dict(zip(ERRORS, np.mean(errors, axis=0), strict=False)) if errors else {}
    return [{**shares, "fitted": len(errors), **means}]


def simulate(
    rng: np.random.Generator,
    options: int,
    thresholds: list[float],
    items: int,
    comparisons: int,
    runs: int,
    screen: bool,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield true strengths, pairs and grades, for those of the runs in which every item appears.

    With `screen`, also skip runs in which an item is plainly unbeaten or winless after merging.
    """
    cuts = thresholds if options % 2 else [0.0, *thresholds]
    limit = options // 2 - 1 if screen else options
    for start in range(0, runs, 200):
        size = min(200, runs - start)
        truth = rng.uniform(0, 2, (size, items))
        a = rng.integers(items, size=(size, comparisons))
        b = (a + rng.integers(1, items, size=a.shape)) % items
        run = np.arange(size)[:, None]
        felt = truth[run, a] - truth[run, b] + rng.logistic(size=a.shape)
        grades = np.sign(felt) * np.searchsorted(cuts, np.abs(felt))
        floored, capped = np.zeros((2, size, items), dtype=bool)
        for side, own in ((a, grades), (b, -grades)):
            np.logical_or.at(floored, (run, side), own > -limit)
            np.logical_or.at(capped, (run, side), own < limit)
        for k in np.flatnonzero((floored & capped).all(axis=1)):
            yield truth[k], np.column_stack([a[k], b[k]]), grades[k]


def report(results: pd.DataFrame, config: Config) -> dict[str, Any]:
    results = results.reindex(columns=results.columns.union([*ERRORS, "both"], sort=False))
    outputs: dict[str, Any] = {}
    figure = Figure(figsize=(11, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for options, rows in results[results.part == "table"].groupby("options"):
        outputs[f"table_{options - 3}"] = table = paper_table(rows, options)
        labels = [f"{options - 2} options", f"{options} options", f"default, {options} options"]
        left.loglog(table[ERRORS], "-" if options == 4 else "--", label=labels)
        left.set(xlabel="comparisons of 8 items", ylabel="squared error")
        left.legend()
    curves = pooled(results[results.part == "crossover"], ["options", "items", "comparisons"])
    if len(curves):
        found = curves.groupby(["options", "items"]).apply(crossover).rename("crossover")
        table = found.reset_index()
        outputs["crossovers"] = table.assign(
            paper=2 * table["items"] + table.options.map(PAPER_OFFSETS)
        )
        lines = []
        for options, rows in table.dropna().groupby("options"):
            right.plot(rows["items"], rows.crossover, "o-", label=f"{options} options")
            right.set(xlabel="items", ylabel="comparisons at the crossover")
            right.legend()
            if len(rows) > 1:
                lines.append((options, *np.polyfit(rows["items"], rows.crossover, 1)))
        outputs["crossover_lines"] = pd.DataFrame(lines, columns=["options", "slope", "offset"])
    return {**outputs, "errors": figure}


def pooled(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the mean errors over all fitted runs of each cell."""
    sums = rows[ERRORS].mul(rows.fitted, axis=0).join(rows[[*keys, "fitted"]])
    totals = sums.groupby(keys).sum(min_count=1)
    return totals[ERRORS].div(totals.fitted, axis=0).join(totals.fitted)


def paper_table(rows: pd.DataFrame, options: int) -> pd.DataFrame:
    table = rows.groupby("comparisons")[["both", "only_more", "exactly_more"]].mean().round(9)
    table.insert(2, "neither", (100 - table.both - table.only_more).round(9))
    paper = pd.read_csv(PAPER, index_col=[0, 1]).loc[options]
    errors = pooled(rows, ["comparisons"])
    return table.join(with_ratio(errors)).join(with_ratio(paper).add_prefix("paper_"))


def with_ratio(errors: pd.DataFrame) -> pd.DataFrame:
    """Add R of the paper's equation 20, which is positive where more options do better."""
    return errors.assign(R=(errors.error_fewer - errors.error_more) / errors.error_more)


def crossover(curve: pd.DataFrame) -> float:
    """Return where a parabola through log(error with fewer / error with more) rises through 0."""
    curve = curve[curve.fitted > 0]
    if len(curve) < 3:
        return np.nan
    sizes = curve.index.get_level_values("comparisons").to_numpy()
    gains = np.log(curve.error_fewer / curve.error_more)
    fit = np.polynomial.Polynomial.fit(np.log(sizes), gains, 2, w=np.sqrt(curve.fitted))
    fit = fit.trim(1e-9)  # a leading coefficient that is only rounding makes the roots inexact
    zeros = fit.roots().astype(complex)
    roots = [np.exp(r.real) for r in zeros if not r.imag and fit.deriv()(r.real) > 0]
    return roots[0] if roots and sizes.min() <= roots[0] <= sizes.max() else np.nan


study = Study(
    "option_study",
    Config,
    plan,
    measure,
    report,
    children=["part", "options", "items", "comparisons"],
)

if __name__ == "__main__":
    study.main()
