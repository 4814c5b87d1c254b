from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from prefelicit import ExpertPanelModel, PairedComparisonModel
from prefelicit.panel import simulate_panel
from prefelicit.reports import (
    panel_report,
    plot_leaderboard,
    plot_panel,
    plot_scales,
    rating_report,
    scale_report,
)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def rater():
    pairs = [("a", "b"), ("b", r"$\bad$"), ("a", r"$\bad$"), ("x", "y")] * 4
    return PairedComparisonModel().fit(pairs, [1] * 12 + [-1] * 4)


def ends(drawing):
    return np.array(drawing.artists_["intervals"].get_segments())[:, :, 0]


@pytest.mark.parametrize("of", ["projects", "authors", "experts"])
def test_panel_plots_draw_the_tables_values(ax, of):
    data = simulate_panel(20, 6, 6, random_state=0)
    panel = ExpertPanelModel().fit(data.X, data.scores)
    drawing = plot_panel(panel, of, top=5, confidence=0.8, ax=ax)
    expected = getattr(panel, of)(0.8).head(5)
    assert drawing.ax_ is ax
    assert [text.get_text() for text in ax.get_yticklabels()] == list(expected.index)
    np.testing.assert_allclose(drawing.artists_["points"].get_xdata(), expected["level"])
    np.testing.assert_allclose(ends(drawing), expected[["low", "high"]])


def test_a_map_without_authors_has_neither_intervals_nor_authors(ax):
    data = simulate_panel(20, 6, 6, random_state=0)
    panel = ExpertPanelModel("map").fit(data.X.drop(columns="author"), data.scores)
    assert "intervals" not in plot_panel(panel, ax=ax).artists_
    with pytest.raises(ValueError, match="without authors"):
        plot_panel(panel, "authors", ax=ax)
    html = panel_report(panel).html()
    assert "no measure of doubt" in html
    assert "Authors" not in html


def test_leaderboards_keep_unlinked_groups_apart(ax, rater):
    drawing = plot_leaderboard(rater, ax=ax)
    drawing.figure_.savefig(BytesIO())  # fails if a name is read as mathematics
    np.testing.assert_allclose(ends(drawing), rater.leaderboard()[["low", "high"]])
    assert list(drawing.artists_["points"].get_ydata()) == [0, 1, 2, 4, 5]
    html = rating_report(rater).html()
    assert "2 groups with no comparison" in html
    assert html.count("<th>item</th>") == 3  # one table for each group, and the wins


def test_scales_share_one_axis(ax):
    counts = pd.DataFrame([[0, 4, 2], [6, 0, 3], [8, 7, 0]], list("abc"), list("abc"))
    drawing = plot_scales(counts, ax=ax)
    assert list(drawing.table_.index) == ["c", "b", "a"]
    assert drawing.table_.loc["c", "krus_kennedy"] == pytest.approx(10 / np.sqrt(10) / 3)
    for points in drawing.artists_.values():
        assert list(points.get_xdata()[[0, -1]]) == [1, 0]
    html = scale_report(drawing.table_["edwards"].sort_index(), "Edwards").html()
    assert html.index("<bdi>c<") < html.index("<bdi>a<")
