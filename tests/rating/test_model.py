import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

from prefelicit import PairedComparisonModel, load, save


def simulate(seed, n_items=8, n_rows=300, cuts=(0.3, 1.3), width=1.0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, width, n_items)
    a = rng.integers(n_items, size=n_rows)
    b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    felt = truth[a] - truth[b] + rng.logistic(size=n_rows)
    grades = np.sign(felt).astype(int) * np.searchsorted(cuts, np.abs(felt))
    return np.column_stack([a, b]), grades, truth


def design(X):
    identity = np.eye(X.max() + 1)
    return identity[X[:, 0]] - identity[X[:, 1]]


def test_exact_fit_against_a_general_optimiser():
    X, y, _ = simulate(0, 4)
    home = np.random.default_rng(0).normal(0, 50, len(y))

    def loss(values):
        margins = design(X) @ np.append(values[:3], -values[:3].sum()) + home * values[3] / 50
        cuts = np.array([-np.inf, -values[5], -values[4], values[4], values[5], np.inf])
        upper, lower = special.ndtr(cuts[y + 3] - margins), special.ndtr(cuts[y + 2] - margins)
        return -np.log(np.maximum(upper - lower, 1e-300)).sum()

    best = optimize.minimize(loss, [0, 0, 0, 0, 0.2, 0.8], options={"gtol": 1e-4})
    model = PairedComparisonModel("probit", prior=None).fit(np.column_stack([X, home]), y)
    found = [*model.strengths_[:3], 50 * model.coef_[0], *model.thresholds_[2:]]
    assert_allclose(found, best.x, atol=1e-4)
    assert model.log_likelihood_ == pytest.approx(-best.fun)
    chances = model.predict_proba(np.column_stack([X, home]))
    assert np.log(chances[np.arange(len(y)), y + 2]).sum() == pytest.approx(-best.fun)


def test_fixed_prior_is_ridge_regression():
    X, y, _ = simulate(0, cuts=[0])
    ridge = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    model = PairedComparisonModel(prior=0.5).fit(X, y > 0)
    ridge.fit(design(X), y > 0, sample_weight=0.25)  # as C=0.25, whose name varies by version
    assert_allclose(model.strengths_, ridge.coef_[0], atol=1e-7)
    assert (model.predict(X) == ridge.predict(design(X))).all()


@given(st.integers(0, 999), st.sampled_from([None, "auto"]), st.sampled_from(["logit", "probit"]))
def test_order_sides_spelling_and_weights_change_nothing(seed, prior, link):
    X, y, _ = simulate(seed)
    rng = np.random.default_rng(seed)
    counts, names = rng.integers(3, size=len(y)), rng.permutation(list("abcdefgh"))
    model = PairedComparisonModel(link, prior=prior).fit(X, y, counts)
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    turn = rng.choice([-1, 1], len(rows))
    other = np.where(turn[:, None] > 0, X[rows], X[rows, ::-1])
    again = PairedComparisonModel(link, prior=prior).fit(names[other], y[rows] * turn)
    assert_allclose(again.leaderboard().loc[names], model.leaderboard().sort_index(), atol=1e-7)
    assert (model.predict_proba(X) == model.predict_proba(X[:, ::-1])[:, ::-1]).all()


@pytest.mark.parametrize("n_items", [30, 400])
@pytest.mark.parametrize("kind", ["U", "same objects", "new objects", "string", "category"])
def test_long_columns_of_every_type(kind, n_items):
    X, y, _ = simulate(0, n_items, 60_000, cuts=[0.3])
    names = np.array([f"é{k:03}" for k in range(n_items)])
    table = {"U": names[X], "same objects": names.astype(object)[X]}.get(kind)
    if table is None:
        table = pd.DataFrame(names[X]).astype(object if kind == "new objects" else kind)
    expected = PairedComparisonModel().fit(X, y.astype(float))
    model = PairedComparisonModel().fit(table, y)
    assert model.items_.tolist() == names.tolist()
    assert_allclose(model.strengths_, expected.strengths_, atol=1e-9)


