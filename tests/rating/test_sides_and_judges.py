"""Side a's advantage, and the column of judges."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from prefelicit import PairedComparisonModel, load, save
from tests.rating.test_model import simulate

GAMES = [["Ash", "Birch"], ["Birch", "Ash"]] * 4


def test_advantage_is_the_log_odds_of_a_home_win(tmp_path):
    fitted = PairedComparisonModel(prior=None, advantage=True).fit(GAMES, [1] * 6 + [-1] * 2)
    save(fitted, tmp_path / "model.skops")
    for model in (fitted, load(tmp_path / "model.skops")):
        row = model.coef_table().loc["advantage"]
        assert_allclose([model.advantage_, row.estimate], np.log(3))
        assert row.se == pytest.approx(np.sqrt(1 / 6 + 1 / 2))
        assert_allclose(model.predict_proba(GAMES)[:, 1], 0.75)


def test_advantage_is_a_side_effect_of_ones():
    X, y, _ = simulate(0)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(rest=np.arange(len(y)) % 3)
    model = PairedComparisonModel(advantage=True).fit(table, y)
    expected = PairedComparisonModel().fit(table.assign(advantage=1), y)
    assert_frame_equal(model.coef_table(), expected.coef_table())
    assert_allclose(model.predict_proba(table), expected.predict_proba(table.assign(advantage=1)))


def test_a_list_of_winners_shows_no_advantage():
    with pytest.raises(ValueError, match="same side won every comparison"):
        PairedComparisonModel(advantage=True).fit(GAMES, [1] * 8)


@pytest.mark.parametrize(("header", "place"), [("judge", 2), ("User", 2), ("user", 0)])
def test_a_column_of_judges_clusters_the_errors(header, place):
    X, y, _ = simulate(0)
    table, judges = pd.DataFrame(X, columns=["a", "b"]), np.arange(len(y)) % 15
    table.insert(place, header, judges)
    model = PairedComparisonModel().fit(table, y)
    expected = PairedComparisonModel().fit(X, y, judge=judges)
    assert model.n_judges_ == 15
    assert_frame_equal(model.leaderboard(), expected.leaderboard())
    assert_allclose(model.predict_proba(table), expected.predict_proba(X))
    plain = PairedComparisonModel().fit(X, y).leaderboard()
    assert_frame_equal(model.fit(table, y, judge=False).leaderboard(), plain)
    assert_frame_equal(model.fit(table.assign(**{header: "me"}), y).leaderboard(), plain)


def test_a_user_may_be_an_item():
    table = pd.DataFrame(GAMES, columns=["user", "opponent"]).assign(home=[1, 0] * 4)
    model = PairedComparisonModel().fit(table, [1] * 6 + [-1] * 2)
    assert (model.items_.tolist(), model.n_judges_) == (["Ash", "Birch"], 0)


def test_rankings_find_their_judges():
    table = pd.DataFrame({"query": np.repeat(range(4), 3), "item": [*"xyzzxyyxzxzy"]})
    table = table.assign(rank=[1, 2, 3] * 4, user=np.repeat([*"ppqr"], 3))
    model = PairedComparisonModel()
    assert model.fit_rankings(table).n_judges_ == 3
    assert model.fit_rankings(table, judge=False).n_judges_ == 0
    assert model.fit_rankings(table.assign(user=table["item"])).n_judges_ == 0
