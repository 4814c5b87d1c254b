import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

from prefelicit import scaling

SCALES = [
    scaling.case_v,
    scaling.bradley_terry,
    scaling.edwards,
    scaling.guilford,
    scaling.krus_kennedy,
]
TRUTH = np.array([0.0, 0.9, 0.4, 1.5])
DIFFERENCES = TRUTH[:, None] - TRUTH


def labelled(cells, names="wxyz"):
    return pd.DataFrame(cells, index=list(names), columns=list(names))


def test_published_scales(reference_data):
    folder = reference_data / "matrices"
    statements = pd.read_csv(folder / "edwards_nine_statements.csv").T
    vegetables = pd.read_csv(folder / "vegetables_proportions.csv", index_col=0).T
    expected = [-7.297, -3.825, -3.472, -2.239, 0.906, 2.868, 3.573, 4.353, 5.133]
    assert_allclose(scaling.krus_kennedy(statements), expected, atol=5e-4)
    assert_allclose(scaling.krus_kennedy(statements / 78, n=78), expected, atol=5e-4)
    expected = [0, 1.169, 1.200, 1.464, 2.155, 2.530, 2.704, 2.754, 3.038]
    assert_allclose(scaling.edwards((statements / 78).round(3)), expected, atol=1e-3)
    expected = [0, 0.522, 0.654, 0.980, 1.117, 1.144, 1.400, 1.444, 1.629]
    assert_allclose(scaling.case_v(vegetables), expected, atol=5e-4)
    test = scaling.mosteller_test(vegetables, n=148)
    assert (round(test.statistic, 2), test.df) == (54.39, 28)


def test_exact_proportions_give_back_the_truth():
    normal = special.ndtr(DIFFERENCES)
    for scale in (scaling.case_v, scaling.edwards, scaling.guilford):
        assert_allclose(scale(normal), TRUTH, atol=1e-12)
    assert_allclose(scaling.bradley_terry(special.expit(DIFFERENCES)), TRUTH - TRUTH.mean())
    assert scaling.mosteller_test(normal, n=50).pvalue == pytest.approx(1)


def test_edwards_and_guilford_drop_different_cells():
    shares = special.ndtr(DIFFERENCES)
    shares[3, 0], shares[0, 3] = 0.979, 0.021
    assert_allclose(scaling.guilford(shares), TRUTH, atol=1e-12)
    assert_allclose(scaling.edwards(shares), scaling.case_v(shares))


@given(st.integers(0, 1000), st.sampled_from(SCALES))
@pytest.mark.filterwarnings("ignore:.*judged equally often")
def test_order_of_rows_and_columns_changes_nothing(seed, scale):
    rng = np.random.default_rng(seed)
    counts = labelled(rng.integers(1, 30, (4, 4)))
    shuffled = counts.iloc[rng.permutation(4), rng.permutation(4)]
    assert_allclose(scale(shuffled).sort_index(), scale(counts), atol=1e-12)


def test_unanimous_pair():
    counts = labelled([[0, 5], [0, 0]], ["peach", "rum"])
    with pytest.raises(ValueError, match=r"unanimous pair 'peach' and 'rum'.*krus_kennedy"):
        scaling.case_v(counts)
    with pytest.raises(ValueError, match="gap between 'rum' and 'peach'"):
        scaling.edwards(counts)
    assert_allclose(scaling.krus_kennedy(counts), [5**0.5 / 2, -(5**0.5) / 2])


@pytest.mark.parametrize("scale", [*SCALES, scaling.ahp, scaling.log_least_squares])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square.*2 rows and 3 columns"),
        ([[0, 1], [1]], "square"),
        ([1, 2], "square"),
        ([[0, -1], [1, 0]], "holds '-1'"),
        ([[0, "many"], [1, 0]], "holds 'many'"),
        (pd.DataFrame(1, ["x", "y"], ["x", "z"]), "row for 'y'"),
        (labelled(1, "xx"), "'x' twice"),
    ],
)
def test_bad_matrices(scale, matrix, message):
    with pytest.raises(ValueError, match=message):
        scale(matrix)


def test_gaps():
    shares = special.ndtr(DIFFERENCES)
    with pytest.raises(ValueError, match="judges with n="):
        scaling.krus_kennedy(shares)
    shares[0, 3] = np.nan
    with pytest.raises(ValueError, match="its mirror is not"):
        scaling.edwards(shares)
    shares[3, 0] = np.nan
    assert_allclose(scaling.edwards(shares), TRUTH, atol=1e-12)
    with pytest.raises(ValueError, match="'w' and 'z' were never compared"):
        scaling.case_v(labelled(shares))


def test_kendall_consistence():
    wins = [
        [0, 1, 1, 0, 1, 1],
        [0, 0, 0, 1, 1, 0],
        [0, 1, 0, 1, 1, 1],
        [1, 0, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 1],
        [0, 1, 0, 1, 0, 0],
    ]
    assert np.sum(wins, axis=1).tolist() == [4, 2, 4, 1, 2, 2]
    assert scaling.kendall_consistence(wins) == (5, 0.375)


def test_ahp_against_the_closed_form_for_three_items():
    a, b, c = 3, 7, 5
    typed = [[1, a, b], [0.33, 1, c], [0.14, 0.2, 1]]
    means = np.array([a * b, c / a, 1 / (b * c)]) ** (1 / 3)
    eigenvalue = 1 + (b / (a * c)) ** (1 / 3) + (a * c / b) ** (1 / 3)
    assert_allclose(scaling.ahp(typed), means / means.sum())
    assert_allclose(scaling.log_least_squares(typed), means / means.sum())
    assert scaling.consistency_ratio(typed) == pytest.approx((eigenvalue - 3) / 2 / 0.58)


def test_incomplete_ratios():
    ratios = np.exp(DIFFERENCES)
    ratios[0, 2] = ratios[2, 0] = ratios[1, 3] = np.nan
    assert_allclose(scaling.log_least_squares(ratios), special.softmax(TRUTH))
    with pytest.raises(ValueError, match="no ratio for 0 and 2"):
        scaling.ahp(ratios)
    with pytest.raises(ValueError, match="No chain of comparisons links 0 and 2"):
        scaling.log_least_squares([[1, 2, 0], [0.5, 1, 0], [0, 0, 1]])
    with pytest.raises(ValueError, match="not reciprocal"):
        scaling.ahp([[0, 6], [3, 0]])
    assert_allclose(scaling.ahp(scaling.ratio_matrix([[0, 6], [3, 0]])), [2 / 3, 1 / 3])


def test_matrix_from_weighted_rows():
    matrix = scaling.dominance_matrix([["y", "x"], ["x", "z"], ["z", "x"]], [-2, 0, 1], [3, 1, 2])
    assert matrix.to_numpy().tolist() == [[0, 3, 0.5], [0, 0, 0], [2.5, 0, 0]]
    assert matrix.index.tolist() == ["x", "y", "z"]


def test_krus_kennedy_says_when_unequal_counts_misorder_items():
    # y beats x, and beats z more surely than x does, but met z far less often.
    counts = pd.DataFrame([[0, 40, 900], [60, 0, 19], [100, 1, 0]], [*"xyz"], [*"xyz"])
    with pytest.warns(UserWarning, match="from 20 to 1,000.*'x' and 'y' would change places"):
        assert scaling.krus_kennedy(counts).idxmax() == "x"
