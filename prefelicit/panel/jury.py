"""Who scored what, as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from prefelicit.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Jury:
    """Scores in steps from 0 to `top`, with the expert and the project of each.

    `author` has one entry a project. A project whose author is unknown has one of its own,
    numbered after the named authors.
    """

    scores: Floats
    expert: Ints
    project: Ints
    author: Ints
    n_experts: int
    n_named_authors: int
    top: int

    @property
    def n_projects(self) -> int:
        return len(self.author)

    @property
    def n_authors(self) -> int:
        return int(self.author.max()) + 1

    def by_expert(self, values: np.ndarray) -> Floats:
        """Sum values of shape (..., n_scores) for each expert."""
        return group_sums(values, self.expert, self.n_experts)

    def by_project(self, values: Floats) -> Floats:
        """Sum values of shape (..., n_scores) for each project."""
        return group_sums(values, self.project, self.n_projects)

    def by_author(self, values: Floats) -> Floats:
        """Sum values of shape (..., n_projects) for each author."""
        return group_sums(values, self.author, self.n_authors)

    def without_repeats(self) -> "Jury":
        """Return one score for each expert and project: the mean of those given.

        An expert's second look shares the first one's view of the project, so it is no new opinion.
        """
        cells, place = np.unique(self.project * self.n_experts + self.expert, return_inverse=True)
        if len(cells) == len(place):
            return self
        project, expert = np.divmod(cells, self.n_experts)
        means = np.bincount(place, self.scores) / np.bincount(place)
        return replace(self, scores=means, expert=expert, project=project)

    def rough_spreads(self) -> tuple[float, float]:
        """Return moment estimates of the spread of all scores, and of those of one project.

        If no project has two scores, noise and real differences are not identified. The variance
        is then split evenly, which gives calibrated errors whichever of them dominates.
        """
        # Rounding adds a variance of 1/12, and the last term is a weak prior for tiny panels.
        total = self.scores.var() + 1 / 12 + (self.top / 4) ** 2 / len(self.scores)
        counts = np.bincount(self.project, minlength=self.n_projects)
        means = self.by_project(self.scores) / np.maximum(counts, 1)
        squares = ((self.scores - means[self.project]) ** 2).sum()
        within = (squares + total) / (len(self.scores) - np.count_nonzero(counts) + 2)
        return float(np.sqrt(total)), float(np.sqrt(within))


def group_sums(values: Floats, groups: Ints, n_groups: int) -> Floats:
    if values.ndim == 1:
        return np.bincount(groups, values, n_groups).astype(float, copy=False)
    return np.array([group_sums(row, groups, n_groups) for row in values])


def blocks(n_rows: int, size: int = 8192) -> list[slice]:
    """Cut rows into runs whose temporary arrays stay in the processor's cache."""
    return [slice(start, start + size) for start in range(0, n_rows, size)]
