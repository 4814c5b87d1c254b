import numpy as np

from benchmarks.explanation_coverage import SHAPES, coverage, simulate
from prefelicit import PreferenceClassifier


def test_bands_cover_curves_that_are_too_slight_for_the_search_to_find():
    shares = np.mean([coverage(SHAPES["curved"], 50, 0.5, seed) for seed in range(100, 115)], 0)
    assert shares[0] > 0.92


def test_the_scale_is_in_doubt_where_the_spread_of_tastes_is(monkeypatch):
    """Where people do not differ, the fitted utility is a few percent too steep."""
    X, y = simulate(SHAPES["straight"], 300, 0, np.random.default_rng(0))
    model = PreferenceClassifier("linear", user="user")
    slopes = model.fit(X, y).slopes(X)
    monkeypatch.setattr("prefelicit.core.tastes.Tastes.scale_error", lambda _: 0)
    added = np.sqrt(slopes["se"] ** 2 - model.fit(X, y).slopes(X)["se"] ** 2)
    assert (added / slopes["slope"].abs()).between(0.01, 0.05).all()
