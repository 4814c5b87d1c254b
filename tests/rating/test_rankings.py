from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import linalg, special

from prefelicit import PairedComparisonModel, load, save
from prefelicit.rating import NotEvaluableError, design, standard_errors
from prefelicit.rating.graph import Graph
from prefelicit.rating.plackett_luce import RankingLikelihood
from prefelicit.reports import rating_report


def simulate(strengths, n_rankings, length, seed=0, home=0.0):
    """Return synthetic Plackett-Luce rankings of items drawn at random."""
    rng = np.random.default_rng(seed)
    items = rng.random((n_rankings, len(strengths))).argsort(axis=1)[:, :length]
    at_home = 3.0 * (rng.random(items.shape) < 0.3)
    utilities = strengths[items] + home * at_home + rng.gumbel(size=items.shape)
    ranks = (-utilities).argsort(axis=1).argsort(axis=1) + 1
    columns = {"item": items.ravel(), "rank": ranks.ravel(), "home": at_home.ravel()}
    return pd.DataFrame({"query": np.arange(n_rankings).repeat(length), **columns})


def listed(*rankings):
    rows = [(query, x, k + 1) for query, order in enumerate(rankings) for k, x in enumerate(order)]
    return pd.DataFrame(rows, columns=["query", "item", "rank"])


def fit(table, prior="auto", **columns):
    return PairedComparisonModel(prior=prior).fit_rankings(table, **columns)


def by_enumeration(utilities, ranks):
    """Return the log-probability of all the complete orders that agree with the ranks."""
    orders = np.array(list(permutations(range(len(ranks)))))
    ordered = utilities[orders[(np.diff(ranks[orders]) >= 0).all(axis=1)]]
    totals = np.logaddexp.accumulate(ordered[:, ::-1], axis=1)
    return special.logsumexp(ordered.sum(axis=1) - totals.sum(axis=1))


def derivative(function, point, step=1e-3):
    moves = step * np.eye(len(point))
    return np.array([function(point + move) - function(point - move) for move in moves]) / (
        2 * step
    )


@pytest.fixture(scope="module")
def messy():
    """Whole, partial and tied rankings of 2 to 4 items, with weights, judges and a side effect."""
    rng = np.random.default_rng(1)
    table = simulate(np.linspace(-1, 1, 5), 36, 4, home=0.2)
    query = table["query"]
    patterns = np.array([[1, 2, 3, 4], [1, 1, 3, 4], [1, 2, 2, 4], [1, 1, 1, 4], [1, 9, 9, 9]])
    table["rank"] = patterns[query % 5, table["rank"] - 1]
    table["count"], table["judge"] = rng.uniform(0.5, 2, 36)[query], query % 12
    return table[(query % 10 > 0) | (table["rank"] < 3)].reset_index(drop=True)


def test_estimates_and_errors_agree_with_numerical_derivatives(messy):
    centred = linalg.block_diag(linalg.null_space(np.ones((1, 5))), 1)
    rankings = [
        (np.c_[np.eye(5)[rows["item"]], rows["home"]] @ centred, rows["rank"].to_numpy())
        for _, rows in messy.groupby("query")
    ]
    weights = messy.groupby("query")["count"].first().to_numpy()

    def scores(point):
        return derivative(
            lambda w: weights * [by_enumeration(X @ w, r) for X, r in rankings], point
        )

    def errors(model):
        return np.r_[model.leaderboard().sort_index()["se"], model.coef_table()["se"]]

    model = fit(messy, None, weight="count", side="home", judge=False)
    mode = np.r_[model.strengths_, model.coef_] @ centred
    log_probabilities = [by_enumeration(X @ mode, ranks) for X, ranks in rankings]
    assert model.log_likelihood_ == pytest.approx(weights @ log_probabilities, abs=1e-6)
    assert_allclose(scores(mode).sum(axis=1), 0, atol=1e-5)
    bread = centred @ np.linalg.inv(-derivative(lambda w: scores(w).sum(axis=1), mode))
    assert_allclose(errors(model), np.sqrt(np.diag(bread @ centred.T)), rtol=1e-5)
    influences = bread @ scores(mode).reshape(5, 3, 12).sum(axis=1)
    judged = fit(messy, None, weight="count", side="home", judge="judge")
    assert_allclose(errors(judged), np.sqrt(12 / 11 * (influences**2).sum(axis=1)), rtol=1e-5)


def evaluate(utilities, ranks):
    """Return one ranking's loss, and its gradient and Hessian by the utilities."""
    upper, lower = np.triu_indices(len(ranks), 1)
    levels = (ranks[upper] < ranks[lower]).astype(int)
    likelihood = RankingLikelihood(upper, lower, levels, np.ones(len(upper)))
    terms = likelihood.evaluate(utilities[upper] - utilities[lower], np.empty(0))
    pairs = Graph(upper, lower, np.zeros(len(ranks), dtype=int)).incidence(np.ones(len(upper)))
    return terms.loss, pairs @ terms.slope, ((pairs * terms.curvature) @ pairs.T).toarray()


