"""Vorobev's estimate: the levels C, L and E and the spreads p and q of greatest joint probability.

    Σ_scores ln P(score | L, q / E) + Σ_projects ln P(L | C, p)

Given E, p and q, the network of one author is a tree, so the best C and L are found exactly.
The search is therefore over E, p and q alone: exhaustive if the space is small, and otherwise
by coordinate ascent.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.panel.estimates import Estimates, Fit, MarkPredictor
from prefelicit.panel.jury import Jury, blocks
from prefelicit.panel.laws import log_bell
from prefelicit.panel.ranges import SearchRanges

_BUDGET = 3e7  # array elements that one pass over trial settings may touch
_MIN_IMPROVEMENT = 1e-9


@dataclass(frozen=True)
class JointMap:
    fit: Fit
    log_probability: float
    is_exact: bool


def fit_joint_map(jury: Jury, ranges: SearchRanges, start: Floats, max_iter: int) -> JointMap:
    """Maximise the joint probability. `start` holds a first guess at the projects' levels."""
    search = _MapSearch(jury, ranges)
    sizes = [len(ranges.experts)] * jury.n_experts + [len(ranges.p), len(ranges.q)]
    is_exact = np.log(sizes).sum() + np.log(search.cost) <= np.log(10 * _BUDGET)
    if is_exact:
        settings = np.indices(sizes, np.int16).reshape(len(sizes), -1).T
        setting, n_iter, converged = search.best(settings)[0], 1, True
    else:
        setting, n_iter, converged = search.climb(np.rint(start).astype(np.intp), max_iter)
    authors, projects = search.levels(setting)
    p, q = float(ranges.p[setting[-2]]), float(ranges.q[setting[-1]])
    spreads = q / ranges.experts[setting[:-2]]
    points = [projects, ranges.authors[authors], np.log(spreads), np.zeros(jury.n_experts)]
    of_authors = np.exp(search.transitions[setting[-2], authors])
    known = np.eye(jury.top + 1)[projects]
    predictor = MarkPredictor(
        np.vstack([known, of_authors, known.mean(axis=0)]), np.append(spreads, np.median(spreads))
    )
    estimates = Estimates(*(np.array([point, np.zeros(len(point))]) for point in points))
    fit = Fit(estimates, [predictor], np.ones(1), p, q, n_iter, converged)
    return JointMap(fit, search.best(setting[None])[1], bool(is_exact))


