"""Sub-juries that share no expert."""

import numpy as np
import pandas as pd
import pytest

from prefelicit import ExpertPanelModel, load, save
from prefelicit.reports import panel_report


def two_juries(seed, merit, leniency):
    """Return synthetic scores by two juries of 6, for 30 and 29 projects, and the true levels."""
    rng = np.random.default_rng(seed)
    group = (np.arange(59) >= 30).astype(int)
    levels = 4 + rng.normal(0, 0.9, 59) + merit * group
    offsets = rng.normal(0, 0.2, 12) + leniency * np.repeat([-0.5, 0.5], 6)
    expert = (rng.random((59, 6)).argsort(axis=1)[:, :3] + 6 * group[:, None]).ravel()
    project = np.arange(59).repeat(3)
    scores = np.rint(levels[project] + offsets[expert] + rng.normal(0, 0.7, len(project)))
    return pd.DataFrame({"expert": expert, "project": project}), scores, levels + offsets.mean()


def fit(X, y, method="posterior"):
    with pytest.warns(UserWarning, match="2 groups that share no expert"):
        return ExpertPanelModel(method, scale=(-2, 12)).fit(X, y)


@pytest.mark.parametrize(("merit", "leniency"), [(2, 0), (0, 2), (0, 0)])
def test_intervals_cover_whatever_caused_the_gap(merit, leniency):
    covered = []
    for seed in range(6):
        X, y, truth = two_juries(seed, merit, leniency)
        table = fit(X, y).projects().sort_index()
        covered.append((table.low < truth) & (truth < table.high))
    assert np.mean(covered) > 0.92


@pytest.mark.parametrize("method", ["posterior", "map"])
def test_groups_are_ranked_apart(method, tmp_path):
    save(fit(*two_juries(0, 2, 0)[:2], method), tmp_path / "panel.skops")
    panel = load(tmp_path / "panel.skops")
    assert panel.projects().group.tolist() == [1] * 30 + [2] * 29
    assert panel.experts().group.sort_index().tolist() == [1] * 6 + [2] * 6
    panel_report(panel).save(tmp_path / "page.html")
    assert "share no expert" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_only_an_expert_who_tells_projects_apart_links_groups():
    X, y, _ = two_juries(0, 2, 0)
    X = pd.concat([X, pd.DataFrame({"expert": 99, "project": range(25, 35)})])
    assert "group" not in ExpertPanelModel().fit(X, [*y, *y[75:105:3]]).projects()
    assert fit(X, [*y, *[5] * 10]).projects().group.max() == 2


def test_intervals_cover_where_a_few_scores_link_the_groups():
    covered = []
    for seed in range(6):
        X, y, truth = two_juries(seed, 2, 0)
        X = pd.concat([X, pd.DataFrame({"expert": 0, "project": [30, 31]})])
        table = ExpertPanelModel(scale=(-2, 12)).fit(X, [*y, *truth[30:32].round()]).projects()
        covered.append((table.low < truth[table.index]) & (truth[table.index] < table.high))
    assert np.mean(covered) > 0.88
