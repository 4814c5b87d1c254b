import json
import pickle
import subprocess
import sys
from fractions import Fraction
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, SplineTransformer
from sklearn.tree import DecisionTreeClassifier

from prefelicit import (
    Elicitor,
    ExpertPanelModel,
    FourierBasis,
    HaarBasis,
    PairDifference,
    PairedComparisonModel,
    PolynomialBasis,
    PreferenceClassifier,
    SplineBasis,
    kendall_scorer,
)
from prefelicit.files import load, save

X = np.random.default_rng(0).random((60, 4))
Y = X[:, 0] > X[:, 2]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


def assert_no_attribute_is_forgotten(path):
    """An attribute that a family's reader does not set would be stored under its private name."""
    with ZipFile(path) as members:
        assert json.loads(members.read("model.json"))["extras"]["keys"] == []


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(3),
        GradientBoostingClassifier(n_estimators=2),
        HistGradientBoostingClassifier(max_iter=2),
        KNeighborsClassifier(),
        CalibratedClassifierCV(LogisticRegression(), cv=2),
        make_pipeline(SimpleImputer(), MinMaxScaler(), SplineTransformer(), LogisticRegression()),
        make_pipeline(make_column_transformer((MinMaxScaler(), [0])), LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"tol": [1e-4, 1e-3]}, cv=2, scoring="neg_log_loss"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learn_models_load_by_default(model, path):
    save(model.fit(X, Y), path)
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("basis", [FourierBasis, HaarBasis, PolynomialBasis, SplineBasis])
def test_the_papers_steps_in_a_search(basis, path):
    pairs = pd.DataFrame(X, columns=["time_a", "cost_a", "time_b", "cost_b"])
    steps = make_pipeline(
        PairDifference(make_pipeline(MinMaxScaler(), basis(6))), LogisticRegression()
    )
    grid = {"logisticregression__tol": [1e-4, 1e-3]}
    search = GridSearchCV(steps, grid, cv=2, scoring=kendall_scorer).fit(pairs, Y)
    save(search, path)
    assert_array_equal(load(path).predict_proba(pairs), search.predict_proba(pairs))


@pytest.mark.parametrize("settings", [{}, {"link": "probit", "prior": None}])
def test_ratings(settings, path):
    rng = np.random.default_rng(0)
    left = rng.integers(70, size=2000)
    games = pd.DataFrame({"a": left, "b": (left + rng.integers(1, 70, 2000)) % 70}).astype(str)
    model = PairedComparisonModel(**settings).fit(games, rng.integers(-2, 3, 2000))
    save(model, path)
    assert_no_attribute_is_forgotten(path)
    assert_frame_equal(load(path).leaderboard(), model.leaderboard())
    assert_array_equal(load(path).predict_proba(games), model.predict_proba(games))


@pytest.mark.parametrize("method", ["posterior", "map"])
def test_panels(method, path):
    rng = np.random.default_rng(0)
    cells = [(f"e{e}", f"p{p}", f"a{p % 4}") for e in range(3) for p in range(12)]
    panel = pd.DataFrame(cells, columns=["expert", "project", "author"])
    scores = np.where(panel["expert"] == "e0", 3, rng.integers(1, 6, len(panel)))
    model = ExpertPanelModel(method=method).fit(panel, scores)
    save(model, path)
    loaded = load(path)
    assert_no_attribute_is_forgotten(path)
    for table in ("projects", "authors", "experts"):
        assert_frame_equal(getattr(loaded, table)(), getattr(model, table)())
    assert_array_equal(loaded.predict(panel), model.predict(panel))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"monotonic": {"time": 1}},
        {"basis": "fourier", "dimension": 6, "C": 1.0},
        {"basis": SplineTransformer(), "C": 1.0},
        {"basis": "linear", "classifier": "forest"},
    ],
    ids=str,
)
def test_preferences(settings, path):
    pairs = pd.DataFrame(X, columns=["time_a", "cost_a", "time_b", "cost_b"])
    pairs = pairs.assign(user=["ann", "bob", "007"] * 20, purpose=["work", "shop"] * 30)
    model = PreferenceClassifier(user="user", **settings).fit(pairs, Y ^ (X[:, 1] > 0.8))
    save(model, path)
    assert_no_attribute_is_forgotten(path)
    options = pairs.rename(columns={"time_a": "time", "cost_a": "cost"})
    loaded = load(path)
    assert_array_equal(loaded.predict_proba(pairs), model.predict_proba(pairs))
    assert_array_equal(loaded.utility(options), model.utility(options))


def test_a_new_elicitor_keeps_its_posterior(path, monkeypatch):
    elicitor = Elicitor(X[:10])
    elicitor.tell(0, 1, 1)
    save(elicitor, path)
    assert_no_attribute_is_forgotten(path)
    monkeypatch.setattr("prefelicit.elicitation.elicitor.infer", None)
    assert_array_equal(load(path).utility(), elicitor.utility())


