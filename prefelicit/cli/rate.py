"""`prefelicit rate`: a leaderboard of named items, from comparisons, rankings or a matrix."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from prefelicit.cli.inputs import TABLE, missing_option, naming_rows, read_input, reading_options
from prefelicit.cli.output import as_flag, print_table, say
from prefelicit.tables.errors import InputError, Setting

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.rating import PairedComparisonModel
    from prefelicit.tables.matches import Matches

_RATIO_METHODS = ("ahp", "log-least-squares")
_METHODS = ("model", "case-v", "edwards", "guilford", "krus-kennedy", "bradley-terry")
_MODEL_ONLY = ("side", "judge", "link", "prior", "n_options", "level", "rank", "advantage")
_OUTCOME_FLAGS = ("outcome", "options", "scale")
_PAIR_FLAGS = ("a", "b", "winner", "loser", "score_a", "score_b", "wins_a", *_OUTCOME_FLAGS)
_RANKING_FLAGS = ("query", "item", "rank")
_ROW_FLAGS = ("judge", "weight", "side")
_NOT_A_MATRIX = "--n-judges is for a matrix of proportions. Rows take --weight."
# Each flag, the flags that it needs, and those that it rules out.
_RULES = {
    "a": (["b"], ["loser"]),
    "b": (["a"], []),
    "loser": (["winner"], ["outcome", "score_a", "options", "scale"]),
    "winner": ([], ["outcome", "score_a"]),
    "score_a": (["score_b"], ["outcome", "options", "scale"]),
    "score_b": (["score_a"], []),
    "wins_a": (["wins_b"], [*_OUTCOME_FLAGS, "winner", "score_a"]),
    "wins_b": (["wins_a"], []),
    "ties": (["wins_a"], []),
    "margin": (["score_a"], []),
    "options": ([], ["scale"]),
    "matrix": ([], [*_PAIR_FLAGS, *_ROW_FLAGS]),
    "query": (["rank"], []),
    "item": (["rank"], []),
    "rank": (["query", "item"], [*_PAIR_FLAGS, "matrix"]),
}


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
@click.option("--outcome", metavar="COLUMN", help="Grades, words, the winner or a's probability.")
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
@click.option("--item", metavar="COLUMN", help="The item that the row ranks.")
@click.option("--rank", metavar="COLUMN", help="Its place: 1 is the best, and a blank is last.")
@click.option("--weight", metavar="COLUMN", help="How many comparisons each row stands for.")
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
    help="Cluster the standard errors by this.  [default: judge, user or respondent, if any]",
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
    advantage: bool,
    level: float,
    n_judges: float | None,
    report: Path | None,
    **layout: Any,
) -> None:
    """Rate named items from paired comparisons or rankings.

    DATA has one row per comparison, or one per ranked item, or is a square matrix. Comparisons
    under the usual names (a and b, left and right, model_a and model_b, outcome, winner and loser)
    need no flags.
    """
    from prefelicit.rating import PairedComparisonModel
    from prefelicit.tables.ids import warn_of_near_twins

    for name in _MODEL_ONLY * (method != "model"):
        if ctx.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise ValueError(f"{as_flag(Setting(name))} does not apply to --method {method}.")
    if report:
        from prefelicit import reports

        reports.check_report_path(report)
    _check_flags(layout)
    layout = {name: value for name, value in layout.items() if value is not None}
    if method == "model":
        model = PairedComparisonModel(link, n_options or "auto", prior, "signed", advantage)
        (_fit_rankings if "rank" in layout else _fit_pairs)(model, data, layout, n_judges)
        if (n_groups := model.groups_.max()) > 1:
            say(f"{n_groups:,} groups never met each other. Compare items only within a group.")
        if model.n_judges_:
            say(f"Standard errors allow for differences between the {model.n_judges_:,} judges.")
        table = model.leaderboard(level)
        if len(model.coef_) or advantage:
            print_table(model.coef_table(level).reset_index(), err=True)
    else:
        table = _classical(_read(data, layout, n_judges, method), method, n_judges)
    warn_of_near_twins(sorted(map(str, table.index)), "The list of items")
    try:
        print_table(table.reset_index())
    finally:  # write the page even if the pipe was closed early
        if report:
            name = Path(data).name
            if method == "model":
                reports.rating_report(model, name, confidence=level).save(report)
            else:
                reports.scale_report(table["strength"], method, name).save(report)
            say(f"Wrote {report}.")


def _read(
    path: str, flags: dict[str, Any], n_judges: float | None, method: str = "model"
) -> Matches | pd.DataFrame:
    """Return comparisons, or a matrix whose cells favour their row's item."""
    from prefelicit.tables.match_columns import MatchColumns, holds_matrix
    from prefelicit.tables.matches import read_matches, read_matrix_file
    from prefelicit.tables.matrix import holds_ratios

    as_ratios = method in _RATIO_METHODS
    settings: dict[str, Any] = flags | {"missing": tuple(flags["missing"])}
    if "options" in flags:
        settings["options"] = flags["options"].split(",")
    favoured = settings.pop("matrix", None)
    named = MatchColumns(**settings)
    if favoured:
        table = read_input(path, used=[])
    else:
        table = read_input(path, **named.reading())
        if not holds_matrix(table, named):
            if n_judges:
                raise ValueError(_NOT_A_MATRIX)
            return read_matches(table, named, say, as_ratios=as_ratios)
    matrix = read_matrix_file(table, named)
    if not as_ratios and holds_ratios(matrix):
        raise ValueError(
            "This matrix holds ratios, as in the Analytic Hierarchy Process, and not counts of "
            "wins. Use --method ahp, or --method log-least-squares if pairs are missing."
        )
    if not favoured:
        say("Cells are read in favour of their row's item. For the reverse, add --matrix column.")
    return matrix.T if favoured == "column" else matrix


