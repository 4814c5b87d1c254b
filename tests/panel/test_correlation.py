import numpy as np
import pytest

from prefelicit.panel import ExpertPanelModel, simulate_panel
from prefelicit.panel.correlation import level_correlation


def noisy_levels(rng, n, rho, noise):
    truth = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n).T
    shrink = 1 / (1 + noise**2)
    means = shrink * (truth + noise * rng.normal(size=truth.shape))
    return [np.array([mean, np.full(n, 1 - shrink)]) for mean in means]


def test_exact_levels_give_fishers_interval():
    first, second = noisy_levels(np.random.default_rng(0), 100, 0.5, 0)
    z = np.arctanh(np.corrcoef(first[0], second[0])[0, 1])
    expected = np.tanh(z + np.array([0, -1.96, 1.96]) / np.sqrt(97))
    np.testing.assert_allclose(level_correlation(first, second, 0.95), expected, atol=0.03)


def test_noise_does_not_draw_it_towards_zero():
    rng = np.random.default_rng(0)
    found = [level_correlation(*noisy_levels(rng, 80, 0.6, 0.7), 0.95) for _ in range(60)]
    estimate, low, high = np.transpose(found)
    assert estimate.mean() == pytest.approx(0.6, abs=0.06)  # the plain correlation gives 0.4
    assert np.mean((low < 0.6) & (high > 0.6)) >= 0.88


def test_good_authors_who_are_good_experts():
    data = simulate_panel(200, 20, 20, random_state=0)
    panel = ExpertPanelModel().fit(data.X, data.scores)
    with pytest.raises(ValueError, match="this panel has 0"):
        panel.author_expert_correlation()
    same = dict(
        zip(data.authors.sort_values().index, data.experts.sort_values().index, strict=True)
    )
    panel.fit(data.X.assign(author=data.X["author"].map(same)), data.scores)
    found = panel.author_expert_correlation()
    assert 0.5 < found["low"] < found["correlation"] < found["high"] <= 1
    assert found["n_people"] == 20
