import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import LinearSVC

from prefelicit import NewUserSplit, PreferenceClassifier, kendall_scorer, pairs_from_choices
from tests.preference.routes import pairs_of, route_pairs, side, swapped

BASES = ["auto", "linear", "polynomial", "fourier", "haar", "spline", PolynomialFeatures(2)]
X, Y = route_pairs()


def test_the_linear_logit_gives_the_published_fit(reference_data):
    log = pd.read_csv(reference_data / "choices/swiss_route.csv")
    pairs = pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")
    model = PreferenceClassifier("linear", C=np.inf, user="user").fit(*pairs)
    expected = {"time": -0.05977, "cost": -0.1318, "headway": -0.03745, "changes": -1.1521}
    assert model.coef_.to_dict() == pytest.approx(expected, rel=3e-4)
    assert model.log_likelihood_ == pytest.approx(-1665.688, abs=1e-3)


@pytest.mark.parametrize("classifier", ["logistic", "forest"])
@pytest.mark.parametrize("basis", BASES, ids=str)
def test_it_works_in_scikit_learn_without_groups(basis, classifier):
    pipeline = make_pipeline(clone(PreferenceClassifier(basis, classifier=classifier, user="user")))
    assert cross_val_score(pipeline, X, Y, cv=NewUserSplit(2), error_score="raise").mean() > 0.55


def test_a_grid_search_finds_the_basis_that_the_truth_needs():
    pairs = pairs_of(lambda x: np.cos(2 * np.pi * x[0]) + x[1], 300, 2)
    grid = {"basis": ["linear", "fourier"], "C": [1, "auto"]}
    search = GridSearchCV(PreferenceClassifier(), grid, scoring=kendall_scorer, cv=2).fit(*pairs)
    assert search.best_params_["basis"] == "fourier"


@pytest.mark.parametrize("classifier", ["logistic", "forest"])
@pytest.mark.parametrize("basis", BASES, ids=str)
@pytest.mark.filterwarnings("ignore:The model had to guess")
def test_a_route_far_slower_than_any_seen_is_worse_still(basis, classifier):
    pairs = pairs_of(lambda x: -np.sqrt(x[0]) - x[1], 300, 2)
    model = PreferenceClassifier(basis, classifier=classifier).fit(*pairs)
    assert (np.diff(model.utility([[slow, 0.5] for slow in (0.1, 1, 2, 3, 50)])) < 0).all()
    assert model.decision_function([[50, 0.5, 1, 0.5]]) < 0


@pytest.mark.parametrize(
    "classifier", ["forest", LogisticRegression(), KNeighborsClassifier(), LinearSVC()], ids=str
)
def test_any_classifier_mirrors_and_ranks_consistently(classifier):
    model = PreferenceClassifier(classifier=classifier).fit(X, Y)
    assert (model.decision_function(X) == -model.decision_function(swapped(X))).all()
    assert model.score(X, Y) > 0.65
    options = side(X)
    assert model.utility(options.iloc[:5]) == pytest.approx(model.utility(options)[:5])


@pytest.mark.parametrize("classifier", ["logistic", "forest"])
def test_ties_and_grades_are_learned(classifier):
    rng = np.random.default_rng(0)
    pairs = rng.random((2_000, 2))
    grades = (
        np.digitize(10 * (pairs[:, 0] - pairs[:, 1]) + rng.logistic(size=2_000), [-4, -1, 1, 4]) - 2
    )
    model = PreferenceClassifier("linear", classifier=classifier).fit(pairs, grades)
    assert model.classes_.tolist() == [-2, -1, 0, 1, 2]
    assert model.predict([[0, 1], [0.4, 0.65], [0.5, 0.5], [1, 0]]).tolist() == [-2, -1, 0, 2]
    assert (model.predict_proba(pairs) == model.predict_proba(pairs[:, ::-1])[:, ::-1]).all()
    if classifier == "logistic":
        assert model.coef_["x0"] == pytest.approx(10, rel=0.05)


def test_predictions_keep_the_labels_of_y():
    for y in (Y > 0, (Y > 0).astype(int), Y):
        model = PreferenceClassifier("linear").fit(X, y)
        assert set(model.predict(X)) == set(y)
        assert model.score(X, y) == pytest.approx(np.mean(model.predict(X) == y))