def _check_flags(flags: dict[str, Any]) -> None:
    for name, (needed, barred) in _RULES.items():
        if not flags[name]:
            continue
        faults = [("needs", other) for other in needed if not flags[other]]
        faults += [("cannot be used with", other) for other in barred if flags[other]]
        if faults:
            fault, other = faults[0]
            raise InputError(Setting(name), f" {fault} ", Setting(other), ".")


def _fit_pairs(
    model: PairedComparisonModel, path: str, flags: dict[str, Any], n_judges: float | None
) -> None:
    from prefelicit.scaling import comparison_rows
    from prefelicit.tables.matches import Matches

    source = _read(path, flags, n_judges)
    rows = source if isinstance(source, Matches) else Matches(*comparison_rows(source, n_judges))
    with naming_rows(rows.X):
        model.fit(rows.X, rows.y, rows.weights, rows.judges)
    fitted = f"Rated {len(model.items_):,} items with {model.n_options_} options"
    if model.prior is None:
        say(f"{fitted} and no prior. {model.options_reason_}")
    else:
        say(f"{fitted} and a prior of width {model.prior_width_:.3g}.")


def _fit_rankings(
    model: PairedComparisonModel, path: str, flags: dict[str, Any], n_judges: float | None
) -> None:
    from prefelicit.tables.match_columns import MatchColumns
    from prefelicit.tables.matches import warn_of_unused_weights
    from prefelicit.tables.rankings import usable_entries

    if n_judges:
        raise ValueError(_NOT_A_MATRIX)
    query, item, rank = (flags[name] for name in _RANKING_FLAGS)
    named = MatchColumns(**{name: flags[name] for name in flags.keys() - {*_RANKING_FLAGS}})
    labels = [query, item, *named.judge_headers]
    numbers = [rank, named.weight, *named.side]
    table = read_input(path, text=labels, used=[*labels, *numbers], gaps=named.gaps)
    table = usable_entries(table, query, item, rank, named, say)
    if not named.weight:
        warn_of_unused_weights(table, say)
    judge = False if named.has_no_judge else named.judge
    model.fit_rankings(table, query, item, rank, weight=named.weight, judge=judge, side=named.side)
    prior = "no prior" if model.prior is None else f"a prior of width {model.prior_width_:.3g}"
    say(f"Rated {len(model.items_):,} items from rankings, with {prior}.")


def _classical(source: Matches | pd.DataFrame, method: str, n_judges: float | None) -> pd.DataFrame:
    from prefelicit import scaling
    from prefelicit.core.ranks import rank_in_groups
    from prefelicit.tables.matches import Matches

    matrix = source
    if isinstance(source, Matches):
        with naming_rows(source.X):
            matrix = scaling.dominance_matrix(source.X, source.y, source.weights, scale="signed")
        if method in _RATIO_METHODS:
            matrix = scaling.ratio_matrix(matrix)
    settings = {"n": n_judges} if method == "krus-kennedy" else {}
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
