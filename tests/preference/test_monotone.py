import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special
from sklearn.preprocessing import PolynomialFeatures

from prefelicit import PreferenceClassifier
from prefelicit.preference.monotone.curves import LEAST_SLOPE
from tests.preference.routes import pairs_of


@pytest.mark.parametrize(
    "basis", ["auto", "linear", "fourier", "haar", PolynomialFeatures(3)], ids=str
)
def test_a_dearer_route_never_scores_higher_even_where_the_data_say_so(basis):
    rng = np.random.default_rng(0)
    cost, time, comfort = rng.random((3, 2, 1_200))
    users, rich = np.arange(1_200) % 30, rng.random(1_200) < 0.3
    liking = np.where(rich, 4, -4) + rng.normal(0, 4, 30)[users]
    utility = (
        liking * cost
        + np.sin(8 * cost)
        - 3 * time
        + 4 * cost * (time + comfort)
        + rng.gumbel(size=(2, 1_200))
    )
    columns = {"cost": cost, "time": time, "comfort": comfort}
    X = pd.DataFrame(
        {
            name + end: values[k]
            for name, values in columns.items()
            for k, end in enumerate(["_a", "_b"])
        }
    )
    model = PreferenceClassifier(basis, user="user", monotonic={"cost": -1, "time": -1})
    model.fit(X.assign(user=users, rich=rich), utility[0] > utility[1])
    model.update(X[:50].assign(user="snob", rich=True), cost[0, :50] > cost[1, :50])
    people = pd.DataFrame(rng.uniform(-1, 2, (64, 3)), columns=list(columns))
    people = people.assign(user=[*range(30), "snob", "new"] * 2, rich=np.arange(64) < 32)
    grid = np.linspace(-2, 3, 101)
    for name in ("cost", "time"):
        swept = people.loc[people.index.repeat(101)].assign(**{name: np.tile(grid, 64)})
        assert np.diff(model.utility(swept).reshape(64, 101)).max() < 0


def test_a_linear_fit_equals_bounded_optimisation():
    X, y = pairs_of(lambda x: x[0] + x[1] - x[2], 400, 3, noise=1)
    X[:, 1] += X[:, 0]
    model = PreferenceClassifier("linear", C=np.inf, monotonic={"x0": -1, "x1": 1, "x2": 1}).fit(
        X, y
    )
    peer = optimize.minimize(
        lambda w: -special.log_expit(y * ((X[:, :3] - X[:, 3:]) @ w)).sum(),
        np.zeros(3),
        bounds=[(None, 0), (0, None), (0, None)],
        tol=1e-13,
    )
    assert model.coef_.to_numpy() == pytest.approx(peer.x, abs=1e-4)
    floors = LEAST_SLOPE / np.ptp(np.vstack([X[:, :3], X[:, 3:]]), axis=0)
    slopes = np.maximum(np.abs(peer.x), floors) * [-1, 1, 1]
    assert model.decision_function(X) == pytest.approx((X[:, :3] - X[:, 3:]) @ slopes, abs=1e-3)


def test_a_true_promise_costs_no_accuracy():
    def utility(x):
        return -np.sqrt(x[0]) * (1 + x[2]) + np.tanh(8 * x[1] - 4)

    train, test = pairs_of(utility, 2_000, 3), pairs_of(utility, 5_000, 3, noise=0, seed=1)
    free, kept = (
        PreferenceClassifier(monotonic=signs).fit(*train).score(*test)
        for signs in (None, {"x0": -1, "x1": 1})
    )
    assert kept > max(free - 0.003, 0.97)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"classifier": "forest", "monotonic": {"x0": -1}}, "Only classifier='logistic'"),
        ({"monotonic": {"price": -1}}, "names 'price'"),
        ({"monotonic": {"x0": "down"}}, "must be 1"),
    ],
)
def test_a_promise_that_cannot_be_kept_is_refused(setting, message):
    with pytest.raises(ValueError, match=message):
        PreferenceClassifier(**setting).fit(*pairs_of(lambda x: x[0], 20, 1))
