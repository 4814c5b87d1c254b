"""The plot and the page of the classical scales."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from prefelicit.core.ranks import rank_in_groups
from prefelicit.reports.drawing import Drawing, axes_or_new, name_rows, rows_height
from prefelicit.reports.page import Page


def plot_scales(counts: Any, *, ax: Axes | None = None) -> Drawing:
    """Draw Krus and Kennedy's scale beside Edwards's, where `counts[i, j]` prefers i to j.

    The two have different units, so each is stretched to run from 0 to 1. The table keeps their
    own values. It and the artists have the keys "krus_kennedy" and "edwards".
    """
    from prefelicit.scaling import edwards, krus_kennedy

    table = pd.DataFrame({"krus_kennedy": krus_kennedy(counts), "edwards": edwards(counts)})
    table = table.sort_values("krus_kennedy", ascending=False, kind="stable")
    stretched = (table - table.min()) / (table.max() - table.min()).replace(0, 1)
    ax, rows = axes_or_new(ax, rows_height(len(table))), range(len(table))
    ax.hlines(rows, stretched["krus_kennedy"], stretched["edwards"], color="0.75")
    styles = {"krus_kennedy": ("Krus-Kennedy", "oC0"), "edwards": ("Edwards", "xC1")}
    artists = {
        name: ax.plot(stretched[name].to_numpy(), rows, style, label=title)[0]
        for name, (title, style) in styles.items()
    }
    name_rows(ax, table.index)
    ax.set_xlabel("from the lowest item to the highest")
    ax.legend(loc="lower right")
    return Drawing(ax, table, artists)


def scale_report(
    values: pd.Series | Mapping[Hashable, pd.Series], method: str, source: str | None = None
) -> Page:
    """Return a page with a classical scale, such as `krus_kennedy(counts)`, or several by name."""
    scales = values if isinstance(values, Mapping) else {None: values}
    page = Page("Scale values", source)
    page.facts(
        {"items": len({item for each in scales.values() for item in each.index}), "method": method}
    )
    page.text("A higher value is preferred. This method gives no measure of doubt.")
    for name, scale in scales.items():
        if name is not None:
            page.section(str(name))
        ordered = scale.sort_values(ascending=False, kind="stable").rename_axis("item")
        ranks = rank_in_groups(ordered.to_numpy())
        page.table(pd.DataFrame({"rank": ranks, "value": ordered}), bar="value")
    return page