def test_decisions_are_differences_of_utility():
    model = PreferenceClassifier(user="user").fit(X, Y)
    assert model.decision_function(X) == pytest.approx(
        model.utility(side(X)) - model.utility(side(X, "_b"))
    )


def test_rank_keeps_the_rows_and_ranks_within_each_query():
    model = PreferenceClassifier("linear").fit(*pairs_of(lambda x: -x[0], 50, 1))
    options = pd.DataFrame(
        {"x0": [0.5, 0.9, 0.1, 0.5, 0.7], "query": list("pqppq")}, index=list("vwxyz")
    )
    assert model.rank(options, query="query")["rank"].to_dict() == dict(
        zip("vwxyz", [2, 2, 1, 2, 1], strict=True)
    )
    with pytest.raises(ValueError, match="'query' is blank in position 1"):
        model.rank(options.assign(query=["p", None, "p", "q", "q"]), query="query")


@pytest.mark.parametrize("basis", BASES, ids=str)
def test_separable_data_fit(basis):
    pairs = pairs_of(lambda x: x[0] - x[1], 200, 2, noise=0)
    assert PreferenceClassifier(basis).fit(*pairs).score(*pairs) > 0.93


def test_separable_data_without_a_penalty_say_so():
    pairs = pairs_of(lambda x: x[0] - x[1], 200, 2, noise=0)
    with pytest.warns(ConvergenceWarning, match="separable"):
        assert PreferenceClassifier("linear", C=np.inf).fit(*pairs).score(*pairs) == 1


@pytest.mark.parametrize("basis", ["auto", "linear"])
def test_gaps_and_unseen_levels_fall_back(basis):
    rng = np.random.default_rng(0)
    modes, times = rng.choice(["bus", "rail", "tram"], (2, 600)), rng.uniform(10, 60, (2, 600))
    utility = (
        2.0 * (modes == "rail") - 2 * (modes == "bus") - 0.1 * times + rng.gumbel(size=(2, 600))
    )
    times[rng.random((2, 600)) < 0.1] = np.nan
    table = pd.DataFrame(
        {"mode_a": modes[0], "mode_b": modes[1], "time_a": times[0], "time_b": times[1]}
    )
    model = PreferenceClassifier(basis).fit(table, utility[0] > utility[1])
    bus, ferry, rail = model.utility(pd.DataFrame({"mode": ["bus", "ferry", "rail"], "time": 30}))
    fast, unknown, slow = model.utility(pd.DataFrame({"mode": "bus", "time": [10, None, 60]}))
    assert bus < ferry < rail
    assert slow < unknown < fast


def with_cell(column, value):
    table = X.reset_index(drop=True).astype({column: object if isinstance(value, str) else float})
    table.loc[3, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X.drop(columns="time_b"), "'time_a' has no twin"),
        (X.drop(columns="user"), "no column 'user'"),
        (with_cell("cost_b", "free"), "'cost_b' holds numbers, but row 3 has 'free'"),
        (with_cell("cost_b", np.inf), "'cost_b' contains infinity in row 3"),
        (X.iloc[:0], "empty"),
        (X.iloc[:5], "5 rows"),
        (X[["user"]], "No column has a twin"),
        (np.ones((len(X), 4)), "no column 'user'.*set_output"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(ValueError, match=message):
        PreferenceClassifier(user="user").fit(table, Y)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X.drop(columns="time_b"), "no column 'time_b'"),
        (with_cell("cost_b", "free"), "row 3"),
        (with_cell("cost_a", -np.inf), "row 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_tables_are_refused_at_prediction(table, message):
    with pytest.raises(ValueError, match=message):
        PreferenceClassifier("linear").fit(X, Y).predict(table)


@pytest.mark.parametrize(
    "setting",
    [{"basis": "cubic"}, {"classifier": "tree"}, {"C": 0}, {"monotonic": ["cost"]}],
    ids=str,
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        PreferenceClassifier(**setting).fit(X, Y)


def test_an_id_taken_for_a_category_is_refused():
    table = pd.DataFrame(np.arange(3_000).reshape(-1, 2), columns=["id_a", "id_b"]).map(
        "r{}".format
    )
    with pytest.raises(ValueError, match="'id' has 3,000 levels"):
        PreferenceClassifier().fit(table, np.ones(1_500))
