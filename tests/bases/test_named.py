import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import SplineTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from prefelicit import FourierBasis, HaarBasis, PolynomialBasis, SplineBasis

BASES = [PolynomialBasis, FourierBasis, HaarBasis, SplineBasis]
CORNERS = np.array([[0.0, 0.0], [1.0, 1.0]])


@parametrize_with_checks([basis(7) for basis in BASES])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize(("dimension", "side"), [(15, 4), (35, 6), (63, 8)])
def test_two_features_give_the_orthonormal_tensor_basis(basis, dimension, side):
    fitted = basis(dimension).fit(CORNERS)
    assert {*map(tuple, fitted.orders_), (0, 0)} == {*itertools.product(range(side), repeat=2)}
    axis = (np.arange(160) + 0.5) / 160
    lifted = fitted.transform(np.array([*itertools.product(axis, axis)]))
    assert lifted.T @ lifted / len(lifted) == pytest.approx(np.eye(dimension), abs=0.03)


def test_values_equal_their_formulas():
    x = np.linspace(0, 1, 9)[:, None]
    assert FourierBasis(2).fit_transform(x) == pytest.approx(
        2**0.5 * np.c_[-np.cos(np.pi * x), np.cos(2 * np.pi * x)]
    )
    assert PolynomialBasis(2).fit_transform(x)[:, 1:] == pytest.approx(
        5**0.5 * (6 * x**2 - 6 * x + 1)
    )
    assert HaarBasis(1).fit_transform(x).ravel().tolist() == [-1] * 4 + [1] * 5


def test_splines_span_those_of_scikit_learn():
    x = np.linspace(0, 1, 50)[:, None]
    ours, theirs = (
        np.c_[np.ones(50), SplineBasis(6).fit_transform(x)],
        SplineTransformer(5).fit_transform(x),
    )
    assert ours @ np.linalg.lstsq(ours, theirs)[0] == pytest.approx(theirs, abs=1e-9)


def test_many_features_come_lowest_order_first():
    orders = PolynomialBasis(1_400).fit(np.eye(50)).orders_
    assert (orders[:50] == np.eye(50)).all()
    assert (orders[:1_325].sum(axis=1) <= 2).all()
    assert len(np.unique(orders, axis=0)) == 1_400


@pytest.mark.parametrize("basis", BASES)
def test_beyond_the_range_only_the_trend_goes_on(basis):
    lifted = basis(15).fit(CORNERS).transform([[1, 0.3], [2, 0.3], [3, 0.3]])
    assert np.diff(lifted[:, 0]) == pytest.approx([12**0.5] * 2)
    assert not np.diff(lifted[:, 1:], axis=0).any()


def test_output_has_feature_names():
    table = pd.DataFrame(CORNERS, columns=["time", "cost"])
    lifted = FourierBasis(3).set_output(transform="pandas").fit_transform(table)
    assert list(lifted) == ["cos1(time)", "cos1(cost)", "cos1(time) cos1(cost)"]


@pytest.mark.parametrize("dimension", [0, 2.5, 10**9])
def test_a_bad_dimension_is_refused(dimension):
    with pytest.raises(ValueError, match="dimension must be"):
        FourierBasis(dimension).fit(CORNERS)
