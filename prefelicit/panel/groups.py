"""Groups of projects that share no expert.

If one group's scores are higher, its projects may be better or its experts more lenient, and the
scores cannot tell which. The fit splits the gap by its priors, so the intervals must allow for
either cause alone.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from prefelicit.core.arrays import Floats, Ints
from prefelicit.panel.constants import find_constants
from prefelicit.panel.estimates import Estimates
from prefelicit.panel.jury import Jury


@dataclass(frozen=True)
class Subjuries:
    """The group of each project and of each expert: 0 for the one with most projects, and so on."""

    projects: Ints
    experts: Ints

    def describe(self) -> str:
        return (
            f"The projects fall into {self.projects.max() + 1:,} groups that share no expert. The "
            "scores cannot tell a better group from a more lenient jury, so compare projects only "
            "within a group."
        )


def find_groups(jury: Jury) -> Subjuries | None:
    """Return the groups, or None if there is one. An expert with one constant score links none."""
    rows = np.isnan(find_constants(jury))[jury.expert]
    if not rows.any():
        return None
    n = jury.n_projects
    ends = jury.project[rows], n + jury.expert[rows]
    links = sparse.coo_array((np.ones(len(ends[0])), ends), shape=(n + jury.n_experts,) * 2)
    labels = csgraph.connected_components(links, directed=False)[1]
    # Whoever is left without a score has a level from the priors alone, and joins the largest.
    is_alone = np.bincount(labels)[labels] == 1
    sizes = np.bincount(labels[:n], ~is_alone[:n], labels.max() + 1)
    groups = np.argsort(np.argsort(-sizes, kind="stable"))[labels] * ~is_alone
    return Subjuries(groups[:n], groups[n:]) if groups.any() else None


def widened(estimates: Estimates, jury: Jury, groups: Subjuries) -> Estimates:
    """Add the mean squared error under two equally likely truths: equal juries, or equal groups."""
    leniency = _group_leads(estimates.offsets[0], groups.experts)
    merit = _group_leads(estimates.projects[0], groups.projects)
    errors = np.array([leniency, merit])
    of_projects = errors[:, groups.projects]
    of_authors = (jury.by_author(of_projects) / np.bincount(jury.author))[:, : jury.n_named_authors]

    def wider(moments: Floats, errors: Floats) -> Floats:
        return np.array([moments[0], moments[1] + (errors**2).mean(axis=0)])

    return replace(
        estimates,
        projects=wider(estimates.projects, of_projects),
        authors=wider(estimates.authors, of_authors),
        offsets=wider(estimates.offsets, errors[:, groups.experts]),
    )


def _group_leads(values: Floats, groups: Ints) -> Floats:
    return np.bincount(groups, values) / np.bincount(groups) - values.mean()
