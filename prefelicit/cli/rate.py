"""`prefelicit rate`: a leaderboard of named items, from comparisons, rankings or a matrix."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from prefelicit.cli.inputs import TABLE, missing_option, reading_options
from prefelicit.cli.output import as_flag, print_table, say
from prefelicit.cli.rate_fits import RATIO_METHODS, check_flags, classical_scales, fit_models
from prefelicit.cli.rate_tables import TableChoice, check_out_path, stacked, write_out
from prefelicit.tables.errors import Setting

_METHODS = ("model", "case-v", "edwards", "guilford", "krus-kennedy", "bradley-terry")
_FIT_FLAGS = ("side", "judge", "equal_judges", "link", "prior", "n_options", "rank", "advantage")
_MODEL_ONLY = (*_FIT_FLAGS, "level", "show", "reference", "unit", "rank_intervals")


class _Method(click.Choice):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value.lower().replace("_", "-"), param, ctx)


def _prior(ctx: click.Context, option: click.Parameter, value: str) -> float | str | None:
    words = {"auto": "auto", "none": None}
    try:
        return words[value.lower()] if value.lower() in words else float(value)
    except ValueError:
        raise click.BadParameter(f"{value!r} is not auto, none or a number.") from None


def _id_option(flag: str, text: str) -> Any:
    """Add an option that names a column, or several whose cells make up one id."""

    def joined(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
        return ",".join(values) or None

    return click.option(flag, metavar="COLUMN,...", multiple=True, callback=joined, help=text)


@click.command()
@click.argument("data", type=TABLE)
@_id_option("--a", "One item of each comparison. Several columns make up one name.")
@_id_option("--b", "The other item.")
@click.option("--outcome", metavar="COLUMN", help="Grades, words, the winner or a's probability.")
@_id_option("--winner", "With --loser, in place of the three above.")
@_id_option("--loser", "The item that lost.")
@click.option("--score-a", metavar="COLUMN", help="With --score-b, in place of --outcome.")
@click.option("--score-b", metavar="COLUMN", help="b's score. The higher score wins.")
@click.option(
    "--margin",
    type=click.FloatRange(0, min_open=True),
    multiple=True,
    help="A lead in score from which a win counts one grade more. May be repeated.",
)
@click.option("--wins-a", metavar="COLUMN", help="With --wins-b, in place of --outcome.")
@click.option("--wins-b", metavar="COLUMN", help="How often b beat a.")
@click.option("--ties", metavar="COLUMN", help="With those two, how often they tied.")
@click.option("--options", metavar="X,Y,...", help="The answers, from best for a to best for b.")
@click.option(
    "--scale",
    type=click.Choice(["auto", "signed", "binary", "names"], case_sensitive=False),
    help="How to read outcomes that could mean two things.",
)
@click.option("--query", metavar="COLUMN", help="For rankings: the race or question of each row.")
@_id_option("--item", "The item that the row ranks.")
@click.option("--rank", metavar="COLUMN", help="Its place: 1 is the best, and a blank is last.")
@click.option(
    "--weight",
    metavar="COLUMN|none",
    help="How many comparisons each row stands for.  [default: count, except in rankings]",
)
@click.option(
    "--side",
    metavar="COLUMN",
    multiple=True,
    help="A side effect in a's favour, such as 1 at home. May be repeated.",
)
@click.option("--advantage", is_flag=True, help="Fit a's constant lead, as at home or shown first.")
@click.option(
    "--judge",
    metavar="COLUMN|none",
    help="Who judged, to weigh them and cluster errors.  [default: judge, user or respondent]",
)
@click.option("--equal-judges", is_flag=True, help="Do not weigh judges by their reliability.")
@_id_option("--by", "Make a scale for each value of this, such as a scene.")
@click.option(
    "--criteria",
    type=TABLE,
    metavar="FILE",
    help="For AHP: the ratios or weights of the criteria that --by names. Sums their scales.",
)
@missing_option
@click.option(
    "--max-left-out",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="The share of rows that may be unusable, as when unplayed.  [default: 0.1]",
)
@click.option(
    "--method",
    type=_Method([*_METHODS, *RATIO_METHODS]),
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
    "--show",
    type=click.Choice(["items", "differences", "judges", "wins", "fit"], case_sensitive=False),
    default="items",
    show_default=True,
    help="The table to print.",
)
@click.option("--reference", metavar="ITEM", help="Put this item at 0, and measure from it.")
@click.option(
    "--unit",
    type=click.Choice(["elo", "jod"], case_sensitive=False),
    help="A lead of 400 Elo is odds of 10 to 1, and one of 1 JOD is 75%.  [default: the link's]",
)
@click.option("--rank-intervals", is_flag=True, help="Add each item's best and worst likely rank.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.csv",
    help="Also write the table to this file.",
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
    advantage: bool,
    equal_judges: bool,
    level: float,
    show: str,
    reference: str | None,
    unit: str | None,
    rank_intervals: bool,
    out: Path | None,
    report: Path | None,
    **layout: Any,
) -> None:
    """Rate named items from paired comparisons or rankings.

    DATA has one row per comparison, or one per ranked item, or is a square matrix. Comparisons
    under the usual names (a and b, left and right, model_a and model_b, outcome, winner and loser)
    need no flags.
    """
    from prefelicit.rating import PairedComparisonModel

    for name in _MODEL_ONLY if method != "model" else ():
        if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise ValueError(f"{as_flag(Setting(name))} does not apply to --method {method}.")
    if report:
        from prefelicit import reports

        reports.check_report_path(report)
    if out:
        check_out_path(out, [data, layout["criteria"]])
    check_flags(layout, method)
    layout = {name: value for name, value in layout.items() if value is not None}
    by = None if "criteria" in layout else layout.get("by")
    if method == "model":
        # Errors may be clustered by item a, which is then no judge to be weighed.
        weigh = not equal_judges and layout.get("judge", "") not in map(layout.get, "ab")
        model = PairedComparisonModel(link, n_options or "auto", prior, "signed", advantage, weigh)
        models = fit_models(model, data, layout)
        tables = TableChoice(show, level, reference, unit, rank_intervals).tables(models)
    else:
        tables = classical_scales(data, layout, method)
    table = stacked(tables, by)
    if out:
        write_out(table, out)
    try:
        print_table(table)
    finally:  # write the page even if the pipe was closed early
        if report:
            name = Path(data).name
            if method == "model":
                settings: dict[str, Any] = {"reference": reference, "unit": unit}
                page = reports.rating_report(models, name, confidence=level, **settings)
            else:
                scales = {part: each["strength"] for part, each in tables.items()}
                page = reports.scale_report(scales, method, name)
            page.save(report)
            say(f"Wrote {report}.")
