"""scikit-learn's estimator checks, whose data have any number of columns and any labels."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from prefelicit import PairDifference, PreferenceClassifier
from prefelicit.tables import frames as columns

ODD_COLUMNS = [
    "check_dict_unchanged",
    "check_dont_overwrite_parameters",
    "check_estimators_dtypes",
    "check_estimators_pickle",
    "check_f_contiguous_array_estimator",
    "check_fit2d_predict1d",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_pipeline_consistency",
    "check_classifiers_one_label",
    "check_sample_weights_list",
    "check_supervised_y_2d",
    "check_transformer_data_not_an_array",
    "check_transformer_general",
    "check_transformer_preserve_dtypes",
]
LABELS_WITHOUT_DIRECTION = [
    "check_classifiers_classes",
    "check_classifier_not_supporting_multiclass",
]
LABELS_ONE_AND_TWO = [
    "check_classifier_data_not_an_array",
    "check_sample_weights_not_an_array",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
]


class PaddedDifference(PairDifference):
    """Run with `padding`, which adds a column to an odd number."""


class PaddedClassifier(PreferenceClassifier):
    """Run with `padding`. It also reads the labels 1 and 2 as 0 and 1."""

    def fit(self, X, y, sample_weight=None):
        if y is None or set(np.asarray(y).ravel().tolist()) != {1, 2}:
            return super().fit(X, y, sample_weight)
        super().fit(X, np.asarray(y) - 1, sample_weight)
        self.classes_ = self.classes_ + 1
        return self


@pytest.fixture
def padding(monkeypatch, check):
    # One check drops columns on purpose, and must see what is left.
    unpadded = [1] * ("n_features_in_after_fitting" in str(check))
    as_matrix = columns._as_matrix

    def padded(X):
        values = as_matrix(X)
        return np.pad(
            values, [(0, 0), (0, values.shape[1] % 2 * (values.shape[1] not in unpadded))]
        )

    monkeypatch.setattr(columns, "_as_matrix", padded)


def refused(estimator):
    reasons = dict.fromkeys(LABELS_WITHOUT_DIRECTION, "these labels do not say which side won")
    if getattr(estimator, "basis", None) == "fourier":
        reasons["check_classifiers_one_label"] = "a y of only 1 is winner-first data, not one class"
    if not isinstance(estimator, PaddedClassifier | PaddedDifference):
        reasons |= dict.fromkeys(LABELS_ONE_AND_TWO, "1 and 2 do not say which side won")
        reasons |= dict.fromkeys(ODD_COLUMNS, "an array needs an even number of columns")
    return reasons


@parametrize_with_checks([PreferenceClassifier(), PairDifference()], expected_failed_checks=refused)
def test_as_they_are(estimator, check):
    check(estimator)


@parametrize_with_checks(
    [PaddedClassifier(), PaddedClassifier("fourier", 3, C=1.0), PaddedDifference()],
    expected_failed_checks=refused,
)
def test_with_a_column_of_padding(estimator, check, padding):
    check(estimator)
