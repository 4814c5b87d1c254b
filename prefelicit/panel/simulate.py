"""Synthetic panels drawn from Vorobev's model."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.panel.laws import log_bell


class SimulatedPanel(NamedTuple):
    """`X` and `scores` are what `fit` takes. The rest are the true levels, indexed by id."""

    X: pd.DataFrame
    scores: pd.Series
    projects: pd.Series
    authors: pd.Series
    experts: pd.Series


def simulate_panel(
    n_projects: int = 120,
    n_authors: int = 30,
    n_experts: int = 15,
    scores_per_project: int = 4,
    *,
    p: float = 1.0,
    q: float = 3.0,
    scale: tuple[int, int] = (-3, 3),
    expert_levels: tuple[int, int] = (1, 5),
    random_state: int | np.random.Generator | None = None,
) -> SimulatedPanel:
    """Draw a synthetic panel in which each project is scored by a few experts, picked at random.

    Authors' levels C and experts' levels E are uniform over the integers of `scale` and
    `expert_levels`. A project's level L is a discretised normal around C with spread `p`, and
    a score is one around L with spread `q` / E. Authors take the projects in turn.

    >>> panel = simulate_panel(n_projects=10, n_authors=5, random_state=0)
    >>> panel.X.shape, list(panel.X)
    ((40, 3), ['expert', 'project', 'author'])
    """
    if not 1 <= scores_per_project <= n_experts:
        raise ValueError(
            f"scores_per_project must be from 1 to the {n_experts} experts, not "
            f"{scores_per_project}."
        )
    if not 1 <= n_authors <= n_projects:
        raise ValueError(f"n_authors must be from 1 to the {n_projects} projects, not {n_authors}.")
    if min(p, q, expert_levels[0]) <= 0 or scale[0] >= scale[1]:
        raise ValueError("p, q and expert_levels must be positive, and scale must run upwards.")
    rng = np.random.default_rng(random_state)
    low, top = scale[0], scale[1] - scale[0]
    authors = rng.integers(0, top + 1, n_authors)
    experts = rng.integers(expert_levels[0], expert_levels[1] + 1, n_experts)
    author = np.arange(n_projects) % n_authors
    projects = _draw(log_bell(authors[author], p, top), rng)
    project = np.repeat(np.arange(n_projects), scores_per_project)
    expert = _pick_experts(n_projects, n_experts, scores_per_project, rng).ravel()
    scores = _draw(log_bell(projects[project], q / experts[expert], top), rng)

    expert_ids = _ids("expert", n_experts)
    project_ids = _ids("project", n_projects)
    author_ids = _ids("author", n_authors)
    columns = (expert_ids[expert], project_ids[project], author_ids[author[project]])
    return SimulatedPanel(
        pd.DataFrame({ids.name: ids for ids in columns}),
        pd.Series(low + scores, name="score"),
        pd.Series(low + projects, project_ids, name="level"),
        pd.Series(low + authors, author_ids, name="level"),
        pd.Series(experts, expert_ids, name="level"),
    )


def _draw(log_probabilities: Floats, rng: np.random.Generator) -> Ints:
    below = np.exp(log_probabilities[:, :-1]).cumsum(axis=1)
    return (below < rng.random((len(below), 1))).sum(axis=1)


def _pick_experts(n_projects: int, n_experts: int, size: int, rng: np.random.Generator) -> Ints:
    """Floyd's sampling without replacement, for every project at once."""
    picks = np.empty((n_projects, size), np.intp)
    for column, last in enumerate(range(n_experts - size, n_experts)):
        pick = rng.integers(0, last + 1, n_projects)
        picks[:, column] = np.where((picks[:, :column] == pick[:, None]).any(axis=1), last, pick)
    return picks


def _ids(kind: str, count: int) -> pd.Index:
    width = len(str(count))
    return pd.Index([f"{kind[0].upper()}{i + 1:0{width}}" for i in range(count)], name=kind)
