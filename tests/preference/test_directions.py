"""What `monotonic="auto"` holds, and what it leaves free."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefelicit import Elicitor, PreferenceClassifier, load, pairs_from_choices, save
from prefelicit.preference.monotone.mending import Mending
from prefelicit.reports import preference_report
from prefelicit.tables.burdens import is_burden
from tests.preference.routes import pairs_of, route_pairs, side

pytestmark = pytest.mark.filterwarnings("ignore:The model had to guess")


def named(utility, names, n_pairs=2_000, **options):
    X, y = pairs_of(utility, n_pairs, len(names), **options)
    return pd.DataFrame(X, columns=[name + end for end in ("_a", "_b") for name in names]), y


def fitted(utility, *names, monotonic="auto", **options):
    return PreferenceClassifier(monotonic=monotonic).fit(*named(utility, names, **options))


def assert_strict(model, options, shares=(1e-3, 0.1, 2)):
    utility = model.utility(options)
    for name, sign in model.directions_.items():
        for share in shares:
            worse = options.assign(**{name: options[name] - sign * share * options[name].std()})
            # Utilities that are nearer than this share a rank.
            assert (model.utility(worse) < utility - 1e-9).all(), (name, share)


@pytest.mark.parametrize(
    "header", ["fare", "Ticket Price", "ivt", "TRAIN_TT", "traveltime", "walk_min", "n_transfers"]
)
def test_a_price_a_duration_or_changes_is_a_burden(header):
    assert is_burden(header)


@pytest.mark.parametrize(
    "header",
    ["departure_time", "layover_min", "min_legroom", "welfare", "battery_hours", "discount_price"],
)
def test_other_headers_are_not(header):
    assert not is_burden(header)


def test_a_header_holds_where_the_data_say_nothing_or_little():
    model = fitted(lambda x: 0.03 * x[0] + x[2], "fare", "changes", "view", "colour")
    assert model.directions_ == {"fare": -1, "changes": -1, "view": 1}
    assert not model.overruled_
    free = fitted(lambda x: 0.03 * x[0] + x[2], "fare", "changes", "view", monotonic=None)
    assert free.directions_ == {}
    assert np.diff(free.utility(pd.DataFrame({"fare": [0.1, 0.9], "changes": 0, "view": 0}))) > 0


def test_a_dictionary_states_only_its_own_features():
    assert fitted(lambda x: -x[0] - x[1], "fare", "time", monotonic={"time": -1}).directions_ == {
        "time": -1
    }


@pytest.mark.parametrize(("name", "size"), [("wait", 0.7), ("price", 4), ("colour", 0.7)])
def test_an_optimum_survives_whatever_its_column_is_called(name, size):
    model = fitted(lambda x: -size * (x[0] - 0.5) ** 2 - x[1], name, "time", n_pairs=4_000)
    assert model.directions_ == {"time": -1}
    assert model.overruled_ == [name] * (name != "colour")
    assert model.utility(pd.DataFrame({name: [0.05, 0.5, 0.95], "time": 0.5})).argmax() == 1


@pytest.mark.parametrize(
    ("curve", "is_held"),
    [
        (lambda x: -6 * x + 2 * (np.round(12 * x) % 3 == 2), True),
        (lambda x: -3 * x - 3 * (x == 0), True),
        (lambda x: 10 * (x - 0.55) ** 2, False),
    ],
    ids=["sawtooth", "pit", "valley"],
)
def test_only_a_lasting_rise_overrules_a_header(curve, is_held):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(25, size=(4_000, 2)) / 24, columns=["price_a", "price_b"])
    y = curve(X["price_a"]) - curve(X["price_b"]) + rng.logistic(size=len(X)) > 0
    assert ("price" in PreferenceClassifier().fit(X, y).directions_) == is_held


def test_headers_spare_the_search_a_shape_that_it_could_not_hold(monkeypatch):
    monkeypatch.delattr("prefelicit.bases.adaptive.search.BasisSearch.hold")
    X, y = pairs_of(lambda x: -np.prod(x + 0.1, axis=0), 4_000, 4, noise=0.1)
    names = ["time", "cost", "walk", "wait"]
    X = pd.DataFrame(X, columns=[f"{name}_{side}" for side in "ab" for name in names])
    assert PreferenceClassifier().fit(X, y).directions_ == dict.fromkeys(names, -1)


def test_a_clear_trend_with_a_turn_in_it_is_not_held():
    assert fitted(lambda x: -((x[0] - 0.25) ** 2) + x[1] / 3, "size", "view").directions_ == {
        "view": 1
    }


def test_a_departure_time_has_no_direction():
    assert fitted(lambda x: -x[0] - x[1], "departure_time", "cost").directions_ == {"cost": -1}


def test_a_liking_that_people_do_not_share_is_not_held():
    rng = np.random.default_rng(0)
    X, _ = named(lambda x: x[0], ["sea", "hills"], 4_000)
    users = np.arange(len(X)) % 200
    margins = (X["sea_a"] - X["sea_b"]) * rng.normal(4, 4, 200)[users]
    margins += 4 * (X["hills_a"] - X["hills_b"]) + rng.logistic(size=len(X))
    model = PreferenceClassifier(user="user").fit(X.assign(user=users), margins > 0)
    assert model.directions_ == {"hills": 1}


INTERACTING = {
    "product": lambda x: -(x[0] + 0.1) * (x[1] + 0.1) * (1 + x[2]),
    "deadline": lambda x: -x[0] - x[1] / 4 - 5 * np.maximum(x[0] + x[1] - 1.2, 0) - x[2],
    "hill": lambda x: np.exp(-4 * (x[0] ** 2 + x[1] ** 2 + (x[2] - 0.5) ** 2)),
}


@pytest.mark.parametrize("truth", INTERACTING)
def test_held_features_interact_and_stay_strict(truth):
    names, utility = ["time", "cost", "crowd"], INTERACTING[truth]
    model = fitted(utility, *names)
    assert {"time": -1, "cost": -1}.items() <= model.directions_.items()
    test = named(utility, names, 5_000, noise=0, seed=1)
    assert model.score(*test) > 0.96
    assert len(model.model_._splitter.joint)
    assert_strict(
        model, pd.DataFrame(np.random.default_rng(0).uniform(-0.2, 1.2, (5_000, 3)), columns=names)
    )


@pytest.fixture(scope="module")
def routes():
    X, y = route_pairs(40, 30, 3)
    return PreferenceClassifier(user="user").fit(X, y), side(X)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 1_000))
def test_no_tastes_can_break_the_promise(routes, seed):
    model, options = routes
    rng, fit = np.random.default_rng(seed), model.model_
    encoded = model.reader_.options(options)
    tastes = 5 * rng.normal(size=(len(options), len(fit.directions)))
    for each in fit.monotone.directions:
        worse = encoded.copy()
        worse[each.variable] -= each.sign * 10 ** rng.uniform(-4, 0, len(options))
        assert (fit.assess(worse, tastes)[0] < fit.assess(encoded, tastes)[0]).all()


def test_directions_are_saved_and_reported(tmp_path):
    X, y = named(lambda x: -x[0] + x[1] + x[2], ["fare", "view", "scenic_minutes"], 500)
    save(PreferenceClassifier().fit(X, y), tmp_path / "model.skops")
    model = load(tmp_path / "model.skops")
    assert model.directions_ == {"fare": -1, "view": 1, "scenic_minutes": 1}
    preference_report(model, X).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "More is always worse: fare." in page
    assert "The data deny that more is always worse: scenic_minutes." in page


def test_one_person_may_reverse_a_direction_that_only_the_data_showed():
    model = fitted(lambda x: -x[0] + x[1], "fare", "view", n_pairs=300, noise=1)
    options = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["fare", "view"])
    elicitor, contrary = Elicitor(options, model), options["fare"] - options["view"]
    for _ in range(25):
        a, b = elicitor.ask()
        elicitor.tell(a, b, 1 if contrary[a] > contrary[b] else -1)
    plain, dearer, scenic = elicitor.utility(pd.DataFrame({"fare": [0, 1, 0], "view": [0, 0, 1]}))
    assert scenic < dearer < plain


@pytest.mark.parametrize(
    ("name", "features"),
    [("swiss_route", ["time", "cost", "changes"]), ("yogurt", ["price"]), ("cracker", ["price"])],
)
def test_no_worse_copy_of_a_real_option_scores_as_high(reference_data, name, features):
    log = pd.read_csv(reference_data / f"choices/{name}.csv")
    pairs = pairs_from_choices(log, user="user", option="option")
    model = PreferenceClassifier(user="user").fit(*pairs)
    assert [model.directions_[feature] for feature in features] == [-1] * len(features)
    assert_strict(model, pd.concat([log, log.assign(user=None)], ignore_index=True))


def test_a_liking_for_the_dear_mode_does_not_pass_for_a_liking_for_cost(monkeypatch):
    """Some people hold a pass whose price stands in the log, and nearly always take the train."""
    rng, users = np.random.default_rng(0), np.arange(3_000) % 300
    has_pass = users < 60
    costs = rng.random((2, len(users))) + [[1], [0]] * (5 * has_pass)
    X = pd.DataFrame({"cost_a": costs[0], "cost_b": costs[1], "train_a": 1, "train_b": 0})
    margins = np.where(has_pass, 3, -3 * (costs[0] - costs[1]) + rng.normal(size=300)[users])
    X, y = X.assign(user=users), margins + rng.logistic(size=len(users)) > 0

    def losses():
        model = PreferenceClassifier(user="user", monotonic={"cost": -1}).fit(X, y)
        new = X[has_pass][:10].assign(user="new")
        for row in range(len(new)):
            model.update(new[row : row + 1], [True])
        own = model.decision_function(X[has_pass]) * np.where(y[has_pass], 1, -1)
        return np.logaddexp(0, -own).mean(), np.logaddexp(0, -model.decision_function(new)).mean()

    settled = losses()
    monkeypatch.setattr("prefelicit.preference.monotone.tastes._STEPS", 0)
    assert (np.array(settled) < 0.8 * np.array(losses())).all()


def test_the_slopes_of_mending_are_its_derivatives(routes):
    model, options = routes
    fit, encoded = model.model_, model.reader_.options(options[:50])
    tastes = np.random.default_rng(0).normal(size=(50, len(fit.directions)))
    mending, everyone = Mending(fit._splitter, fit._readouts, encoded), np.arange(50)
    added, slopes = mending.at(tastes, everyone)
    utility, features = fit.assess(encoded, tastes)
    assert np.abs(added).max() > 1
    assert mending.features == pytest.approx(features, abs=1e-4)
    # Between knots the curves are straight, which is no part of mending.
    unmended = fit.parts(encoded)[0] + np.vecdot(features, tastes)
    assert added == pytest.approx(utility - unmended, abs=0.1)
    nudge = 1e-3 * np.random.default_rng(1).normal(size=tastes.shape)
    nudged = mending.at(tastes + nudge, everyone)[0]
    assert nudged - added == pytest.approx(np.vecdot(slopes, nudge), abs=2e-4)
