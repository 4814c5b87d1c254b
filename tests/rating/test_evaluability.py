import pickle
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from prefelicit.core.blocks import BlockDesign
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.newton import Objective, find_mode
from prefelicit.rating import (
    NotEvaluableError,
    PairedComparisonModel,
    check_evaluability,
    merge_options,
    select_options,
)
from prefelicit.tables.grades import GradeScale


def grades_of(n_options):
    top = n_options // 2
    return [grade for grade in range(-top, top + 1) if grade or n_options % 2]


def random_data(seed, n_options, n_rows, n_items=4):
    rng = np.random.default_rng(seed)
    a = rng.integers(n_items, size=n_rows)
    b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    return np.column_stack([a, b]), rng.choice(grades_of(n_options), n_rows)


def check(X, y, n_options=None):
    return check_evaluability(X, y, n_options=n_options, scale="signed")


@pytest.mark.parametrize("s", [2, 3, 4, 5])
def test_the_papers_cases(s):
    top = s // 2 + 1
    X, y = [[1, 2]] * (s + 2) + [[2, 3]], grades_of(s + 2)
    cases = {
        "B": (X, [*y, 1 - top], False, True),
        "C": ([*X, [2, 3]], [*y, 1 - top, top], True, True),
        "D": (X, [*y, top], False, False),
    }
    for X, y, fewer, more in cases.values():
        for found, expected in [(check(X, y, s), fewer), (check(X, y, s + 2), more)]:
            assert found.evaluable is found.conditions_hold is expected
    choice = select_options(*cases["B"][:2], sample_weight=0.5)
    assert choice.n_options == s + 2
    assert f"and {s} are not" in choice.reason
    with pytest.raises(NotEvaluableError, match="winless against the rest: 3") as error:
        PairedComparisonModel(prior=None).fit(*cases["D"][:2])
    assert pickle.loads(pickle.dumps(error.value)).evaluability.winless == [[3]]


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_theorems_1_and_2(seed, s):
    X, y = random_data(seed, s + 2, 12)
    assume({s // 2, s // 2 + 1} <= set(np.abs(y)) and check(X, y, s).conditions_hold)
    longer = check(X, y, s + 2)
    assert longer.evaluable
    # With ties, the only way back from an extreme win may be a tie, which C.s.3 does not count.
    assert longer.conditions_hold or s % 2


def test_exact_answer_against_vanishing_priors():
    """An estimate exists if and only if a wider and wider prior stops moving the fit."""
    seen = Counter()
    for seed, n_options, n_sides in product(range(40), (2, 3, 4, 5), (0, 1)):
        X, y = random_data(seed, n_options, 6 + 2 * n_sides)
        X = np.hstack([X, np.random.default_rng(seed).normal(size=(len(y), n_sides))])
        found = check(X, y)
        if not (found.connected and found.every_grade):
            assert not found
        elif n_sides:
            assert found.evaluable == settles(X, y), (seed, n_options)
            seen["sides", found.evaluable] += 1
        else:
            fits = [PairedComparisonModel(prior=w, scale="signed").fit(X, y) for w in (1e2, 1e4)]
            assert found.evaluable == (np.abs(fits[0].strengths_ - fits[1].strengths_).max() < 0.5)
            seen[found.cycle, found.evaluable] += 1
    assert set(seen) == {*product([False, "sides"], [False, True]), (True, True)}


def settles(X, y):

    ids = X[:, :2].astype(int)
    matrix = np.hstack([np.eye(4)[ids[:, 0]] - np.eye(4)[ids[:, 1]], X[:, 2:]])
    design = BlockDesign(lambda rows: matrix[rows].T, *matrix.shape)
    likelihood = GradedLikelihood(LINKS["logit"], GradeScale.spanning(y).levels(y))
    near, far = (find_mode(Objective(design, likelihood, np.full(5, p))).coef for p in (1e-7, 1e-9))
    return np.abs(near - far).max() < 0.5


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.integers(2, 6), st.booleans())
def test_suggestions_mend(seed, n_options, mildly):
    X, y = random_data(seed, n_options, 7, n_items=8)
    found = check(X, y)
    assume(not found and found.every_grade)
    grade = np.abs(y[y != 0]).min() if mildly else np.abs(y).max()
    extra = [grade] * len(found.suggestions)
    assert check([*X.tolist(), *found.suggestions], [*y, *extra]).conditions_hold


def test_names_those_at_fault():
    X = ["xy", "yz", "zx", "ux", "zv", "pq", "qp"]
    found = check([list(pair) for pair in X], [1] * 7)
    assert found.groups == [["u", "v", "x", "y", "z"], ["p", "q"]]
    assert (found.unbeaten, found.winless) == ([["u"]], [["v"]])


def test_missing_grade():
    found = check([["x", "y"]] * 2, [1, -1], 4)
    assert (found.evaluable, found.every_grade) == (False, False)
    assert "only 1 of the 3" in check([["x", "y"]], [0]).reason


def test_side_effects_that_have_no_estimate():
    assert "cannot be told apart" in check([["x", "y", 1]] * 2, [1, -1]).reason
    X = [["x", "y", 0], ["x", "y", 0], ["x", "y", 1], ["y", "x", 1]]
    assert "separate the outcomes" in check(X, [1, -1, 1, 1]).reason
    assert check(X, [1, -1, 1, -1])


@pytest.mark.parametrize(("n_options", "crossover"), [(4, 21), (5, 20), (6, 14), (7, 13)])
def test_algorithm_1_at_the_crossover(n_options, crossover):
    grades = range(1 - n_options % 2, n_options // 2 + 1)
    X = [[k, (k + 1) % 8] for k in range(8)] + [[1, 0]] * len(grades)
    y = [1] * 8 + [-grade for grade in grades]
    for total, expected in [(crossover - 1, n_options - 2), (crossover, n_options)]:
        weights = [1 + total - len(y)] + [1] * (len(y) - 1)
        assert select_options(X, y, weights).n_options == expected
        assert PairedComparisonModel(prior=None).fit(X, y, weights).n_options_ == expected
        assert PairedComparisonModel().fit(X, y, weights).n_options_ == n_options


def test_merge_options_keeps_the_inner_grades():
    assert merge_options([5, -3, 1, -1], 4).tolist() == [3, -3, 1, -1]
    assert merge_options([5, -3, 0], 3).tolist() == [3, -3, 0]