def test_a_panel_fitted_again_keeps_nothing_of_the_other_method(path):
    cells = [[expert, project] for expert in "xyz" for project in "AB"]
    model = ExpertPanelModel("map").fit(cells, [1, 4, 2, 5, 1, 5])
    save(model.set_params(method="posterior").fit(cells, [1, 4, 2, 5, 1, 5]), path)
    assert not hasattr(load(path), "log_probability_")


def test_many_ids_come_back_as_typed_and_load_without_skops(path):
    ids = [f"{number:06}é" for number in range(2_000)]
    ratings = PairedComparisonModel(prior=1.0).fit(np.c_[ids, np.roll(ids, 1)], [1, -1] * 1_000)
    save([ratings, PreferenceClassifier(SplineTransformer(), classifier="forest").fit(X, Y)], path)
    assert load(path)[0].items_.tolist() == ids
    assert len(ZipFile(path).namelist()) < 50
    code = "import sys, prefelicit; prefelicit.load(sys.argv[1]); sys.exit('skops' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == 0


def test_plain_values_come_back_the_same(path):
    values = {"type": (1, -np.inf, b"\0", None), ("$member", 2): [{"$float": "1"}, "é\0", True]}
    save(values, path)
    assert load(path) == values
    json.loads(ZipFile(path).read("model.json"), parse_constant=pytest.fail)


def test_a_constant_feature_in_splines(path):
    flat = np.c_[X[:, 0], np.ones(len(X))]
    model = SplineTransformer(extrapolation="continue").set_output(transform="pandas").fit(flat)
    save(model, path)
    assert_frame_equal(load(path).transform(flat), model.transform(flat))


def test_every_stranger_is_named_at_once_however_deep(path):
    inner = PreferenceClassifier(FunctionTransformer(np.cumsum), C=Fraction(1, 2))
    save(make_pipeline(inner), path)
    with pytest.raises(ValueError, match=r"not trusted: fractions\.Fraction, numpy\.cumsum\."):
        load(path)
    assert Fraction(1, 2) == load(path, trusted=[Fraction, np.cumsum])[0].C


def test_an_estimator_that_this_scikit_learn_cannot_rebuild(path, monkeypatch):
    def refuse(self, state):
        raise ValueError("another layout")

    with monkeypatch.context() as patch:
        patch.setattr(LogisticRegression, "__getstate__", lambda _: {"_sklearn_version": "0.1"})
        patch.setattr(LogisticRegression, "__setstate__", lambda self, state: vars(self).update())
        save(LogisticRegression(), path)
    monkeypatch.setattr(LogisticRegression, "__setstate__", refuse)
    with pytest.raises(ValueError, match=r"of scikit-learn 0\.1, .* Install that version"):
        load(path)


def test_a_strange_class_needs_the_users_say(path):
    save([Fraction(1, 3)], path)
    with pytest.raises(ValueError, match=r"not trusted: fractions\.Fraction.*trusted=\["):
        load(path)
    assert load(path, trusted=[Fraction]) == [Fraction(1, 3)]
    assert load(path, trusted=["fractions.Fraction"]) == [Fraction(1, 3)]


@pytest.mark.parametrize("model", [FunctionTransformer(lambda x: x), [pd.Series([1.0], ["a"])]])
def test_a_model_that_could_not_be_loaded_is_not_saved(model, path):
    path.write_bytes(b"earlier")
    with pytest.raises(ValueError, match="cannot be saved"):
        save(model, path)
    assert path.read_bytes() == b"earlier"


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file(path, share):
    save(LogisticRegression().fit(X, Y), path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"model\.skops is cut short or damaged"):
        load(path)


def test_a_changed_byte_is_noticed(path):
    save(X, path)
    path.write_bytes(path.read_bytes().replace(X[0].tobytes(), X[1].tobytes()))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_newer_format(path):
    with ZipFile(path, "w") as members:
        members.writestr("prefelicit.json", json.dumps({"format": 99}))
    with pytest.raises(ValueError, match=r"newer format 99.*Upgrade"):
        load(path)


def test_a_pickle_is_refused(path):
    path.write_bytes(pickle.dumps(LogisticRegression()))
    with pytest.raises(ValueError, match="not a prefelicit model"):
        load(path)


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 999), ("children_right", 0), ("feature", 4)]
)
def test_a_tree_that_points_outside_itself_is_refused(path, field, value, monkeypatch):
    model = DecisionTreeClassifier().fit(X, Y)
    getattr(model.tree_, field)[0] = value
    with monkeypatch.context() as patch:
        patch.setattr("prefelicit.files.models.foreign.check_trees", lambda _: None)
        save(make_pipeline(model), path)
    with pytest.raises(ValueError, match="nodes point outside"):
        load(path)
