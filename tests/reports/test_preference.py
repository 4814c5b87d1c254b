import re
from base64 import b64decode

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices
from prefelicit.reports import plot_calibration, plot_tastes, plot_utility_curve, preference_report
from prefelicit.reports.preference import draw_calibration


def fit(log, **settings):
    X, y = pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")
    return PreferenceClassifier(user="user", **settings).fit(X, y), X, y


@pytest.fixture(scope="module")
def routes():
    return fit(make_routes(n_users=20, n_queries=20, random_state=0)[0])


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize("values", [["dry", "rain"], [0, 1]])
def test_a_curve_is_drawn_for_each_context(routes, ax, values):
    model, X, _ = routes
    wet = (X["weather_a"] == "rain").to_numpy()
    drawing = plot_utility_curve(model, "walk", X.assign(sky=np.take(values, wet)), by="sky", ax=ax)
    curve = model.utility_curve("walk", X[wet])
    assert drawing.artists_["lines"][1].get_ydata() == pytest.approx(curve["utility"].to_numpy())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(map(str, values))
    with pytest.raises(ValueError, match="1 to 10 lines"):
        plot_utility_curve(model, "walk", X, by="time", ax=ax)


def test_calibration_counts_the_favourites_wins(routes, ax):
    model, X, y = routes
    X = X.reset_index(drop=True).assign(user=np.arange(len(X)))  # so that rows are independent
    row = plot_calibration(model, X, y, n_bins=1, ax=ax).table_.iloc[0]
    assert row["predicted"] == pytest.approx(model.predict_proba(X).max(axis=1).mean())
    assert row["observed"] == pytest.approx(model.score(X, y))
    wilson = stats.binomtest(round(row["observed"] * len(y)), len(y)).proportion_ci(method="wilson")
    assert row[["low", "high"]].tolist() == pytest.approx(list(wilson))


@pytest.mark.parametrize("shared", ["user", "query"])
def test_copies_within_a_user_or_a_query_do_not_narrow_calibration(routes, ax, shared):
    model, X, y = routes
    X = X.reset_index(drop=True).assign(user=np.arange(len(X)) if shared == "user" else None)
    copies = X.loc[X.index.repeat(4)]  # the index names the queries
    if shared == "user":
        copies = copies.reset_index(drop=True)
    once, repeated = (
        plot_calibration(model, *each, n_bins=1, ax=ax).table_[["low", "high"]].to_numpy()
        for each in [(X, y), (copies, np.repeat(y, 4))]
    )
    assert repeated == pytest.approx(once, abs=1e-4)


def test_true_probabilities_lie_on_the_diagonal(ax):
    random = np.random.default_rng(0)
    p = random.uniform(size=50_000)
    table = draw_calibration(
        {"": np.where(random.uniform(size=len(p)) < p, p, 1 - p)}, ax=ax
    ).table_
    assert table["observed"].to_numpy() == pytest.approx(table["predicted"].to_numpy(), abs=0.02)


def test_calibration_leaves_ties_out(routes, ax):
    _, X, y = routes
    graded = np.where(np.arange(len(y)) % 4, y, 0)
    model = PreferenceClassifier(basis="linear", user="user").fit(X, graded)
    assert plot_calibration(model, X, graded, ax=ax).table_["pairs"].sum() == 0.75 * len(y)


def test_tastes_are_drawn_as_the_utility_of_a_step(routes, ax):
    model, X, _ = routes
    step = model.slopes(X).loc["time"]
    median = model.tastes(X)["time"].median() * (step["to"] - step["from"])
    assert plot_tastes(model, X, ax=ax).table_.loc["time", "50%"] == pytest.approx(median)


def test_names_stay_text_and_users_stay_out():
    log, _ = make_routes(n_users=20, n_queries=20, random_state=0)
    log["user"] = "person-" + log["user"]
    log["=1+1"] = np.random.default_rng(0).choice(["<script>", "$\\oops$", "_x"], len(log))
    model, X, _ = fit(log.rename(columns={"time": "<script>alert(1)</script>"}))
    html = preference_report(model, X).html()
    images = "".join(b64decode(each).decode() for each in re.findall('base64,([^"]+)', html))
    assert "worth in cost" in html
    assert "Personal tastes" in html
    for text in (html, images):
        assert "<script" not in text
        assert "person-" not in text
        assert all(name in text for name in ("&lt;script&gt;", "=1+1", "$\\oops$"))