def test_default_beats_the_paper_and_its_intervals_cover():
    covered, errors = [], []
    for seed in range(250):
        X, y, truth = simulate(seed, 8, 30, cuts=[0, 1.35], width=3**-0.5)
        board = PairedComparisonModel().fit(X, y).leaderboard()
        if len(board) == 8 and board.group.max() == 1:
            truth = (truth - truth.mean())[board.index]
            covered.append((board.low < truth) & (truth < board.high))
            errors.append(((board.strength - truth) ** 2).sum())
    assert np.mean(errors) < 4.30 / 2
    assert 0.93 < np.mean(covered) < 0.97


def test_learned_width_with_few_comparisons_an_item():
    X, y, _ = simulate(0, 4000, 12_000, cuts=[0])
    assert PairedComparisonModel().fit(X, y).prior_width_ == pytest.approx(1, abs=0.07)


def test_unbeaten_items_and_unlinked_groups():
    X = [["x", "y"], ["y", "x"], ["y", "w"], ["w", "y"], ["guest", "x"], ["p", "q"]]
    board = PairedComparisonModel().fit(X, [1] * 6, [90, 30, 50, 50, 1, 1]).leaderboard()
    assert board.group.tolist() == [1, 1, 1, 1, 2, 2]
    assert board["rank"].tolist() == [1, 2, 3, 4, 1, 2]
    assert_allclose(board.groupby("group").strength.sum(), 0, atol=1e-12)
    assert board.se["guest"] > 2 * board.se["y"]


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("count", [1, 100, 1e6])
@pytest.mark.parametrize(
    ("y", "classes"), [([2, 2, 2], [-2, 2]), ([1, 1, 3], [-3, -1, 1, 3]), ([1, 0, 1], [-1, 0, 1])]
)
def test_data_without_upsets(link, count, y, classes):
    model = PairedComparisonModel(link, scale="signed")
    board = model.fit([["x", "y"], ["y", "z"], ["x", "z"]], y, count).leaderboard()
    assert (board.index[0], model.classes_.tolist()) == ("x", classes)
    assert 0.05 < board.strength["x"] < 50
    assert board.se.between(0.2, 50).all()


def test_only_ties():
    model = PairedComparisonModel(scale="signed").fit([["x", "y"], ["y", "z"]], [0, 0])
    assert model.leaderboard()["rank"].tolist() == [1, 1, 1]
    assert model.predict([["x", "z"]]).tolist() == [0]


def test_weights_that_add_up_to_one_are_shares():
    X, y, _ = simulate(0)
    plain = PairedComparisonModel().fit(X, y).leaderboard()
    assert_allclose(PairedComparisonModel().fit(X, y, np.full(300, 1 / 300)).leaderboard(), plain)
    halved = PairedComparisonModel().fit(X, y, np.full(300, 0.5)).leaderboard()
    assert halved.se.mean() > 1.3 * plain.se.mean()


def test_graded_outcomes_survive_recoding():
    X, y, _ = simulate(0)
    model = PairedComparisonModel(scale=[-2, -1, 0, 1, 2])
    found = cross_val_predict(model, X, y, cv=KFold(2), method="predict_proba")[150:]
    assert_allclose(found, PairedComparisonModel().fit(X[:150], y[:150]).predict_proba(X[150:]))


@pytest.mark.parametrize("n_items", [70, 400])
def test_near_equals_are_not_flattened(n_items):
    rng = np.random.default_rng(0)
    truth = np.linspace(-2, 2, n_items)
    X = np.array([(k, k + step) for step in range(1, 13) for k in range(n_items - step)] * 8)
    y = truth[X[:, 0]] - truth[X[:, 1]] + rng.logistic(size=len(X)) > 0
    board = PairedComparisonModel().fit(X, y).leaderboard().sort_index()
    assert np.sqrt(np.mean((board.strength - truth) ** 2)) < 0.4
    assert ((board.low < truth) & (truth < board.high)).mean() > 0.85
    names = rng.permutation(n_items)
    renamed = PairedComparisonModel().fit(names[X], y)
    assert_allclose(renamed.strengths_[names], board.strength, atol=1e-6)
    renamed.fit(names[X], y, judge=rng.integers(500, size=len(y)))
    assert_allclose(renamed.leaderboard().se[names], board.se, rtol=0.15)
    assert renamed.coef_table().empty


