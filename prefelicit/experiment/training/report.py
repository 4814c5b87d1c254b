"""The page that `prefelicit train` writes about its model."""

from prefelicit.evaluation.held_out import BASELINE, HeldOutTest
from prefelicit.experiment.training.steps import Training
from prefelicit.reports.page import Page
from prefelicit.reports.preference import draw_calibration
from prefelicit.reports.preference_page import TITLE, explain
from prefelicit.tables.comparisons import Comparisons


def training_report(training: Training) -> Page:
    """Return a page of what the model believes, how well it predicts and what it was given."""
    config, log, model, test = training.config, training.log, training.model, training.test
    page = Page(TITLE, config.source.name)
    facts: dict[str, object] = {"comparisons": len(log.comparisons)}
    if log.user:
        facts["users"] = len(model.users_)
    for held_out, rows in test.figures.groupby("held_out", sort=False):
        ours, linear = 1 - rows["kendall_distance"]
        facts[f"right for {held_out} (linear logit)"] = f"{ours:.1%} ({linear:.1%})"
    page.facts(facts)
    if log.unused_user:
        page.note(
            f"The column {log.unused_user!r} was not used. If it names who chose, any "
            "intervals here are too narrow. Name it as the user to allow for that."
        )
    explain(
        page,
        model,
        log.comparisons.options,
        log.feature(config.price, "price") if config.price else None,
    )
    _held_out(page, test, log.comparisons)
    page.section("How the columns were read")
    page.table(log.account.set_index("column"))
    settings = training.settings.model_dump(exclude_none=True).items()
    page.text(f"Settings: {', '.join(f'{name} = {value}' for name, value in settings)}.")
    return page


def _held_out(page: Page, test: HeldOutTest, data: Comparisons) -> None:
    page.section("How well it predicts")
    if test.figures.empty:
        page.note("No comparisons were held out, so this model is untested.")
        return
    page.text(
        f"The model was fitted again without some comparisons, and tested on those. The {BASELINE} "
        "is the usual model, with one weight a feature and effects of context. Wrong is the "
        "share of comparisons that were predicted wrongly (the Kendall distance). Less is better, "
        "in log-loss too. The second table is of whole queries: top 1 is how often the model's top "
        "pick was the best, which its mean probability should match."
    )
    figures = test.figures.rename(columns={"kendall_distance": "wrong"})
    figures["wrong"] = figures["wrong"].map("{:.1%}".format)
    figures = figures.set_index("held_out").rename_axis("tested on")
    page.table(figures.loc[:, :"pairs"])
    page.table(figures.drop(columns=["wrong", "log_loss", "pairs"]))
    if chances := {name: each for name, each in test.chances.items() if len(each)}:
        page.figure(
            lambda ax: draw_calibration(chances, ax=ax, data=data),
            "Calibration on held-out comparisons. On the dashed line, the model is as sure as it "
            "should be; below it, too sure.",
        )
