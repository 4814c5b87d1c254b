from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import kendalltau

from prefelicit import Elicitor, PairedComparisonModel, PreferenceClassifier, load, save


def table(n=60, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((n, 3)), columns=["x", "y", "cost"])


def interview(elicitor, truth, n, grade=np.sign):
    pairs = []
    for _ in range(n):
        pairs.append(pair := elicitor.ask())
        elicitor.tell(*pair, grade(truth[pair[0]] - truth[pair[1]]))
    return pairs


def agreement(elicitor, truth):
    return kendalltau(truth, elicitor.utility())[0]


@pytest.fixture(scope="module")
def population():
    """Everyone dislikes cost and likes x. Even users like y, and odd users dislike it."""
    a, b, users = table(1200, 1), table(1200, 2), np.arange(1200) % 30
    lead = a - b
    margins = 4 * (lead.x - lead.cost + (1 - 2 * (users % 2)) * lead.y)
    y = np.sign(margins + np.random.default_rng(0).logistic(size=1200))
    return a.add_suffix("_a").join(b.add_suffix("_b")).assign(user=users), y


@pytest.fixture(scope="module")
def model(population):
    return PreferenceClassifier("linear", user="user").fit(*population)


def test_chosen_questions_beat_twice_as_many_random_ones():
    gains = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        options = pd.DataFrame(rng.normal(size=(150, 6)))
        truth = options @ rng.normal(size=6)
        chosen, random = Elicitor(options), Elicitor(options)
        interview(chosen, truth, 20)
        for a, b in (rng.choice(150, 2, replace=False) for _ in range(40)):
            random.tell(a, b, truth[a] > truth[b])
        gains.append(agreement(chosen, truth) - agreement(random, truth))
    assert np.mean(gains) > 0.01


def test_an_ideal_point_is_learned_and_carries_over_to_new_options():
    options, new = table(100), table(200, 5)
    elicitor = Elicitor(options)
    interview(elicitor, -((options.x - 0.5) ** 2), 35)
    assert kendalltau(-((new.x - 0.5) ** 2), elicitor.utility(new))[0] > 0.75


@pytest.mark.parametrize(
    ("taste", "least"),
    [
        (lambda x, w: -((x - 0.7 * w) ** 2).sum(axis=1), 0.8),
        (lambda x, w: np.tanh(1.5 * x) @ w, 0.83),
        (lambda x, w: -np.exp(-x) @ np.abs(w), 0.83),
    ],
)
def test_a_bend_that_features_share_is_learned_in_few_questions(taste, least):
    taus = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        options = rng.normal(size=(150, 6))
        interview(elicitor := Elicitor(options), truth := taste(options, rng.normal(size=6)), 30)
        taus.append(agreement(elicitor, truth))
    assert np.mean(taus) > least


def test_categories_and_gaps_are_features_but_names_and_ids_are_not():
    options = table(40).assign(
        colour=["red", "blue", None, "green"] * 10,
        title=[f"Flat {k}" for k in range(40)],
        flat_id=np.arange(40),
        town="Ayr",
    )
    options.loc[::7, "x"] = np.nan
    truth = 2 * (options.colour == "red") + options.y
    elicitor = Elicitor(options)
    interview(elicitor, truth, 25)
    assert elicitor.features_ == ["x", "y", "cost", "colour"]
    assert agreement(elicitor, truth) > 0.8
    assert_allclose(elicitor.utility(options[::-1]), elicitor.utility()[::-1])


def test_units_change_nothing():
    options = table()
    truth = options.x - options.cost
    plain, scaled = Elicitor(options), Elicitor(options * [1e6, 1e-4, 3] + 50)
    assert interview(plain, truth, 8) == interview(scaled, truth, 8)
    assert_allclose(plain.utility(), scaled.utility(), atol=1e-5)


@pytest.mark.parametrize("form", [list, lambda names: pd.DataFrame(index=names)])
def test_named_items_are_sorted_without_repeats(form):
    truth = pd.Series(np.arange(10.0), list("qwertyuiop"))
    elicitor = Elicitor(form(truth.index))
    assert elicitor.best()[1] < 0.2
    pairs = interview(elicitor, truth, 30)
    assert len(set(map(frozenset, pairs))) == 30
    assert elicitor.ranking().index.tolist() == list("poiuytrewq")
    assert elicitor.best()[1] > 0.7
    assert elicitor.utility(["p", "new"]).tolist() == [elicitor.utility()[-1], 0]


def test_a_few_named_options_may_defy_their_features():
    options = pd.DataFrame({"price": [1, 2, 2, 3, 4]}, index=list("abcde"))
    truth = pd.Series([3, 0, 4, 1, 2], options.index)
    elicitor = Elicitor(options)
    interview(elicitor, truth, 10)
    assert elicitor.pairs_left == 0
    assert agreement(elicitor, truth) == pytest.approx(1)
    assert len(set(elicitor.ask())) == 2


def test_grades_and_ties_are_weighed():
    leads = []
    for grade in (-2, False, 0, 1, 2):
        elicitor = Elicitor(["a", "b"])
        elicitor.tell("a", "b", grade)
        leads.append(np.subtract(*elicitor.utility()))
    assert (np.diff(leads) > 0.05).all()
    assert_allclose(leads, -np.array(leads[::-1]), atol=1e-9)


