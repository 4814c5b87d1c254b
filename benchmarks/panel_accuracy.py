"""RMSE of project levels, ours beside the peers': `python -m benchmarks.panel_accuracy`.

On a real panel k random scores of each project are kept, and the truth is the mean of the rest.
Every method sees the same splits. sureal is measured if it is installed.
"""

from functools import partial

import numpy as np

from benchmarks import panel_peers as peers
from prefelicit import ExpertPanelModel
from prefelicit.panel import simulate_panel

SPLITS = 10
SIMULATIONS = 30


def real_split(panel, k, seed):
    shuffled = panel.sample(frac=1, random_state=seed)
    kept = shuffled.groupby("project").cumcount() < k
    return shuffled[kept], peers.plain_mean(shuffled[~kept])


def from_paper(k, seed):
    panel = simulate_panel(scores_per_project=k, random_state=seed)
    return panel.X.assign(score=panel.scores), panel.projects


def without_authors(seed):
    scores, truth = peers.habits_panel(seed, scale=(1, 5, 1), noise=0.15, k=2)
    return scores.drop(columns="author"), truth


def cases():
    """Yield each case's name, how to draw it, how often, and whether its truth is exact."""
    for name, panel in peers.real_panels().items():
        for k in (2, 4):
            yield f"{name}, {k} scores", partial(real_split, panel, k), SPLITS, False
    habits = peers.habits_panel
    synthetic = {
        "paper's model, 2 scores": partial(from_paper, 2),
        "paper's model, 4 scores": partial(from_paper, 4),
        "0..100, biased experts": habits,
        "0..100, unbiased experts": partial(habits, bias=0),
        "0..100, unequal use of the range": partial(habits, gain=0.3),
        "1..5 in halves": partial(habits, scale=(1, 5, 0.5)),
        "1..5, no authors, 2 scores": without_authors,
        "0..100, 1 score": partial(habits, k=1),
        "0..100, 6 projects by 3 experts": partial(habits, n_projects=6, n_experts=3),
    }
    for name, draw in synthetic.items():
        yield f"synthetic: {name}", draw, SIMULATIONS, True


def main():
    rivals = {"plain mean": peers.plain_mean, "shrinkage": peers.shrinkage}
    if peers.HAS_SUREAL:
        rivals["sureal"] = peers.sureal
    header = ["Panel", *rivals, "ours", "ours / mean", "95% intervals cover"]
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for name, draw, repeats, is_exact in cases():
        errors, covered = [], []
        for seed in range(repeats):
            scores, truth = draw(seed)
            ours = ExpertPanelModel().fit(scores, scores["score"]).projects().loc[truth.index]
            levels = [*(rival(scores) for rival in rivals.values()), ours["level"]]
            errors.append([np.sqrt(((level - truth) ** 2).mean(skipna=False)) for level in levels])
            covered.append(truth.between(ours["low"], ours["high"]).mean())
        means = np.mean(errors, axis=0)
        cells = ["" if np.isnan(mean) else f"{mean:.3f}" for mean in [*means, means[-1] / means[0]]]
        print(
            "|", " | ".join([name, *cells, f"{np.mean(covered):.1%}" * is_exact]), "|", flush=True
        )


if __name__ == "__main__":
    main()