def test_merging_options():
    X, y, _ = simulate(0)
    merged = PairedComparisonModel(n_options=3).fit(X, y)
    assert_allclose(merged.strengths_, PairedComparisonModel().fit(X, np.sign(y)).strengths_)
    assert merged.classes_.tolist() == [-1, 0, 1]
    with pytest.raises(ValueError, match="no place for the ties"):
        PairedComparisonModel(n_options=2).fit(X, y)


def test_clustered_errors_against_the_sandwich():
    X, y, _ = simulate(0, 5, 900, cuts=[0])
    judge = np.arange(900) // 30
    model = PairedComparisonModel(prior=None).fit(X, y, judge=judge)
    chance, matrix = model.predict_proba(X)[:, 1], design(X)
    bread = np.linalg.pinv(matrix.T * (chance * (1 - chance)) @ matrix, rcond=1e-10)
    scores = (matrix * ((y > 0) - chance)[:, None]).reshape(30, 30, 5).sum(axis=1)
    expected = np.diag(bread @ scores.T @ scores @ bread) * 30 / 29
    assert_allclose(model.leaderboard().se.sort_index(), np.sqrt(expected), rtol=1e-6)


def test_item_with_one_judge_keeps_an_honest_error():
    X, y, _ = simulate(0, 5, 900, cuts=[0])
    X, y = np.vstack([X, [[9, 0], [9, 0]]]), np.append(y, [1, -1])
    board = PairedComparisonModel(prior=None).fit(X, y, judge=np.arange(902) // 30).leaderboard()
    assert board.se[9] > 1


def test_grid_search_meets_unseen_items():
    X, y, _ = simulate(0)
    grid = {"prior": [None, 1e-9, "auto"], "link": ["logit", "probit"]}
    search = GridSearchCV(
        PairedComparisonModel(), grid, scoring="neg_log_loss", cv=KFold(3), error_score="raise"
    )
    X[200:202] = 99, 1  # all in the last fold
    y[200:202] = 1, -1
    assert search.fit(X, y).best_params_["prior"] != 1e-9
    model = search.best_estimator_
    assert model.decision_function([[0.0, "new"]]) == model.strengths_[0]
    assert model.score(X, y) == pytest.approx(np.mean(np.sign(model.predict(X)) == np.sign(y)))


def test_side_effects_are_matched_by_name():
    X, y, _ = simulate(0)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(home=y > 0, length=np.arange(len(y)))
    model = PairedComparisonModel().fit(table, y)
    assert_allclose(model.predict_proba(table.iloc[:, ::-1]), model.predict_proba(table))
    with pytest.raises(ValueError, match="no column 'home'"):
        model.predict(table.drop(columns="home"))


def test_saved_model_gives_the_same_leaderboard(tmp_path):
    X, y, _ = simulate(0)
    table = pd.DataFrame(X, columns=["a", "b"]).astype(str)
    model = PairedComparisonModel().fit(table, y, judge=np.arange(len(y)) % 20)
    save(model, tmp_path / "model.skops")
    for copy in (load(tmp_path / "model.skops"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.leaderboard(), model.leaderboard())


@pytest.mark.parametrize(
    ("second", "y", "weights", "message"),
    [
        (["z", "z"], [1, -1], None, "'z' is compared with itself at position 1"),
        ([7, "7"], [1, -1], None, "'7' is compared with itself"),
        ([None, "z"], [1, -1], None, "first item's id is missing at position 1"),
        (["z", np.nan], [1, -1], None, "second item's id is missing at position 1"),
        (["z", " "], [1, -1], None, "id is missing at position 1"),
        (["x", "z"], [1, -1], [1, -2], "position 1 is negative"),
        (["x", "z"], [1, 2], None, "does not say which side won"),
        (["x", "z"], [1, -1, 1], None, "2 rows, but y has 3"),
    ],
)
def test_bad_input(second, y, weights, message):
    with pytest.raises(ValueError, match=message):
        PairedComparisonModel().fit([["x", "y"], second], y, weights)


@pytest.mark.parametrize("setting", [{"link": "cauchy"}, {"prior": 0}, {"n_options": "three"}])
def test_bad_setting(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        PairedComparisonModel(**setting).fit([["x", "y"]], [1])