def test_undo_restores_everything_and_a_skip_teaches_nothing():
    options = table()
    elicitor = Elicitor(options)
    interview(elicitor, options.x, 5)
    pair, utility = elicitor.ask(), elicitor.utility()
    elicitor.tell(*pair, -2)
    assert elicitor.undo() == (*pair, -2)
    assert elicitor.ask() == pair
    elicitor.skip(*pair)
    assert not set(elicitor.ask()) & set(pair)
    assert_array_equal(elicitor.utility(), utility)
    assert elicitor.answers["grade"].isna().tolist() == [False] * 5 + [True]


@given(st.lists(st.tuples(st.sampled_from([*combinations(range(5), 2)]), st.integers(-3, 3))))
def test_any_answers_give_the_same_utility_mirrored_and_reversed(told):
    forward, backward = Elicitor(table(5)), Elicitor(table(5))
    for ((a, b), grade), ((c, d), other) in zip(told, told[::-1], strict=True):
        forward.tell(a, b, grade)
        backward.tell(d, c, -other)
    assert np.isfinite(forward.utility()).all()
    assert_allclose(forward.utility(), backward.utility(), atol=1e-6)


def test_a_model_gives_the_start_and_takes_grades_it_never_saw(model):
    options = table()
    elicitor = Elicitor(options, model)
    assert_allclose(elicitor.utility(options), model.utility(options))
    known = options.assign(user="3")
    assert_allclose(Elicitor(known, model).utility(), model.utility(known))
    truth = options.x - options.cost - options.y
    interview(elicitor, truth, 8, lambda lead: np.clip(np.round(4 * lead), -2, 2))
    assert agreement(elicitor, truth) > 0.85
    assert_allclose(elicitor.utility(options.to_numpy()), elicitor.utility())


@pytest.mark.parametrize("classifier", ["logistic", "forest"])
def test_a_person_can_contradict_a_model_without_users(population, classifier):
    X, y = population
    model = PreferenceClassifier("linear", classifier=classifier)
    options = table()
    elicitor = Elicitor(options, model.fit(X[:200].drop(columns="user"), y[:200]))
    interview(elicitor, truth := options.cost - options.x, 20)
    assert agreement(elicitor, truth) > 0.8


def test_the_monotonic_promise_survives_contrary_answers(population):
    model = PreferenceClassifier("linear", user="user", monotonic={"cost": -1}).fit(*population)
    options = table()
    elicitor = Elicitor(options, model)
    interview(elicitor, options.cost + options.y, 15)
    for rise in (0.01, 0.5, 5):
        dearer = elicitor.utility(options.assign(cost=options.cost + rise))
        assert (dearer <= elicitor.utility(options)).all()
    assert kendalltau(options.y, elicitor.utility())[0] > 0.5


def test_ratings_are_a_start_for_named_items():
    rater = PairedComparisonModel().fit([["a", "b"], ["b", "c"]] * 4, [1] * 8)
    elicitor = Elicitor(["c", "b", "a", "new"], rater)
    assert_allclose(elicitor.utility(), [*rater.strengths_[::-1], 0])
    interview(elicitor, {"c": 3, "b": 2, "a": 1, "new": 0}, 12)
    assert elicitor.best()[0] == "c"


@pytest.mark.parametrize("with_model", [False, True])
def test_it_goes_on_after_save_and_load(tmp_path, model, with_model):
    options = table(70).rename(index="flat {}".format)
    elicitor = Elicitor(options, model if with_model else None)
    interview(elicitor, options.x, 4)
    utility = elicitor.utility(options)
    save(elicitor, tmp_path / "person.skops")
    loaded = load(tmp_path / "person.skops")
    assert_array_equal(loaded.utility(options), utility)
    assert interview(loaded, options.x, 3) == interview(elicitor, options.x, 3)


def test_many_options_are_sampled():
    options = table(20_000)
    elicitor = Elicitor(options)
    interview(elicitor, truth := options.x - options.y, 12)
    assert agreement(elicitor, truth) > 0.85
    assert truth.rank(pct=True)[elicitor.best()[0]] > 0.99


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: Elicitor(["a"]), "at least 2"),
        (lambda _: Elicitor(["a", "b", "a"]), "'a' names two"),
        (lambda _: Elicitor(table().assign(x=[np.inf] + [0] * 59)), "infinity"),
        (lambda _: Elicitor(table(), "model"), "not a str"),
        (lambda _: Elicitor(table()).tell(0, 99, 1), "99 is not a label"),
        (lambda _: Elicitor(table()).tell(1, 1, 1), "both 1"),
        (lambda _: Elicitor(table()).tell(0, 1, "a"), "whole number"),
        (lambda _: Elicitor(table()).tell(0, 1, np.nan), "whole number"),
        (lambda _: Elicitor(table()).undo(), "no answer"),
        (lambda _: Elicitor(table()).utility(table()[["x", "y"]]), "'cost'"),
        (lambda model: Elicitor(table()[["x", "y"]], model), "'cost'"),
        (lambda model: Elicitor(table(2).assign(user=[1, 2]), model), "2 users"),
    ],
)
def test_mistakes_are_named(model, mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(model)


def test_exact_fine_grades_converge():
    options = table()
    elicitor = Elicitor(options)
    truth = options.x - options.y
    interview(elicitor, truth, 35, lambda lead: np.clip(np.round(20 * lead), -10, 10))
    assert agreement(elicitor, truth) > 0.95
