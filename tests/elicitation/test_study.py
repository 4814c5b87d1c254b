from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special
from scipy.spatial.distance import pdist

from prefelicit import PairedComparisonModel, Study
from prefelicit.elicitation.pooled import PRIOR_PRECISION, PooledBeliefs, fit_strengths
from prefelicit.rating.graph import Graph
from prefelicit.rating.modes import slow_modes


def conduct(n_items, n_judges, n_rounds, grade=np.sign, seed=0):
    """In each round every judge is given a pair before any of them answers."""
    rng = np.random.default_rng(seed)
    truth, study, rows = rng.normal(0, 2, n_items), Study(range(n_items), seed), []
    for _ in range(n_rounds):
        pending = []
        for judge in range(n_judges):
            pending.append(study.ask(judge, pending))
        assert len(set(map(frozenset, pending))) == n_judges
        for judge, (a, b) in enumerate(pending):
            rows.append((judge, a, b, int(grade(truth[a] - truth[b] + rng.logistic()))))
            study.tell(*rows[-1])
    return pd.DataFrame(rows, columns=["judge", "a", "b", "grade"]), truth


@pytest.mark.parametrize("grade", [np.sign, lambda lead: np.clip(np.round(lead / 2), -2, 2)])
def test_many_judges_link_every_item_on_balanced_sides(grade):
    rows, truth = conduct(60, 30, 15, grade)
    model = PairedComparisonModel().fit(rows[["a", "b"]], rows["grade"])
    assert model.groups_.tolist() == [1] * 60
    assert np.corrcoef(truth[model.items_.astype(int)], model.strengths_)[0, 1] > 0.9
    assert np.abs(np.bincount(rows.a) - np.bincount(rows.b)).max() <= 3
    for _, own in rows.groupby("judge"):
        pairs = [*map(frozenset, zip(own.a, own.b, strict=True))]
        assert len(set(pairs)) == 15
        assert max(Counter([*own.a, *own.b]).values()) <= 3
        assert not any(one & other for one, other in pairwise(pairs))


def test_more_items_than_candidates_are_linked_too():
    rows, _ = conduct(260, 20, 15)
    assert (
        PairedComparisonModel().fit(rows[["a", "b"]], rows["grade"]).groups_.tolist() == [1] * 260
    )


def test_opponents_are_matched_but_not_so_closely_that_ratings_take_them_for_a_ladder():
    rows, truth = conduct(20, 5, 40)
    assert np.median(np.abs(truth[rows.a] - truth[rows.b])) < 0.8 * np.median(pdist(truth[:, None]))
    rows = rows.sort_values("a")
    graph = Graph(rows.a.to_numpy(), rows.b.to_numpy(), np.zeros(20, dtype=int))
    assert slow_modes(graph, np.ones(len(rows))) is None


def test_judges_who_start_together_get_different_pairs():
    study = Study(range(60))
    assert len({frozenset(study.ask(judge)) for judge in range(30)}) > 25


def test_a_judge_sees_every_pair_once_before_any_twice():
    study, pairs = Study(list("abcde")), []
    while study.pairs_left("ann"):
        pairs.append(study.ask("ann"))
        study.tell("ann", *pairs[-1], 0)
    assert sorted(tuple(sorted(pair)) for pair in pairs) == [*combinations("abcde", 2)]
    assert len(set(study.ask("ann"))) == 2


def test_undo_leaves_no_trace():
    study = Study(pd.DataFrame(index=list("abcdefgh")))
    study.tell("bo", "a", "b", 1)
    before = [study.ask(judge) for judge in ("ann", "bo", "cy")]
    for grade in (2, 0, None):
        study.tell("ann", "c", "d", grade)
    assert [study.undo("ann")[2] for _ in range(3)] == [None, 0, 2]
    assert [study.ask(judge) for judge in ("ann", "bo", "cy")] == before


def test_an_item_that_everyone_skips_is_not_put_to_everyone():
    study, skips = Study(range(10)), 0
    for judge in range(100):
        a, b = study.ask(judge)
        study.tell(judge, a, b, None if 0 in (a, b) else (-1) ** judge)
        skips += 0 in (a, b)
    assert skips < 25


def test_the_mode_and_gains_match_a_direct_calculation():
    first, second, wins = np.array([0, 0, 1, 2, 3]), np.array([1, 2, 2, 3, 0]), np.arange(1.0, 6)
    contrasts = np.eye(5)[first] - np.eye(5)[second]
    mode = optimize.minimize(
        lambda s: PRIOR_PRECISION * s @ s / 2 - wins @ special.log_expit(contrasts @ s), np.zeros(5)
    ).x
    assert_allclose(fit_strengths(first, second, wins, np.zeros(5)), mode, atol=0.02)

    beliefs = PooledBeliefs.of(np.zeros(5), first, second, wins)
    precision = PRIOR_PRECISION * np.eye(5) + contrasts.T * wins / 4 @ contrasts
    gains = beliefs.gains(np.arange(5))
    for a, b in combinations(range(5), 2):
        contrast = np.eye(5)[a] - np.eye(5)[b]
        after = np.linalg.inv(precision + np.outer(contrast, contrast) / 4)
        assert gains[a, b] == pytest.approx(np.trace(np.linalg.inv(precision) - after))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Study(["a"]), "at least 2"),
        (lambda: Study([7, "7"]), "names two"),
        (lambda: Study(["a", "b"]).tell("ann", "a", "c", 1), "'c' is not among"),
        (lambda: Study(["a", "b"]).tell("ann", "a", "a", 1), "both 'a'"),
        (lambda: Study(["a", "b"]).tell("ann", "a", "b", 0.5), "whole number"),
        (lambda: Study(["a", "b"]).undo("ann"), "no answer"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
