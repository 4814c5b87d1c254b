"""`prefelicit panel`: the levels of projects, authors and experts, from a table of scores."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from typing import Any

import click

from prefelicit.cli.inputs import TABLE, missing_option, read_input, reading_options
from prefelicit.cli.output import print_table, say
from prefelicit.tables.errors import InputError


@click.command()
@click.argument("data", type=TABLE)
@click.option(
    "--show",
    type=click.Choice(["projects", "authors", "experts", "correlation"], case_sensitive=False),
    default="projects",
    show_default=True,
    help="The table to print.",
)
@click.option("--expert", metavar="COLUMN", help="Who gave the score.  [default: expert]")
@click.option("--project", metavar="COLUMN", help="What was scored.  [default: project]")
@click.option("--author", metavar="COLUMN", help="Whose project it is.  [default: author, if any]")
@click.option("--score", metavar="COLUMN", help="Higher is better.  [default: score]")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave this column out.")
@missing_option
@click.option(
    "--scale", nargs=2, type=float, metavar="LOW HIGH", help="Refuse scores beyond these."
)
@click.option("--step", type=float, help="With --scale, refuse scores between its marks.")
@click.option(
    "--method",
    type=click.Choice(["posterior", "map"], case_sensitive=False),
    default="posterior",
    show_default=True,
    help="Posterior means with intervals, or Vorobev's joint maximum.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write a page with every table.",
)
@reading_options
def command(
    data: str,
    show: str,
    ignore: tuple[str, ...],
    missing: list[str],
    scale: tuple[float, float] | None,
    step: float | None,
    method: str,
    report: Path | None,
    **columns: str | None,
) -> None:
    """Weigh an expert panel's scores.

    DATA has one row per score, with the columns expert, project, score and, optionally, author.
    Or it is a sheet with one row per project and one column per expert.
    """
    from prefelicit.panel import ExpertPanelModel
    from prefelicit.tables.scores import check_typing, locate_in_file, read_scores

    if step is not None and scale is None:
        raise ValueError("--step needs --scale LOW HIGH.")
    if report:
        from prefelicit.reports import check_report_path

        check_report_path(report)
    piped = click.open_file("-", "rb").read() if data == "-" else None

    def read(**settings: Any) -> Any:
        return read_input(data if piped is None else BytesIO(piped), **settings)

    scores = read_scores(read, columns, ignore, missing, say)
    stated = scale if scale is None or step is None else (*scale, step)
    try:
        check_typing(scores, scale_is_stated=scale is not None)
        panel = ExpertPanelModel(method, scale=stated).fit(scores, scores["score"])
    except InputError as error:
        raise locate_in_file(error, scores) from error

    if show == "correlation":
        table = panel.author_expert_correlation().to_frame().T.astype({"n_people": int})
    else:
        table = getattr(panel, show)().reset_index()
    if table.empty:
        raise ValueError("No project has an author. Name the authors' column with --author.")
    low, high, mark = panel.scale_
    say(
        f"{len(scores):,} scores of {len(panel.projects()):,} projects by {len(panel.experts()):,} "
        f"experts, on a scale from {low:g} to {high:g} in steps of {mark:g}."
    )
    if n_repeats := scores.duplicated(["expert", "project"]).sum():
        use = "Each counts." if method == "map" else "Their mean counts as one score."
        say(f"{n_repeats:,} scores repeat an expert's score of a project. {use}")
    if report:
        from prefelicit.reports import panel_report

        panel_report(panel, source=None if data == "-" else Path(data).name).save(report)
        say(f"Wrote {report}.")
    print_table(table)
