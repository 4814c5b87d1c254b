"""The plot of a leaderboard."""

import numpy as np
from matplotlib.axes import Axes

from prefelicit.rating import PairedComparisonModel
from prefelicit.reports.drawing import (
    Drawing,
    axes_or_new,
    draw_intervals,
    first_rows,
    rows_height,
)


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
    ax.axvline(0, color="0.5", linewidth=0.8, zorder=0)
    if starts.any():
        ax.set_xlabel("strength, comparable only between dashed lines")
    return Drawing(ax, table, artists)
