"""The plot and the page of an expert panel."""

from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from prefelicit.core.ranks import rank_in_groups
from prefelicit.panel import ExpertPanelModel
from prefelicit.reports.drawing import (
    Drawing,
    axes_or_new,
    draw_by_rank,
    draw_intervals,
    first_rows,
    rows_height,
)
from prefelicit.reports.page import Page

_MOST_POINTS = 1000


def plot_panel(
    panel: ExpertPanelModel,
    of: str = "projects",
    *,
    top: int | None = 30,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Drawing:
    """Draw the levels of the best `top` "projects", "authors" or "experts", with intervals.

    The artists are "points", "intervals" and, for projects, the plain "means".
    """
    if of not in ("projects", "authors", "experts"):
        raise ValueError(f"of must be 'projects', 'authors' or 'experts', not {of!r}.")
    table = first_rows(getattr(panel, of)(confidence), top)
    if table.empty:
        raise ValueError("This panel was fitted without authors.")
    ax = axes_or_new(ax, rows_height(len(table)))
    artists = draw_intervals(ax, table, "level")
    if of == "projects":
        means, rows = table["mean_score"].to_numpy(), range(len(table))
        (artists["means"],) = ax.plot(means, rows, "|", color="C1")
        ax.legend([artists["points"], artists["means"]], ["level", "plain mean"])
    return Drawing(ax, table, artists)


def panel_report(panel: ExpertPanelModel, source: str | None = None) -> Page:
    """Return a page with the projects, authors and experts of a fitted panel."""
    projects, authors, experts = panel.projects(), panel.authors(), panel.experts()
    has_intervals = "low" in projects
    page = Page("Expert panel", source)
    counts = {"projects": len(projects), "authors": len(authors), "experts": len(experts)}
    page.facts(
        {name: count for name, count in counts.items() if count}
        | {"scores": projects["n_scores"].sum(), "scale": "{:g} to {:g}".format(*panel.scale_)}
    )
    if panel._groups is not None:
        page.note(panel._groups.describe())
    if panel._reversals is not None and panel._reversals.is_reversed.any():
        page.note(panel._reversals.describe(panel._ids["expert"].texts))
    if not has_intervals:
        page.note("These are the most probable whole levels, which come with no measure of doubt.")
    elif single := (projects["n_scores"] == 1).sum():
        page.note(
            f"{single:,} of the {len(projects):,} projects have one score only. Their levels lean "
            "on the rest of the panel, and their intervals are wide."
        )

    page.section(
        "Projects",
        "A level is on the scale of the scores. Unlike the plain mean, it allows for who gave them"
        + (" and for the author's other projects." if len(authors) else ".")
        + has_intervals
        * " Bars show 95% intervals: where two overlap widely, the scores do not settle the order.",
    )
    page.table(_ranked(projects), bar="level")
    in_order = projects.sort_values("level", ascending=False, kind="stable")
    page.figure(lambda ax: draw_by_rank(ax, in_order, "level"), "The projects, from best to worst.")
    page.figure(
        lambda ax: _draw_against_means(ax, projects),
        "Level against plain mean. Above the line, a project is judged better than its scores.",
    )
    if len(authors):
        page.section("Authors", "An author's level is what to expect of their next project.")
        page.table(_ranked(authors), bar="level")

    page.section(
        "Experts",
        "The higher an expert's level, the closer their scores follow the projects' levels and the "
        "more they count. Spread is the typical error of one score."
        + has_intervals
        * " The typical expert's level is 1. An offset above 0 is lenient, and below 0 harsh."
        + ("reliability" in experts)
        * " A reliability near 1 follows the others, 0 is noise, and -1 is a reversed scale.",
    )
    page.table(_plain(experts), bar="level")
    with suppress(ValueError):  # too few people have both roles
        both = panel.author_expert_correlation()
        page.section(
            "Authors as experts",
            f"{both['n_people']:,.0f} people are both authors and experts. Their two levels "
            f"correlate at {both['correlation']:z.2f}, with a 95% interval from {both['low']:z.2f} "
            f"to {both['high']:z.2f}.",
        )
    return page


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    shown = _plain(table)
    groups = table["group"].to_numpy() if "group" in table else None
    shown.insert(0, "rank", rank_in_groups(table["level"].to_numpy(), groups))
    return shown


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.drop(columns=["se", "offset_se", "reversed"], errors="ignore")
    return shown.rename(columns={"n_scores": "scores", "n_projects": "projects"})


def _draw_against_means(ax: Axes, projects: pd.DataFrame) -> None:
    shown = projects.iloc[:: int(np.ceil(len(projects) / _MOST_POINTS))]
    ax.plot(shown["mean_score"].to_numpy(), shown["level"].to_numpy(), ".", alpha=0.5)
    middle = float(shown["level"].mean())
    ax.axline((middle, middle), slope=1, color="0.5", linewidth=0.8)
    ax.set(xlabel="plain mean", ylabel="level")
