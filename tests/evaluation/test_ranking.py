from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import ndcg_score

from prefelicit.evaluation.ranking import slate_figures

OPTIONS = st.tuples(st.integers(-1, 1), st.integers(0, 3))
SLATES = st.lists(OPTIONS, min_size=2, max_size=5).filter(lambda s: len({g for _, g in s}) > 1)


def by_hand(utility, gains):
    best, probability = gains == gains.max(), softmax(utility)
    orders = [
        o for o in map(list, permutations(range(len(gains)))) if all(np.diff(utility[o]) <= 0)
    ]
    return {
        "log_loss": -np.log(probability[best]).mean(),
        "top_1": np.mean([best[order[0]] for order in orders]),
        "mrr": np.mean([1 / (1 + best[order].argmax()) for order in orders]),
        "ndcg": ndcg_score([gains], [utility]),
        "top_probability": probability.max(),
    }


@given(st.lists(SLATES, min_size=1, max_size=3), st.integers(0, 99))
def test_figures_are_means_over_the_orders_of_equal_utilities(slates, seed):
    slates = [np.array(slate, dtype=float).T for slate in slates]
    rows = np.hstack([[u, softmax(u), g, 0 * g + 3 * n] for n, (u, g) in enumerate(slates)])
    *options, queries = np.random.default_rng(seed).permutation(rows, axis=1)
    figures = slate_figures(*options, queries.astype(int)).drop(columns="top_target")
    for got, slate in zip(figures.to_dict("records"), slates, strict=True):
        assert got == pytest.approx(by_hand(*slate))


def test_negative_gains_count_from_the_least():
    utility, gains = np.array([3.0, 2, 1]), np.array([-2.0, 0, -1])
    figures = slate_figures(utility, softmax(utility), gains, np.zeros(3, dtype=int))
    assert figures["ndcg"][0] == pytest.approx(ndcg_score([gains + 2], [utility]))
