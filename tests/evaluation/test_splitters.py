import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score

from prefelicit import KnownUserSplit, NewUserSplit, kendall_scorer, pairs_from_choices
from prefelicit.datasets.synthetic import make_routes


@pytest.fixture
def pairs():
    log, _ = make_routes(n_users=7, n_queries=4, random_state=0)
    restarting = log.assign(query=log["query"] % 4)
    return pairs_from_choices(restarting, user="user", option="option")


def queries_of(X):
    return set(zip(X["user"], X.index, strict=True))


@pytest.mark.parametrize("kind", [NewUserSplit, KnownUserSplit])
@pytest.mark.parametrize("seed", [None, 3])
def test_folds_hold_whole_queries_whatever_the_row_order(pairs, kind, seed):
    X, _ = pairs
    shuffled = X.sample(frac=1, random_state=0)
    splitter = kind(3, random_state=seed)
    tested = []
    for (train, test), (_, again) in zip(splitter.split(X), splitter.split(shuffled), strict=True):
        assert not queries_of(X.iloc[train]) & queries_of(X.iloc[test])
        assert queries_of(X.iloc[test]) == queries_of(shuffled.iloc[again])
        known = X["user"].iloc[test].isin(X["user"].iloc[train])
        assert known.all() if kind is KnownUserSplit else not known.any()
        tested += list(test)
    assert sorted(tested) == list(range(len(X)))


def test_users_with_few_queries_fill_every_fold(pairs):
    assert [len(test) for _, test in KnownUserSplit(7).split(pairs[0])] == [8] * 7


def test_without_users_queries_are_dealt(pairs):
    X = pairs[0].drop(columns="user")
    folds = [set(X.index[test]) for _, test in NewUserSplit(2, user=None).split(X)]
    assert folds == [{0, 2}, {1, 3}]


def test_nested_search_needs_no_groups(pairs):
    grid = {"constant": [-1, 1]}
    search = GridSearchCV(
        DummyClassifier(strategy="constant"), grid, cv=KnownUserSplit(2), scoring=kendall_scorer
    )
    scores = cross_val_score(search, *pairs, cv=NewUserSplit(3), error_score="raise")
    assert np.abs(scores + 0.5).max() < 0.2


def test_mistakes_are_named(pairs):
    X, _ = pairs
    with pytest.raises(ValueError, match="8 folds from 7 users"):
        next(NewUserSplit(8).split(X))
    with pytest.raises(ValueError, match="no user column 'person'"):
        next(KnownUserSplit(user="person").split(X))
    with pytest.raises(ValueError, match="needs a DataFrame"):
        next(KnownUserSplit().split(X.to_numpy()))
