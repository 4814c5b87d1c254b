from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier

from prefelicit.preference.forest import Forest

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((300, 3)), RANDOM.integers(3, size=300)
FOREST = Forest.of(RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, Y))


@pytest.mark.parametrize("n_rows", [1, 9_000])
@pytest.mark.parametrize("share_of_gaps", [0, 0.2])
def test_it_votes_as_scikit_learn_does(n_rows, share_of_gaps):
    rng = np.random.default_rng(1)
    train, test = (
        np.where(rng.random(each.shape) < share_of_gaps, np.nan, each)
        for each in (X, rng.random((n_rows, 3)))
    )
    fitted = RandomForestClassifier(21, random_state=0).fit(train, Y)
    assert_allclose(Forest.of(fitted).predict_proba(test), fitted.predict_proba(test), atol=1e-12)


def test_a_value_on_a_threshold_goes_the_same_way():
    fitted = RandomForestClassifier(3, random_state=0).fit(X[:, :1], Y)
    forest = Forest.of(fitted)
    edges = forest.threshold[:, None]
    assert_allclose(forest.predict_proba(edges), fitted.predict_proba(edges), atol=1e-12)


def test_trees_that_are_one_leaf():
    fitted = RandomForestClassifier(2, bootstrap=False).fit(np.zeros((4, 1)), [0, 1, 1, 1])
    assert Forest.of(fitted).predict_proba(np.ones((1, 1))).tolist() == [[0.25, 0.75]]


@given(st.sampled_from(["left", "right", "sizes"]), st.integers(0, 2), st.integers(-3, 60))
def test_a_changed_link_is_refused(field, place, value):
    changed = getattr(FOREST, field).copy()
    if changed[place] != value:
        changed[place] = value
        with pytest.raises(ValueError, match="point outside"):
            replace(FOREST, **{field: changed})


def test_a_loop_is_refused():
    # Each node has one parent, but node 1 is its own.
    nodes = {
        "feature": np.zeros(3, int),
        "threshold": np.zeros(3),
        "gaps_go_left": np.ones(3, bool),
    }
    links = {"left": np.array([-1, 1, -1]), "right": np.array([-1, 2, -1])}
    with pytest.raises(ValueError, match="point outside"):
        replace(FOREST, sizes=np.array([3]), **nodes, **links)
