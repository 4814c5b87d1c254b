"""Experts who score backwards, at random or twice."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from prefelicit import ExpertPanelModel, load, save


def contest(gains, n_projects=40, each=6, seed=0):
    rng = np.random.default_rng(seed)
    levels = rng.normal(0, 1.2, n_projects)
    expert = rng.random((n_projects, len(gains))).argsort(axis=1)[:, :each].ravel()
    project, gain = np.arange(n_projects).repeat(each), np.array(gains)[expert]
    scores = 4 + gain * levels[project] + rng.normal(0, np.where(gain, 0.7, 1.5))
    return pd.DataFrame({"expert": expert, "project": project}), np.rint(scores).clip(1, 7), levels


def test_a_reversed_scale_is_turned_round_and_noise_is_not(tmp_path):
    X, y, _ = contest([-1, -1, 0, 0, 1, 1, 1, 1, 1, 1])
    with pytest.warns(UserWarning, match="turned round: 0, 1"):
        panel = ExpertPanelModel(scale=(1, 7)).fit(X, y)
    experts = panel.experts().sort_index()
    assert experts["reversed"].tolist() == [True] * 2 + [False] * 8
    assert experts["reliability"].round().tolist() == [-1, -1, 0, 0] + [1] * 6
    backwards = (X["expert"] < 2).to_numpy()
    mended = ExpertPanelModel(scale=(1, 7)).fit(X, np.where(backwards, 8 - y, y))
    assert_allclose(panel.projects()["level"], mended.projects()["level"])
    save(panel, tmp_path / "panel.skops")
    stored, expected = load(tmp_path / "panel.skops"), mended.predict(X)
    assert_allclose(stored.predict(X), np.where(backwards, 8 - expected, expected))
    assert_frame_equal(stored.experts(), panel.experts())


@pytest.mark.parametrize("gains", [[0] * 8, [1, -1], [1, 1, -1, -1]])
def test_nobody_is_reversed_without_a_majority(gains):
    X, y, _ = contest(gains, each=len(gains))
    assert not ExpertPanelModel().fit(X, y).experts()["reversed"].any()


def test_repeats_count_as_their_mean():
    X, y, levels = contest([1] * 3, each=3)
    once = ExpertPanelModel(scale=(1, 7)).fit(X, y).projects()
    copied = ExpertPanelModel(scale=(1, 7)).fit(pd.concat([X, X]), np.tile(y, 2)).projects()
    assert_allclose(copied[["level", "se"]], once[["level", "se"]])
    assert (copied["n_scores"] == 6).all()
    again = np.rint(4 + levels[X["project"]] + np.random.default_rng(1).normal(0, 0.7, len(y)))
    for method in ("map", "posterior"):
        panel = ExpertPanelModel(method, scale=(1, 7))
        twice = panel.fit(pd.concat([X, X]), np.r_[y, again.clip(1, 7)]).projects()
        assert twice["level"].corr(pd.Series(levels)) > 0.9
    assert twice["se"].mean() < 0.9 * once["se"].mean()
