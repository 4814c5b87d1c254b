"""The page of `prefelicit train --report`."""

from typing import Any

from prefelicit.experiment.training.config import TrainConfig
from prefelicit.experiment.training.evaluation import BASELINE, Evaluation
from prefelicit.experiment.training.roles import Comparisons
from prefelicit.reports.page import Page
from prefelicit.reports.preference import draw_calibration
from prefelicit.reports.preference_page import TITLE, explain


def training_report(
    model: Any, data: Comparisons, evaluation: Evaluation, config: TrainConfig
) -> Page:
    """Return a page of what the model believes, how well it predicts and what it was given."""
    page = Page(TITLE, config.data.name)
    facts: dict[str, object] = {"comparisons": len(data.y)}
    if data.user:
        facts["users"] = len(model.users_)
    for held_out, rows in evaluation.figures.groupby("held_out", sort=False):
        ours, linear = 1 - rows["kendall_distance"]
        facts[f"right for {held_out} (linear logit)"] = f"{ours:.1%} ({linear:.1%})"
    page.facts(facts)
    if data.unused_user:
        page.note(
            f"The column {data.unused_user!r} was not used. If it names who chose, any "
            "intervals here are too narrow. Train with --user to allow for that."
        )
    explain(page, model, data.X, data.feature(config.price, "--price") if config.price else None)
    _held_out(page, evaluation)
    page.section("How the columns were read")
    page.table(data.roles.set_index("column"))
    settings = evaluation.best.model_dump(exclude_none=True).items()
    page.text(f"Settings: {', '.join(f'{name} = {value}' for name, value in settings)}.")
    return page


def _held_out(page: Page, evaluation: Evaluation) -> None:
    page.section("How well it predicts")
    if evaluation.figures.empty:
        page.note("No comparisons were held out, so this model is untested.")
        return
    page.text(
        f"The model was fitted again without some comparisons, and tested on those. The {BASELINE} "
        "is the usual model, with one fixed weight a feature. Wrong is the share of comparisons "
        "that were predicted wrongly (the Kendall distance). Less is better, in log-loss too."
    )
    figures = evaluation.figures.rename(columns={"kendall_distance": "wrong"})
    figures["wrong"] = figures["wrong"].map("{:.1%}".format)
    page.table(figures.set_index("held_out").rename_axis("tested on"))
    if chances := {name: each for name, each in evaluation.chances.items() if len(each)}:
        page.figure(
            lambda ax: draw_calibration(chances, ax=ax),
            "Calibration on held-out comparisons. On the dashed line, the model is as sure as it "
            "should be; below it, too sure.",
        )
