import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures

from prefelicit import (
    FourierBasis,
    PairDifference,
    PreferenceClassifier,
    make_comparisons,
    make_utility,
)

TABLE = pd.DataFrame(
    {
        "time_a": np.uint8([10, 20]),
        "time_b": np.uint8([50, 30]),
        "mode_a": ["bus", "car"],
        "mode_b": ["rail", "bus"],
        "rain": [0, 2],
    }
)


def test_the_transformer_is_fitted_once_on_both_sides():
    columns = make_column_transformer(
        (MinMaxScaler(), ["time"]), (OneHotEncoder(), ["mode"]), verbose_feature_names_out=False
    )
    result = PairDifference(columns).set_output(transform="pandas").fit_transform(TABLE)
    assert list(result) == ["time", "mode_bus", "mode_car", "mode_rail"]
    assert result.to_numpy() == pytest.approx(np.array([[-1, 1, 0, -1], [-0.25, -1, 1, 0]]))


def test_named_context_reaches_the_transformer():
    step = PairDifference(
        PolynomialFeatures(interaction_only=True, include_bias=False), context=["rain"]
    )
    assert step.fit_transform(TABLE[["time_a", "time_b", "rain"]]).tolist() == [
        [-40, 0, 0],
        [-10, 0, -20],
    ]


@pytest.mark.parametrize("n_pairs", [500, 25_000])
def test_the_spelled_out_pipeline_equals_the_classifier(n_pairs):
    X, y, _ = make_comparisons(make_utility(random_state=0), n_pairs, 0.5, random_state=0)
    pipeline = make_pipeline(
        PairDifference(make_pipeline(MinMaxScaler(), FourierBasis(15))),
        LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10),
    ).fit(X, y)
    model = PreferenceClassifier("fourier", 15, C=1).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(pipeline.predict_proba(X), abs=1e-4)
