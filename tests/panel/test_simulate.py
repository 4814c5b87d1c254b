import numpy as np
import pytest
from scipy.stats import norm

from prefelicit.panel import simulate_panel


def test_scores_follow_the_papers_law():
    data = simulate_panel(20_000, 200, 5, 3, expert_levels=(2, 2), random_state=0)
    at_two = data.scores[data.X["project"].map(data.projects) == 2]
    expected = norm.pdf(np.arange(-3, 4), 2, 1.5)
    shares = np.bincount(at_two + 3) / len(at_two)
    np.testing.assert_allclose(shares, expected / expected.sum(), atol=0.015)
    assert not data.X.duplicated(["expert", "project"]).any()
    np.testing.assert_allclose(data.X["expert"].value_counts(normalize=True), 0.2, atol=0.005)


def test_more_scores_than_experts():
    with pytest.raises(ValueError, match="the 3 experts"):
        simulate_panel(n_experts=3, scores_per_project=4)
