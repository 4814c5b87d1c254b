import json

import numpy as np
import pandas as pd
import pytest

from prefelicit.rating import NotEvaluableError, PairedComparisonModel


def read(folder, name):
    return pd.read_csv(folder / "ratings" / name, keep_default_na=False)


def test_exact_fits_agree_with_r(reference_data):
    fits = json.loads((reference_data / "ratings" / "reference.json").read_text())["fits"]
    assert len(fits) == 30
    for name, fit in fits.items():
        table = read(reference_data, fit["file"])
        X = table[["left", "right"] + ["home"] * fit["home_advantage"]]
        model = PairedComparisonModel(fit["link"], prior=None)
        model.fit(X, table.outcome, table.get("count"))
        board, terms = model.leaderboard().loc[list(fit["strengths"])], model.coef_table()
        positive = np.array(fit["thresholds"]) > 0
        home = [[fit["home"]], [fit["home_se"]]] if fit["home_advantage"] else [[], []]
        for found, expected in [
            (board.strength, list(fit["strengths"].values())),
            (board.se, [fit["se"][item] for item in board.index]),
            (model.thresholds_, fit["thresholds"]),
            (model.log_likelihood_, fit["loglik"]),
            (model.coef_, home[0]),
            (terms.se, [*home[1], *np.array(fit["thresholds_se"])[positive]]),
            (model.classes_, fit["grades"]),
        ]:
            np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6, err_msg=name)


def test_football(reference_data):
    table = read(reference_data, "football.csv")
    X = table[["left", "right", "home"]]
    board = PairedComparisonModel().fit(X, table.outcome).leaderboard()
    assert {"Brazil", "Spain", "Germany", "Argentina", "England"} <= set(board.index[:8])
    assert board.se["Asturias"] > 5 * board.se["Brazil"]
    assert board.group.nunique() == 2
    with pytest.raises(NotEvaluableError, match="2 groups with no comparison"):
        PairedComparisonModel(prior=None).fit(X, table.outcome)


def test_tennis(reference_data):
    table = read(reference_data, "tennis_atp.csv")
    X = table[["left", "right"]]
    board = PairedComparisonModel().fit(X, table.outcome).leaderboard()
    djokovic, nadal, federer = 104925, 104745, 103819
    assert {djokovic, nadal, federer} <= set(board.index[:5])
    assert board.group.nunique() == 23
    with pytest.raises(NotEvaluableError, match="23 groups with no comparison"):
        PairedComparisonModel(prior=None).fit(X, table.outcome)