@given(st.lists(st.tuples(st.floats(-4, 4), st.integers(1, 4)), min_size=1, max_size=5))
@example([(3, 1), (-3, 1), (0, 4), (1, 4)])
def test_a_tie_sums_over_its_orders(entries):
    utilities, ranks = np.array([(0, 0), *sorted(entries, key=lambda entry: entry[1])]).T
    loss, gradient, hessian = evaluate(utilities, ranks)
    assert loss == pytest.approx(-by_enumeration(utilities, ranks), abs=1e-5)
    assert_allclose(gradient, -derivative(lambda u: by_enumeration(u, ranks), utilities), atol=1e-4)
    assert_allclose(hessian, derivative(lambda u: evaluate(u, ranks)[1], utilities), atol=1e-4)


@pytest.mark.parametrize("n_below", [1, 30, 400])
def test_the_largest_tie_is_integrated_accurately(n_below):
    ranks = np.repeat([1, 2], [100, n_below])
    expected = np.log(special.comb(len(ranks), 100))
    assert evaluate(np.zeros(len(ranks)), ranks)[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("prior", ["auto", 0.5, None])
def test_rankings_of_two_are_pairs(prior):
    table = simulate(np.linspace(-1, 1, 6), 150, 2, home=0.2).sort_values(["query", "rank"])
    won, lost = table[::2], table[1::2]
    lead = won["home"].to_numpy() - lost["home"].to_numpy()
    X = pd.DataFrame({"a": won["item"].to_numpy(), "b": lost["item"].to_numpy(), "home": lead})
    pairs = PairedComparisonModel(prior=prior).fit(X, np.ones(len(X)))
    ranked = fit(table, prior, side="home")
    assert_frame_equal(ranked.leaderboard(), pairs.leaderboard(), check_exact=True)
    assert_allclose(ranked.predict_proba(X), pairs.predict_proba(X))
    # A longer ranking of almost no weight takes the same data through the ranking likelihood.
    longer = listed([0, 1, 2]).assign(query=-1, home=0, count=1e-9)
    ranked = fit(pd.concat([table.assign(count=1), longer]), prior, side="home", weight="count")
    assert_frame_equal(ranked.leaderboard(), pairs.leaderboard(), atol=2e-3)


def test_weights_are_repeats_and_the_order_of_rows_is_nothing(messy):
    counts = messy["query"] % 3
    copies = [messy[counts > k].assign(query=messy["query"] + 100 * k) for k in range(2)]
    weighted = fit(messy.assign(count=counts), 1.0, weight="count")
    repeated = fit(pd.concat(copies).sample(frac=1, random_state=0), 1.0)
    assert_frame_equal(weighted.leaderboard(), repeated.leaderboard())


def test_blank_ranks_come_last_and_queries_may_restart_for_each_judge(messy):
    retold = messy.assign(rank=messy["rank"].replace(9, np.nan), query=messy["query"] // 12)
    expected = fit(messy, judge="judge").leaderboard()
    assert_frame_equal(fit(retold, judge="judge").leaderboard(), expected)
    own = fit(messy.assign(judge=messy["query"]), judge="judge").leaderboard()
    assert_frame_equal(fit(messy, judge="query").leaderboard(), own)


def test_a_ranking_with_no_order_is_left_out():
    table = listed("abc", "cab", "ax")
    table.loc[table["query"] == 2, "rank"] = 1
    with pytest.warns(UserWarning, match="Of 3 rankings, 1 put no item above another"):
        assert fit(table).items_.tolist() == ["a", "b", "c"]


def test_where_no_estimate_exists_the_default_still_rates():
    table = listed("abcz", "cbaz", "pqr", "rqp")
    with pytest.raises(NotEvaluableError, match=r"2 groups.*winless against the rest: 'z'"):
        fit(table, None)
    board = fit(table).leaderboard()
    assert board["group"].tolist() == [1] * 4 + [2] * 3
    assert board["rank"]["z"] == 4
    assert_allclose(board.groupby("group")["strength"].sum(), 0, atol=1e-12)
    with pytest.raises(NotEvaluableError, match="side effect number 1 cannot be told apart"):
        fit(listed("abc", "cba").assign(wet=[1, 1, 1, 0, 0, 0]), None, side="wet")


@pytest.mark.parametrize(
    ("prior", "n_items", "n_rankings", "length", "tier"),
    [(None, 10, 80, 4, 1), (None, 10, 400, 6, 3), ("auto", 60, 150, 4, 1), ("auto", 60, 12, 40, 1)],
)
def test_intervals_cover_the_truth(prior, n_items, n_rankings, length, tier):
    covered = []
    for seed in range(1200 // n_items):
        strengths = np.random.default_rng([1, seed]).normal(size=n_items)
        table = simulate(strengths, n_rankings, length, seed)
        board = fit(table.assign(rank=np.ceil(table["rank"] / tier)), prior).leaderboard()
        truth = strengths[board.index] - strengths[board.index].mean()
        covered += [*((board["low"] < truth) & (truth < board["high"]))]
    assert 0.93 < np.mean(covered) < 0.97


@pytest.mark.parametrize(("n_rankings", "length"), [(45, 4), (4, 40)])
def test_the_width_is_learned_from_three_results_an_item(n_rankings, length):
    ratios = []
    for seed in range(30):
        strengths = np.random.default_rng([1, seed]).normal(size=60)
        model = fit(simulate(strengths, n_rankings, length, seed))
        ratios.append(model.prior_width_ / strengths.std())
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


def test_many_items_get_the_same_errors_by_simulation(monkeypatch):
    model = fit(simulate(np.random.default_rng(0).normal(size=300), 600, 5))
    assert model.prior_width_ == pytest.approx(1, abs=0.1)
    exact = model.leaderboard()["se"]
    for module in (design, standard_errors):
        monkeypatch.setattr(module, "EXACT_ITEMS", 0)
    assert_allclose(model.leaderboard()["se"], exact, rtol=0.05)


def test_a_stored_model_answers_alike(messy, tmp_path):
    model = fit(messy, weight="count", judge="judge", side="home")
    save(model, tmp_path / "model.skops")
    stored = load(tmp_path / "model.skops")
    assert_frame_equal(stored.leaderboard(), model.leaderboard())
    assert_frame_equal(stored.coef_table(), model.coef_table())
    lead = model.strengths_[4] - model.strengths_[0] - 3 * model.coef_[0]
    assert_allclose(stored.decision_function([[4, 0, -3]]), lead)
    assert_allclose(stored.predict_proba([[4, 0, -3]]), model.predict_proba([[4, 0, -3]]))
    rating_report(stored).save(tmp_path / "page.html")
    assert "Plackett-Luce" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        (listed("abc", "aba"), {}, "'a' has a second place in one ranking, at row 5.*judge="),
        (listed(["a", None, "c"]), {}, "id is missing at row 1"),
        (listed("abc").assign(rank=[0, 1, 2]), {}, "below 1"),
        (listed("abc").assign(rank=[1, 2, "DNF"]), {}, "'DNF' in row 2"),
        (listed("a", "b"), {}, "No ranking puts one item above another"),
        (listed("abc").assign(n=[1, 1, 2]), {"weight": "n"}, "changes within a query"),
        (listed("abc").assign(n=[1, None, 2]), {"side": "n"}, "'n' is blank in row 1"),
        (listed("abc"), {"side": "rank"}, "cannot be both"),
        (listed("abc"), {"judge": "item"}, "cannot be both"),
        (listed(range(5000)), {}, "12,497,500 pairs of items, and the limit"),
        (listed(range(102)).assign(rank=[1] * 101 + [2]), {}, "101 items of one ranking are tied"),
        ([["a", "b", "c"]], {}, "must be a DataFrame"),
    ],
)
def test_bad_rankings_are_refused(table, columns, message):
    with pytest.raises(ValueError, match=message):
        fit(table, **columns)


def test_probit_is_refused():
    with pytest.raises(ValueError, match="Rankings have no probit model"):
        PairedComparisonModel("probit").fit_rankings(listed("abc"))


def test_nascar(reference_data):
    """Hunter (2004), "MM algorithms for generalized Bradley-Terry models"."""
    races = pd.read_csv(reference_data / "rankings" / "nascar.csv")
    exact = fit(races[races["driver_id"] < 84], None, item="option").leaderboard()["strength"]
    drivers = ["PJ Jones", "Scott Pruett", "Mark Martin"]
    assert_allclose(exact[drivers] - exact["Austin Cameron"], [4.15, 3.62, 2.08], atol=0.005)

    with pytest.raises(NotEvaluableError) as refusal:
        fit(races, None, item="driver_id")
    assert sorted(refusal.value.evaluability.winless) == [[84], [85], [86], [87]]
    board = fit(races, item="option").leaderboard()
    only_last = races["option"][races["driver_id"] >= 84].unique()
    assert (board["rank"][only_last] > 75).all()
    assert board["rank"]["Mark Martin"] <= 3
    # One good race is no longer enough to lead, and leaves a wide interval.
    assert board["rank"]["PJ Jones"] > 1
    assert board["se"]["PJ Jones"] > 2 * board["se"]["Mark Martin"]


def test_games(reference_data):
    """The rank-ordered logit of Fok, Paap and van Dijk (2012)."""
    table = pd.read_csv(reference_data / "rankings" / "game.csv")
    model = fit(table, None, query="user", item="option", side="own")
    assert model.log_likelihood_ == pytest.approx(-532.811, abs=1e-3)
    assert_allclose(model.coef_table().loc["own"][:2], [0.96561, 0.1832], atol=1e-4)
    assert_allclose(model.decision_function([["Xbox", "PC", 0]]), 0.85742, atol=1e-4)
