from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from prefelicit.panel import ExpertPanelModel, simulate_panel


def log_bell(value, centre, spread, marks):
    total = sum(norm.pdf(mark, centre, spread) for mark in marks)
    return norm.logpdf(value, centre, spread) - np.log(total)


@pytest.mark.parametrize("seed", range(5))
def test_equals_brute_force(seed):
    data = simulate_panel(3, 2, 3, 2, scale=(-1, 2), random_state=seed)
    marks, ps, qs = range(-1, 3), [0.6, 1.3], [1.0, 1.7, 3.0]
    panel = ExpertPanelModel("map", scale=(-1, 2, 1), expert_levels=(1, 3), p=ps, q=qs)
    panel.fit(data.X, data.scores)
    expert, project = (data.X[role].factorize(sort=True)[0] for role in ("expert", "project"))

    def objective(levels, authors, experts, p, q):
        scores = log_bell(data.scores.to_numpy(), levels[:, project], q / experts[:, expert], marks)
        return scores.sum(axis=1) + log_bell(levels, authors[:, [0, 1, 0]], p, marks).sum(axis=1)

    states = np.array(list(product(*[marks] * 5, *[range(1, 4)] * 3)))
    best = max(objective(*np.split(states, [3, 5], axis=1), *pq).max() for pq in product(ps, qs))
    tables = panel.projects(), panel.authors(), panel.experts()
    found = [table["level"].sort_index().to_numpy()[None] for table in tables]
    assert panel.is_exact_
    assert panel.log_probability_ == pytest.approx(best)
    assert objective(*found, panel.p_, panel.q_)[0] == pytest.approx(best)


@pytest.mark.parametrize("k", [2, 4])
def test_beats_the_mean_and_does_not_collapse(k):
    for seed in range(3):
        data = simulate_panel(scores_per_project=k, random_state=seed)
        panel = ExpertPanelModel("map").fit(data.X, data.scores)
        projects = panel.projects()
        errors = projects[["level", "mean_score"]].sub(data.projects, axis=0).pow(2).mean()
        assert errors["level"] < errors["mean_score"]
        assert projects.groupby("author")["level"].std().mean() > 0.3
        assert not panel.is_exact_


def test_ranges_are_kept_on_a_scale_of_halves():
    data = simulate_panel(30, 6, 8, random_state=0)
    panel = ExpertPanelModel("map", author_levels=(2, 3.5), expert_levels=(2, 3), p=0.4, q=1.5)
    panel.fit(data.X, 3 + data.scores / 2)
    assert set(panel.authors()["level"]) <= {2, 2.5, 3, 3.5}
    assert set(panel.experts()["level"]) == {2, 3}
    assert (panel.p_, panel.q_) == pytest.approx((0.4, 1.5))
    assert "low" not in panel.projects()


def test_without_authors_a_unanimous_score_is_the_level():
    X = [(expert, project) for project in "ABC" for expert in "xy"]
    panel = ExpertPanelModel("map").fit(X, [1, 1, 3, 3, 5, 5])
    assert panel.projects()["level"].to_dict() == {"C": 5, "B": 3, "A": 1}
    assert panel.predict([("x", "B")]) == pytest.approx(3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"p": 0}, "p must be"),
        ({"q": "wide"}, "q must be"),
        ({"expert_levels": (0, 5)}, "must be positive"),
        ({"author_levels": (3, 1)}, "author_levels must be"),
        ({"scale": (0, 500)}, "at most 101 marks"),
    ],
)
def test_bad_ranges(settings, message):
    with pytest.raises(ValueError, match=message):
        ExpertPanelModel("map", **settings).fit([("x", "A"), ("y", "A")], [1, 2])