class _MapSearch:
    """A setting is a row of positions in the ranges: one for each expert, then p's and q's."""

    def __init__(self, jury: Jury, ranges: SearchRanges) -> None:
        self.jury, self.ranges = jury, ranges
        self.n_marks = jury.top + 1
        self.marks = np.rint(jury.scores).astype(np.intp)
        spreads = ranges.q[:, None, None] / ranges.experts[:, None]
        # Axes: q, E, L, score; and p, C, L.
        self.bells = log_bell(np.arange(self.n_marks), spreads, jury.top)
        self.transitions = log_bell(ranges.authors, ranges.p[:, None], jury.top)
        self.named = np.flatnonzero(jury.author < jury.n_named_authors)
        self.anonymous = np.flatnonzero(jury.author >= jury.n_named_authors)
        self._by_project = _indicator_matrix(jury.project, jury.n_projects)
        self._by_author = _indicator_matrix(jury.author[self.named], jury.n_named_authors)
        self.cost = self.n_marks * (len(self.marks) + len(self.named) * len(ranges.authors))

    def best(self, settings: Ints) -> tuple[Ints, float]:
        """Return the best of the settings, each with its best levels, and its log probability."""
        values = np.empty(len(settings))
        for rows in blocks(len(settings), max(1, int(2e6 / self.cost))):
            projects, authors = self._profile(settings[rows])
            values[rows] = authors.max(axis=2).sum(axis=0)
            values[rows] += projects[self.anonymous].max(axis=2).sum(axis=0)
        return settings[values.argmax()], float(values.max())

    def levels(self, setting: Ints) -> tuple[Ints, Ints]:
        """Return the best authors' and projects' levels under one setting."""
        projects, authors = (values[:, 0] for values in self._profile(setting[None]))
        best = authors.argmax(axis=1)
        projects[self.named] += self.transitions[setting[-2], best[self.jury.author[self.named]]]
        return best, projects.argmax(axis=1)

    def climb(self, projects: Ints, max_iter: int) -> tuple[Ints, int, bool]:
        """Alternate between levels and setting; when that stalls, try the neighbouring settings."""
        setting, value = self.best(self._setting_for(projects)[None])
        for n_iter in range(1, max_iter + 1):
            trial, trial_value = self.best(self._setting_for(self.levels(setting)[1])[None])
            if trial_value < value + _MIN_IMPROVEMENT and 3 * len(setting) * self.cost < _BUDGET:
                trial, trial_value = self.best(self._neighbours(setting))
            if trial_value < value + _MIN_IMPROVEMENT:
                return setting, n_iter, True
            setting, value = trial, trial_value
        return setting, max_iter, False

    def _profile(self, settings: Ints) -> tuple[Floats, Floats]:
        """Return the log probability of each project's scores at each level, and of each author's
        at each level with their projects at their best. Settings are the middle axis."""
        own = settings.T[self.jury.expert]
        scores = self.bells[settings[:, -1], own, :, self.marks[:, None]]
        projects = _sum_by_group(self._by_project, scores)
        transitions, named = self.transitions[settings[:, -2]], projects[self.named]
        best = np.full((len(named), *transitions.shape[:2]), -np.inf)
        for level in range(self.n_marks):
            np.maximum(best, named[:, :, level, None] + transitions[:, :, level], out=best)
        return projects, _sum_by_group(self._by_author, best)

    def _setting_for(self, projects: Ints) -> Ints:
        """Return the best setting given the projects' levels."""
        jury, n_marks = self.jury, self.n_marks
        cells = projects[jury.project] * n_marks + self.marks
        ones = np.ones(len(cells))
        counts = sparse.csr_array((ones, (jury.expert, cells)), (jury.n_experts, n_marks**2))
        by_q = [(counts @ bell.reshape(len(bell), -1).T).max(axis=1).sum() for bell in self.bells]
        q = int(np.argmax(by_q))
        experts = (counts @ self.bells[q].reshape(-1, n_marks**2).T).argmax(axis=1)
        levels = self._by_author @ np.eye(n_marks)[projects[self.named]]
        p = np.argmax([(levels @ rule.T).max(axis=1).sum() for rule in self.transitions])
        return np.append(experts, [p, q])

    def _neighbours(self, setting: Ints) -> Ints:
        """Every setting that differs in one place, or in q with all experts a level up or down."""
        ranges = self.ranges
        sizes = [len(ranges.experts)] * self.jury.n_experts + [len(ranges.p), len(ranges.q)]
        moves = np.array([(place, new) for place, size in enumerate(sizes) for new in range(size)])
        singles = np.tile(setting, (len(moves), 1))
        singles[np.arange(len(moves)), moves[:, 0]] = moves[:, 1]
        shifted = [
            [*np.clip(setting[:-2] + shift, 0, sizes[0] - 1), setting[-2], q]
            for shift, q in product((-1, 1), range(sizes[-1]))
        ]
        return np.vstack([singles, shifted])


def _indicator_matrix(groups: Ints, n_groups: int) -> sparse.csr_array:
    members = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(groups)), (groups, members)), (n_groups, len(groups)))


def _sum_by_group(indicators: sparse.csr_array, values: Floats) -> Floats:
    _, n_settings, n_levels = values.shape
    sums = indicators @ values.reshape(len(values), n_settings * n_levels)
    return sums.reshape(len(sums), n_settings, n_levels)
