import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.bases.adaptive.shapes import Shape
from tests.preference.routes import pairs_of

POINTS = np.random.default_rng(9).random((1_000, 4))


def distance(model, utility, n_features):
    points = POINTS[:, :n_features]
    return (1 - stats.kendalltau(model.utility(points), utility(points.T)).statistic) / 2


def found(model, least=0.5):
    terms = model.terms()
    return {(term, kind) for term, kind, _, freedom in terms.to_numpy() if freedom > least}


@pytest.mark.parametrize(
    ("utility", "term"),
    [
        (lambda x: np.sin(6 * x[0]) + x[1], ("x0", "smooth")),
        (lambda x: x[2] + 4 * (x[0] - 0.5) * (x[1] - 0.5), ("x0 × x1", "interaction")),
        (lambda x: x[0] + x[2] - (x[1] > 0.37), ("x1", "step")),
        (lambda x: x[2] + 3 * np.minimum(x[0], x[1]), ("x0 × x1", "kink")),
    ],
)
def test_it_finds_and_names_what_is_there(utility, term):
    model = PreferenceClassifier().fit(*pairs_of(utility, 3_000, 4))
    assert term in found(model)
    assert model.terms()["freedom"].sum() < 14
    assert distance(model, utility, 4) < 0.025


def test_with_thirty_comparisons_it_is_as_good_as_linear():
    def utility(x):
        return x[0] - 2 * x[1] + 0.5 * x[2]

    errors = [
        [
            distance(
                PreferenceClassifier(basis).fit(*pairs_of(utility, 30, 4, 0.7, seed)), utility, 4
            )
            for basis in ("auto", "linear")
        ]
        for seed in range(15)
    ]
    adaptive, linear = np.mean(errors, axis=0)
    assert adaptive < linear + 0.01


def test_context_can_reverse_a_preference_even_as_a_numeric_code():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "time_a": rng.random(3_000),
            "time_b": rng.random(3_000),
            "zone": rng.integers(12, size=3_000),
        }
    )
    y = np.where(X.zone == 7, 5, -5) * (X.time_a - X.time_b) + rng.logistic(size=3_000) > 0
    model = PreferenceClassifier().fit(X, y)
    slow = pd.DataFrame({"time_a": 0.9, "time_b": 0.1, "zone": np.arange(12)})
    assert model.predict(slow).tolist() == [zone == 7 for zone in range(12)]
    assert ("time × zone", "context") in found(model)


def test_many_features_and_levels_stay_bounded():
    rng = np.random.default_rng(0)
    numbers, levels, effects = (
        rng.random((2, 1_500, 50)),
        rng.integers(300, size=(2, 1_500)),
        rng.normal(size=300),
    )
    utility = 5 * numbers[..., :3].sum(axis=-1) + effects[levels] + rng.gumbel(size=(2, 1_500))
    sides = [
        pd.DataFrame(numbers[k]).assign(line=pd.Categorical(levels[k])).add_suffix(end)
        for k, end in enumerate(["_a", "_b"])
    ]
    X, y = pd.concat(sides, axis=1), utility[0] > utility[1]
    model = PreferenceClassifier().fit(X[:1_000], y[:1_000])
    assert model.terms()["functions"].sum() <= 850
    assert model.score(X[1_000:], y[1_000:]) > 0.8


def test_the_pairs_of_a_wide_slate_do_not_count_as_independent():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.random((12_000, 5)), columns=list("vwxyz")).assign(
        query=np.arange(12_000) // 20
    )
    utility = 2 * log.v - log.w + rng.gumbel(size=12_000)
    log["chosen"] = utility == utility.groupby(log["query"]).transform("max")
    X, y = pairs_from_choices(log, query="query", chosen="chosen")
    train = X.index < 150
    losses = [
        log_loss(
            y[~train], PreferenceClassifier(basis).fit(X[train], y[train]).predict_proba(X[~train])
        )
        for basis in ("auto", "linear")
    ]
    assert losses[0] < 1.01 * losses[1]


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("kink", [0.6, 0.8, 0.2, 1]),
        ("step", [0.6, -0.8, 0.2, 1]),
        ("power", [0.6, 0.8, -1, 0.5, -0.5]),
        ("bump", [0.1, -0.4, 0.3, -0.2]),
    ],
)
def test_a_shape_has_the_slopes_of_its_moves(kind, parameters):
    shape, inputs = (
        Shape(kind, [0, 2], np.array(parameters, float)),
        np.random.default_rng(0).normal(size=(2, 20)),
    )
    numerical = approx_fprime(
        np.zeros(len(parameters)),
        lambda step: shape.with_parameters(shape.parameters + step).values(inputs),
    )
    assert shape.slopes(inputs, shape.values(inputs)) == pytest.approx(numerical.T, abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_grades_without_noise_are_fitted(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 3, 2_000))
    margins = np.subtract(*(x[0] + np.sin(2 * x[1]) + 0.4 * x[1] * x[2] for x in (a, b)))
    X, y = np.vstack([a, b]).T, np.sign(margins).astype(int) * (np.abs(margins) > 0.6)
    assert (PreferenceClassifier().fit(X, y).predict(X) == y).mean() > 0.99


def test_every_level_gets_an_effect_up_to_a_limit(monkeypatch):
    rng = np.random.default_rng(0)
    effects, lines = rng.normal(0, 2, 820), rng.integers(820, size=(2, 6_000))
    X = pd.DataFrame({"line_a": lines[0], "line_b": lines[1]}).astype(str).add("x")
    y = effects[lines[0]] - effects[lines[1]] + rng.logistic(size=len(X)) > 0
    options = pd.DataFrame({"line": [f"{line}x" for line in range(820)]})
    rarest = np.argsort(np.bincount(lines.ravel()))[:20]
    utility = PreferenceClassifier().fit(X, y).utility(options)
    assert np.corrcoef(utility[rarest], effects[rarest])[0, 1] > 0.6
    monkeypatch.setattr("prefelicit.bases.adaptive.column_proposals.MAX_LEVEL_EFFECTS", 800)
    with pytest.raises(ValueError, match="820 levels in all"):
        PreferenceClassifier().fit(X, y)
