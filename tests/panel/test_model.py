import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks import panel_peers as peers
from benchmarks.panel_accuracy import real_split
from prefelicit import ExpertPanelModel, load, save
from prefelicit.panel import simulate_panel


def fit(scores, **settings):
    return ExpertPanelModel(**settings).fit(scores, scores["score"])


def rmse(levels, truth):
    return np.sqrt(((levels - truth) ** 2).mean(skipna=False))


def coverage(table, truth):
    return truth[table.index].between(table["low"], table["high"]).mean()


@pytest.fixture
def scores():
    return peers.habits_panel(0, n_projects=40, n_experts=6, scale=(1, 7, 1))[0]


def test_where_the_papers_model_holds():
    rows = []
    for seed in range(12):
        data = simulate_panel(random_state=seed)
        panel = ExpertPanelModel().fit(data.X, data.scores)
        projects = panel.projects()
        errors = [rmse(projects[name], data.projects) for name in ("level", "mean_score")]
        order = panel.experts()["level"].corr(data.experts, method="spearman")
        covered = coverage(projects, data.projects), coverage(panel.authors(), data.authors)
        rows.append([*errors, order, *covered])
    ours, mean, order, *covered = np.mean(rows, axis=0)
    assert ours < 0.71 * mean
    assert order > 0.85
    assert covered == pytest.approx([0.95, 0.95], abs=0.035)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("name", peers.REAL)
def test_beats_mean_and_shrinkage_on_real_panels(reference_data, name, k):
    panel = pd.read_csv(reference_data / "panels" / peers.REAL[name])
    splits = [real_split(panel, k, seed) for seed in range(8 if name == "nflx" else 2)]
    ours, *rivals = (
        np.mean([rmse(method(kept), truth) for kept, truth in splits])
        for method in (peers.default, peers.plain_mean, peers.shrinkage)
    )
    assert ours < min(rivals)


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"scale": (1, 5, 0.5)},
        {"scale": (0, 1, 1e-6)},
        {"gain": 0.3},
        {"k": 1},
        {"k": 1, "scale": (1, 5, 1), "noise": 0.15},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*share no expert")
def test_other_kinds_of_panel_get_better_levels_and_honest_intervals(design):
    rows = []
    for seed in range(6):
        scores, truth = peers.habits_panel(seed, **design)
        table = fit(scores).projects()
        ratio = rmse(table["level"], truth) / rmse(table["mean_score"], truth)
        rows.append([ratio, coverage(table, truth)])
    ratio, covered = np.mean(rows, axis=0)
    assert ratio < 0.88
    assert 0.91 < covered < 0.99


@pytest.mark.parametrize("constant", [1, 4, 7])
def test_a_constant_expert_comes_last_and_moves_no_level(scores, constant):
    lazy = scores.drop_duplicates("project").assign(expert=99, score=constant)
    alone = pd.DataFrame({"expert": [99], "project": [500], "author": [0], "score": [constant]})
    panel = fit(pd.concat([scores, lazy, alone]), scale=(1, 7))
    projects = panel.projects()
    assert rmse(projects["level"].drop(500), fit(scores, scale=(1, 7)).projects()["level"]) < 0.02
    assert projects["se"].idxmax() == 500
    assert panel.experts().index[-1] == 99
    assert np.isfinite(panel.experts()).all(axis=None)
    assert panel.predict(lazy) == pytest.approx(constant)


def test_a_nearly_constant_expert_comes_last(scores):
    lazy = scores.drop_duplicates("project").assign(expert=99, score=[3, 5] + [4] * 38)
    panel = fit(pd.concat([scores, lazy]))
    assert panel.experts().index[-1] == 99
    assert panel.projects()["level"].corr(fit(scores).projects()["level"]) > 0.99


def test_offsets_are_recovered(scores):
    before = fit(scores, scale=(-9, 19)).experts()["offset"]
    scores.loc[scores["expert"] == 0, "score"] += 3
    change = fit(scores, scale=(-9, 19)).experts()["offset"] - before
    assert change[0] - change.drop(0).mean() == pytest.approx(3, abs=0.3)


@given(
    st.dictionaries(st.tuples(st.integers(0, 3), st.integers(0, 4)), st.integers(1, 5), min_size=1),
    st.sampled_from(["posterior", "map"]),
)
@pytest.mark.filterwarnings("ignore:.*share no expert")
def test_any_small_panel_gives_finite_levels_on_the_scale(cells, method):
    X = [(expert, project, project // 2) for expert, project in cells]
    panel = ExpertPanelModel(method, scale=(1, 5)).fit(X, list(cells.values()))
    for table in panel.projects(), panel.authors():
        assert table["level"].between(1, 5).all()
        if method == "posterior":
            assert ((table["low"] < table["level"]) & (table["level"] < table["high"])).all()
    assert np.isfinite(panel.experts()).all(axis=None)


def test_row_order_ids_and_units_change_nothing(scores):
    expected = fit(scores).projects()["level"].sort_index().to_numpy()
    other = scores.sample(frac=1, random_state=0)
    other["expert"] = "judge " + (9 - other["expert"]).astype(str)
    other["score"] = 10 - other["score"] / 2
    levels = fit(other).projects()["level"].sort_index().to_numpy()
    np.testing.assert_allclose(2 * (10 - levels), expected, atol=1e-3)


def test_predicts_new_experts_projects_and_authors(scores):
    panel = fit(scores)
    projects, authors = panel.projects(), panel.authors()
    rows = [("new", str(projects.index[0]), None), ("new", "new", authors.index[-1])]
    known, by_author, unknown = panel.predict([*rows, ("new", "new", "new")])
    assert known == pytest.approx(projects["level"].iloc[0], abs=0.05)
    assert by_author == pytest.approx(authors["level"].iloc[-1], abs=0.05)
    assert unknown == pytest.approx(scores["score"].mean(), abs=0.2)


def test_cross_validates(scores):
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(ExpertPanelModel(), {"method": ["map", "posterior"]}, cv=folds)
    search.fit(scores.drop(columns="score"), scores["score"])
    assert search.best_params_ == {"method": "posterior"}
    by_mean = []
    for train, test in folds.split(scores):
        guess = scores["project"][test].map(peers.plain_mean(scores.iloc[train]))
        by_mean.append(r2_score(scores["score"][test], guess.fillna(scores["score"].mean())))
    assert search.best_score_ > np.mean(by_mean) + 0.1


@pytest.mark.parametrize("method", ["posterior", "map"])
def test_saves_and_loads(scores, tmp_path, method):
    scores.loc[scores["expert"] == 0, "score"] = 4
    panel = fit(scores, method=method)
    save(panel, tmp_path / "panel.skops")
    loaded = load(tmp_path / "panel.skops")
    pd.testing.assert_frame_equal(loaded.projects(), panel.projects())
    np.testing.assert_array_equal(loaded.predict(scores), panel.predict(scores))


def test_says_when_it_is_unfitted_or_unsettled(scores):
    with pytest.raises(NotFittedError):
        ExpertPanelModel().projects()
    with pytest.warns(ConvergenceWarning, match="after 2 sweeps"):
        fit(scores, max_iter=2)
