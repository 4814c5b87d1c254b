"""What every plot shares: its axes, its result, and safe labels."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

LONGEST_LABEL = 28


@dataclass(frozen=True)
class Drawing:
    """What a plot drew: its axes, the figures behind it, and its artists by name."""

    ax_: Axes
    table_: pd.DataFrame
    artists_: dict[str, Any]

    @property
    def figure_(self) -> Any:
        return self.ax_.figure


def axes_or_new(ax: Axes | None, height: float = 4.0) -> Axes:
    """Return `ax`, or else the axes of a new pyplot figure, as scikit-learn's displays do."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(6.4, height), layout="constrained")[1]


def label(value: object) -> str:
    r"""Return users' text as one short line that matplotlib draws literally.

    >>> print(label("$5 or $6\nmenu"))
    \$5 or \$6 menu
    """
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(value))
    if len(text) > LONGEST_LABEL:
        # Long names often differ only at their ends.
        text = f"{text[: LONGEST_LABEL - 11]}…{text[-10:]}"
    return text.replace("$", r"\$")


# Text properties under which `label`'s escapes hold, whatever the user's matplotlibrc says.
LITERAL: dict[str, Any] = {"parse_math": True, "usetex": False}


def name_rows(ax: Axes, names: Iterable[object], positions: Iterable[float] | None = None) -> None:
    """Label the vertical axis with users' names, the first at the top."""
    labels = [label(name) for name in names]
    ticks = list(range(len(labels)) if positions is None else positions)
    ax.set_yticks(ticks, labels, **LITERAL)
    ax.set_ylim(max(ticks) + 0.6, -0.6)
    ax.tick_params(axis="y", length=0)


def rows_height(n_rows: int) -> float:
    """Return the inches that a figure needs for this many named rows."""
    return min(1.1 + 0.22 * n_rows, 60)


def first_rows(table: pd.DataFrame, top: int | None) -> pd.DataFrame:
    if top is not None and top < 1:
        raise ValueError(f"top must be at least 1, or None for all, not {top!r}.")
    return table.iloc[:top]


def draw_intervals(
    ax: Axes, table: pd.DataFrame, value: str, positions: np.ndarray | None = None
) -> dict[str, Any]:
    """Draw a named row for each of the table's, with a line from `low` to `high` if it has them."""
    rows = np.arange(len(table)) if positions is None else positions
    artists: dict[str, Any] = {}
    if "low" in table:
        artists["intervals"] = ax.hlines(rows, table["low"], table["high"], color="C0", alpha=0.5)
    (artists["points"],) = ax.plot(table[value].to_numpy(), rows, "o", color="C0", markersize=4)
    name_rows(ax, table.index, rows)
    ax.set_xlabel(value)
    ax.grid(axis="x", alpha=0.3)
    return artists


def draw_by_rank(ax: Axes, table: pd.DataFrame, value: str) -> None:
    """Draw every row's value against its rank, without names, for tables of any length."""
    rows = np.unique(np.linspace(0, len(table) - 1, 300).round().astype(int))
    shown = table.iloc[rows]
    if "low" in table:
        ax.vlines(rows + 1, shown["low"], shown["high"], color="C0", alpha=0.3, linewidth=1)
    ax.plot(rows + 1, shown[value].to_numpy(), ".", color="C0", markersize=4)
    ax.locator_params(axis="x", integer=True, nbins=5)
    ax.set(xlabel="rank", ylabel=value)
