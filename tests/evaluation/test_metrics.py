import numpy as np
import pytest
from scipy import stats
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV

from prefelicit import kendall_distance, kendall_scorer


def test_all_pairs_of_two_orders_give_kendalls_tau():
    first, second = np.random.default_rng(0).random((2, 30))
    i, j = np.triu_indices(30, 1)
    distance = kendall_distance(first[i] - first[j], second[i] - second[j])
    assert distance == pytest.approx((1 - stats.kendalltau(first, second).statistic) / 2)


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ([2, -1, 0, 1], [1, -2, 0, 0], 0.25),
        ([1, 0, 0, 1], [1, 0, 1, 1], 0.25),
        ([True, False, False, True], [0.5, -2.0, 1.0, 3.0], 0.25),
        ([1, -1, -1, 1], [True, False, True, True], 0.25),
        ([1, 2, 2, 1], [1, -1, 1, 1], 0.25),
        ([1, 1, 1, 1], [1, -1, 1, 1], 0.25),
    ],
)
def test_signs_are_compared_on_every_scale(true, predicted, expected):
    assert kendall_distance(true, predicted) == expected


def test_a_weight_equals_repeated_rows():
    assert kendall_distance([1, -1], [1, 1], sample_weight=[3, 1]) == 0.25


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [([1, 2], [2, 1], "which side won"), ([1, -1], [1], "2 rows"), ([1, -1], [1, np.nan], "NaN")],
)
def test_unclear_input_is_refused(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        kendall_distance(true, predicted)


def test_the_scorer_keeps_ties_in_a_fold_without_losses():
    always_b = DummyClassifier(strategy="constant", constant=-1).fit([[0]] * 3, [-1, 0, 1])
    assert kendall_scorer(always_b, [[0]] * 2, [0, 1]) == -1


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "scoring", [kendall_scorer, {"score": kendall_scorer, "a": kendall_scorer}]
)
def test_a_search_gives_the_scorer_its_weights(scoring, routing):
    always_b, rows = DummyClassifier(strategy="constant", constant=-1), [0, 1]
    with config_context(enable_metadata_routing=routing):
        if routing:
            always_b.set_fit_request(sample_weight=True)
        search = GridSearchCV(always_b, {}, scoring=scoring, cv=[(rows, rows)], refit=False)
        search.fit([[0], [0]], [1, -1], sample_weight=np.array([1, 3]))
    assert search.cv_results_["mean_test_score"].tolist() == [-0.25]
