"""`prefelicit rate`: a leaderboard of named items, from comparisons or from a matrix."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from prefelicit.cli.inputs import TABLE, naming_rows, reading_options
from prefelicit.cli.output import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.cli.rate_input import Rows
    from prefelicit.rating import PairedComparisonModel

_RATIO_METHODS = ("ahp", "log-least-squares")
_METHODS = ("model", "case-v", "edwards", "guilford", "krus-kennedy", "bradley-terry")
_MODEL_ONLY = ("side", "judge", "link", "prior", "n_options", "level")


class _Method(click.Choice):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value.lower().replace("_", "-"), param, ctx)


def _prior(ctx: click.Context, option: click.Parameter, value: str) -> float | str | None:
    words = {"auto": "auto", "none": None}
    try:
        return words[value.lower()] if value.lower() in words else float(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not auto, none or a number.") from None


@click.command()
@click.argument("data", type=TABLE)
@click.option("--a", metavar="COLUMN", help="One item of each comparison.")
@click.option("--b", metavar="COLUMN", help="The other item.")
@click.option("--outcome", metavar="COLUMN", help="Signed grades, words or the winner's name.")
@click.option("--winner", metavar="COLUMN", help="With --loser, in place of the three above.")
@click.option("--loser", metavar="COLUMN", help="The item that lost.")
@click.option("--score-a", metavar="COLUMN", help="With --score-b, in place of --outcome.")
@click.option("--score-b", metavar="COLUMN", help="b's score. The higher score wins.")
@click.option(
    "--margin",
    type=click.FloatRange(0, min_open=True),
    multiple=True,
    help="A lead in score from which a win counts one grade more. May be repeated.",
)
@click.option("--options", metavar="X,Y,...", help="The answers, from best for a to best for b.")
@click.option(
    "--scale",
    type=click.Choice(["auto", "signed", "binary", "names"], case_sensitive=False),
    help="How to read outcomes that could mean two things.",
)
@click.option("--weight", metavar="COLUMN", help="How many comparisons each row stands for.")
@click.option(
    "--side",
    metavar="COLUMN",
    multiple=True,
    help="A side effect in a's favour, such as 1 at home. May be repeated.",
)
@click.option("--judge", metavar="COLUMN", help="Cluster the standard errors by this column.")
@click.option(
    "--method",
    type=_Method([*_METHODS, *_RATIO_METHODS]),
    default="model",
    show_default=True,
    help="The stochastic model with intervals, or a classical scale.",
)
@click.option(
    "--link",
    type=click.Choice(["logit", "probit"], case_sensitive=False),
    default="logit",
    show_default=True,
    help="Bradley-Terry or Thurstone.",
)
@click.option(
    "--prior",
    metavar="auto|none|WIDTH",
    default="auto",
    show_default=True,
    callback=_prior,
    help="none is the exact maximum-likelihood estimate.",
)
@click.option("--n-options", type=click.IntRange(min=2), help="Merge outer grades down to this.")
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="Of the intervals.",
)
@click.option(
    "--matrix",
    type=click.Choice(["row", "column"], case_sensitive=False),
    help="DATA is a matrix, whose cells favour the item of their row, or of their column.",
)
@click.option(
    "--n-judges",
    type=click.FloatRange(0, min_open=True),
    metavar="N",
    help="The number of judges behind a matrix of proportions.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write a page with the leaderboard.",
)
@reading_options
@click.pass_context
def command(
    ctx: click.Context,
    data: str,
    method: str,
    link: str,
    prior: float | str | None,
    n_options: int | None,
    level: float,
    n_judges: float | None,
    report: Path | None,
    **layout: Any,
) -> None:
    """Rate named items from paired comparisons.

    DATA has one row per comparison, or is a square matrix. Columns with the usual names (a and b,
    left and right, model_a and model_b, outcome, winner and loser) need no flags.
    """
    from prefelicit.cli.rate_input import Rows, naming_flags, read_rate_input
    from prefelicit.files.columns import warn_of_near_twins
    from prefelicit.scaling import comparison_rows

    for name in _MODEL_ONLY * (method != "model"):
        if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to --method {method}.")
    if report:
        from prefelicit import reports

        reports.check_report_path(report)
    source = read_rate_input(data, layout)
    if n_judges and isinstance(source, Rows):
        raise ValueError("--n-judges is for a matrix of proportions. Rows take --weight.")
    if method == "model":
        with naming_flags():
            rows = source if isinstance(source, Rows) else Rows(*comparison_rows(source, n_judges))
        model = _fit(rows, link=link, prior=prior, n_options=n_options or "auto")
        table = model.leaderboard(level)
        if len(model.coef_):
            print_table(model.coef_table(level).reset_index(), err=True)
    else:
        table = _classical(source, method, n_judges)
    warn_of_near_twins(sorted(map(str, table.index)), "The list of items")
    try:
        print_table(table.reset_index())
    finally:  # a reader that closes the pipe early must not cost the page
        if report:
            name = Path(data).name
            if method == "model":
                reports.rating_report(model, name, confidence=level).save(report)
            else:
                reports.scale_report(table["strength"], method, name).save(report)
            say(f"Wrote {report}.")


def _fit(rows: Rows, **settings: Any) -> PairedComparisonModel:
    from prefelicit.rating import PairedComparisonModel

    model = PairedComparisonModel(scale="signed", **settings)
    with naming_rows(rows.X):
        model.fit(rows.X, rows.y, rows.weights, rows.judges)
    fitted = f"Rated {len(model.items_):,} items with {model.n_options_} options"
    if model.prior is None:
        say(f"{fitted} and no prior. {model.options_reason_}")
    else:
        say(f"{fitted} and a prior of width {model.prior_width_:.3g}.")
    if (n_groups := model.groups_.max()) > 1:
        say(f"{n_groups:,} groups never met each other. Compare items only within a group.")
    return model


def _classical(source: Rows | pd.DataFrame, method: str, n_judges: float | None) -> pd.DataFrame:
    from prefelicit import scaling
    from prefelicit.cli.rate_input import Rows, naming_flags
    from prefelicit.core.ranks import rank_in_groups

    matrix = source
    if isinstance(source, Rows):
        with naming_rows(source.X):
            matrix = scaling.dominance_matrix(source.X, source.y, source.weights, scale="signed")
        if method in _RATIO_METHODS:
            matrix = scaling.ratio_matrix(matrix)
    settings = {"n": n_judges} if method == "krus-kennedy" else {}
    with naming_flags():
        values = getattr(scaling, method.replace("-", "_"))(matrix, **settings)
    if method == "ahp":
        say(f"Consistency ratio: {scaling.consistency_ratio(matrix):.3f}.")
    if method == "case-v" and len(values) > 2:
        try:
            test = scaling.mosteller_test(matrix, n_judges)
            say(f"Mosteller's test: χ² = {test.statistic:.2f}, df {test.df}, p {test.pvalue:.3g}.")
        except ValueError:
            say("Mosteller's test of fit needs --n-judges.")
    table = values.to_frame("strength")
    table["rank"] = rank_in_groups(values.to_numpy())
    return table.sort_values("rank", kind="stable")
