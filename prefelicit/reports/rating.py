"""The plot and the page of a leaderboard."""

import numpy as np
from matplotlib.axes import Axes

from prefelicit.rating import PairedComparisonModel
from prefelicit.reports.drawing import (
    Drawing,
    axes_or_new,
    draw_by_rank,
    draw_intervals,
    first_rows,
    rows_height,
)
from prefelicit.reports.page import Page
from prefelicit.tables.rankings import Rankings

_MOST_GROUPS = 5
_MODELS = {"logit": "Bradley-Terry", "probit": "Thurstone"}
_ODDS = {"logit": "73%", "probit": "84%"}


def plot_leaderboard(
    rater: PairedComparisonModel,
    *,
    top: int | None = 30,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Drawing:
    """Draw the first `top` rows of the leaderboard, with intervals.

    The artists are "points", "intervals" and "dividers", which part the groups that were never
    compared with each other.
    """
    table = first_rows(rater.leaderboard(confidence), top)
    groups = table["group"].to_numpy()
    starts = np.diff(groups, prepend=groups[0]) != 0
    rows = np.arange(len(table)) + starts.cumsum()
    ax = axes_or_new(ax, rows_height(rows[-1] + 1))
    artists = draw_intervals(ax, table, "strength", rows)
    artists["dividers"] = [
        ax.axhline(row - 1, color="0.5", linestyle="--", linewidth=0.8) for row in rows[starts]
    ]
    if starts.any():
        ax.set_xlabel("strength, comparable only between dashed lines")
    return Drawing(ax, table, artists)


def rating_report(
    rater: PairedComparisonModel, source: str | None = None, *, confidence: float = 0.95
) -> Page:
    """Return a page with a fitted rater's leaderboard, group by group, and its side effects."""
    board = rater.leaderboard(confidence)
    n_groups = board["group"].max()
    page = Page("Leaderboard", source)
    if isinstance(data := rater._data, Rankings):
        facts = {"model": "Plackett-Luce", "rankings": len(data.lengths)}
    else:
        facts = {"model": _MODELS[rater.link], "grades": rater.n_options_}
    page.facts({"items": len(board), **facts})
    if n_groups > 1:
        page.note(
            f"The items fall into {n_groups:,} groups with no comparison between them. Strengths "
            "and ranks can be compared only within a group."
        )
    page.section(
        "Strengths",
        f"The average item has strength 0. Where there are no ties, a lead of 1 means winning "
        f"{_ODDS[rater.link]} of the time. Bars show {100 * confidence:g}% intervals: where two "
        "overlap widely, the comparisons may not settle the order.",
    )
    columns = ["rank", "strength", "low", "high"]
    for group, items in board[board["group"] <= _MOST_GROUPS].groupby("group"):
        if n_groups > 1:
            page.text(f"Group {group}: {len(items):,} items.")
        page.table(items[columns], bar="strength")
        if len(items) > 20:
            page.figure(
                lambda ax, items=items: draw_by_rank(ax, items, "strength"),  # type: ignore[misc]
                "The items, from best to worst.",
            )
    if n_groups > _MOST_GROUPS:
        page.text("The smaller groups.")
        page.table(board.loc[board["group"] > _MOST_GROUPS, ["group", *columns]])
    if len(terms := rater.coef_table(confidence)):
        page.section(
            "Other terms",
            "These are in units of strength. A side effect, such as playing at home, adds to the "
            "first item's lead. A threshold is the lead at which the next grade begins.",
        )
        page.table(terms)
    return page
