import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from prefelicit import PairDifference, PreferenceClassifier
from prefelicit.tables.twin_order import refuse_misplaced_twins
from tests.preference.routes import route_pairs

PAIRS, Y = route_pairs(30, 20)
X = PAIRS.select_dtypes("number")
INTERLEAVED = X[sorted(X)]
MODEL = PreferenceClassifier("linear")


@pytest.mark.parametrize(
    "wrapped",
    [
        make_pipeline(StandardScaler(), MODEL),
        make_pipeline(SimpleImputer(), MODEL),
        BaggingClassifier(MODEL, 5, random_state=0),
    ],
    ids=["scaler", "imputer", "bagging"],
)
def test_a_table_that_loses_its_names_gives_its_answer_or_is_refused(wrapped):
    expected = PreferenceClassifier("linear").fit(X, Y).predict(X)
    assert np.mean(wrapped.fit(X, Y).predict(X) == expected) > 0.95
    rain, wind = np.random.default_rng(0).random((2, len(X)))
    for table in (INTERLEAVED, X.assign(rain=rain), X.assign(rain=rain, wind=wind)):
        with pytest.raises(ValueError, match="set_output"):
            wrapped.fit(table, Y)


@pytest.mark.parametrize("y", [Y, Y > 0, np.where(Y > 0, "left", "right")])
def test_a_difference_of_the_wrong_columns_is_refused(y):
    pipeline = make_pipeline(SimpleImputer(), PairDifference())
    assert pipeline.fit_transform(X, y) == pytest.approx(PairDifference().fit_transform(X))
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(INTERLEAVED, y)


def test_a_scaler_that_erases_the_winners_lead_is_refused():
    a, b = np.hsplit(X.to_numpy(float), 2)
    winners_first = np.where(np.asarray(Y > 0)[:, None], np.c_[a, b], np.c_[b, a])
    assert PreferenceClassifier("linear").fit(winners_first, [1] * len(X)).score(X.values, Y) > 0.7
    with pytest.raises(ValueError, match="Leave the scaler out"):
        make_pipeline(StandardScaler(), MODEL).fit(winners_first, [1] * len(X))


def test_a_list_is_no_name_of_a_column():
    with pytest.raises(ValueError, match="one column, not a list"):
        PreferenceClassifier(user=list(PAIRS["user"])).fit(PAIRS, Y)


def test_the_advice_works_and_is_given_for_a_lost_user():
    pipeline = make_pipeline(StandardScaler(), PreferenceClassifier("linear", user="user"))
    table = INTERLEAVED.assign(user=np.arange(len(X)) // 20)
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(table, Y)
    assert pipeline.set_output(transform="pandas").fit(table, Y).score(table, Y) > 0.7


@pytest.mark.parametrize("seed", range(10))
def test_sides_that_differ_are_not_misplaced(seed):
    random = np.random.default_rng(seed)
    values = random.gamma(random.uniform(1, 6, 6), random.uniform(0.5, 2, 6), (2_000, 6))
    signs = np.sign((values[:, :3] - values[:, 3:]) @ random.normal(size=3))
    refuse_misplaced_twins(values, signs)
    refuse_misplaced_twins(StandardScaler().fit_transform(values), signs)
