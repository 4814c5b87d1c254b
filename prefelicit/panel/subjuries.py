"""The extra posterior variance where groups of experts share few projects.

Message passing treats experts' offsets as independent. But a harsh sub-jury is confounded
with weak projects, so its offsets are correlated in the posterior. This module inverts the
offsets' joint precision, or for many experts samples from it, to find out how much that adds to
each level's variance.

The prior that all projects come from one population also takes part of a sub-jury's lead for
leniency. That prior may be wrong, so the square of the move that dropping it would cause is
added too. The move is slight where experts are well mixed.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from prefelicit.core.arrays import Floats
from prefelicit.panel.jury import Jury, blocks

_EXACT_EXPERTS = 1_000
# A larger panel gets as many draws as this many visits to a score pay for.
_BUDGET, _FEWEST_DRAWS, _MOST_DRAWS = 30_000_000, 32, 256
_BATCH = 8
# The gaps between sub-juries are the slowest directions, and a loose solve would miss them.
_TOLERANCE = 1e-5


def offset_variances(
    jury: Jury,
    precision: Floats,
    pulls: Floats,
    offset_variance: float,
    p_variance: float,
    author_variance: float,
) -> tuple[Floats, Floats, Floats]:
    """Return the variance that offsets add to projects and to authors, and the offsets' own.

    `precision` is that of each score's site on level + offset, `pulls` is how far each project's
    scores lie above its level, and the rest are prior variances.
    Offsets are measured from their mean.
    """
    n_experts = jury.n_experts
    scores = sparse.csr_array(
        (precision, (jury.project, jury.expert)), (jury.n_projects, n_experts)
    )
    project_variance = 1 / (jury.by_project(precision) + 1 / p_variance)
    borrowed = project_variance / p_variance
    # Minus the levels' derivatives in the offsets: `of_authors`, and `direct` for projects.
    coupling = sparse.csr_array(
        (precision * borrowed[jury.project], (jury.author[jury.project], jury.expert)),
        (jury.n_authors, n_experts),
    )
    author_precision = 1 / author_variance + jury.by_author(1 - borrowed) / p_variance
    of_authors = sparse.diags_array(1 / author_precision) @ coupling
    direct = sparse.diags_array(project_variance) @ scores
    own = jury.by_expert(precision) + 1 / offset_variance
    shares = sparse.diags_array(1 / np.maximum(jury.by_project(precision), 1e-300)) @ scores
    moves = _Precision(own, (scores, shares)).solve((scores.T @ pulls)[:, None])
    joint = _Precision(own, (scores, direct), (coupling, of_authors))
    rng = np.random.default_rng(0)

    def perturbation() -> Floats:
        """Draw from N(0, joint): perturb every factor, and eliminate projects and authors."""
        of_scores = np.sqrt(precision) * rng.standard_normal(len(precision))
        of_deviations = rng.normal(0, p_variance**-0.5, jury.n_projects)
        on_projects = jury.by_project(of_scores) + of_deviations
        on_authors = jury.by_author(borrowed * on_projects - of_deviations)
        on_authors += rng.normal(0, author_variance**-0.5, jury.n_authors)
        on_offsets = jury.by_expert(of_scores) + rng.normal(0, offset_variance**-0.5, n_experts)
        return on_offsets - direct.T @ on_projects - of_authors.T @ on_authors

    def roots() -> Iterator[Floats]:
        """Yield columns whose outer products add up to the offsets' covariance."""
        yield moves
        if n_experts <= _EXACT_EXPERTS:
            root = np.linalg.inv(np.linalg.cholesky(joint.dense())).T
            yield from (root[:, columns] for columns in blocks(n_experts, _BATCH))
            return
        n_batches = np.clip(_BUDGET // len(precision), _FEWEST_DRAWS, _MOST_DRAWS) // _BATCH
        for _ in range(n_batches):
            right = np.column_stack([perturbation() for _ in range(_BATCH)])
            yield joint.solve(right) / np.sqrt(n_batches * _BATCH)

    projects, authors = np.zeros(jury.n_projects), np.zeros(jury.n_authors)
    offsets = np.zeros(n_experts)
    for root in roots():
        centred = root - root.mean(axis=0)
        shifts = of_authors @ centred
        levels = direct @ centred + borrowed[:, None] * shifts[jury.author]
        for total, each in (projects, levels), (authors, shifts), (offsets, centred):
            total += np.einsum("ij,ij->i", each, each)
    # Message passing already includes each offset's conditional variance, so subtract it.
    alone = (1 - 1 / n_experts) / joint.diagonal
    return (
        np.maximum(projects - direct.power(2) @ alone, 0),
        np.maximum(authors - of_authors.power(2) @ alone, 0)[: jury.n_named_authors],
        offsets,
    )


class _Precision:
    """The matrix diag(own) - Σ left.T @ right, over pairs of sparse factors."""

    def __init__(self, own: Floats, *pairs: tuple[sparse.csr_array, sparse.csr_array]) -> None:
        self._own, self._pairs = own, [(left.T, right) for left, right in pairs]
        self.diagonal = own - sum(left.multiply(right).sum(axis=0) for left, right in pairs)

    def dense(self) -> Floats:
        return np.diag(self._own) - sum((left @ right).toarray() for left, right in self._pairs)

    def solve(self, columns: Floats) -> Floats:
        """Solve for all columns as one system, by preconditioned conjugate gradients."""

        def times(flat: Floats) -> Floats:
            x = flat.reshape(columns.shape)
            return self._own[:, None] * x - sum(left @ (right @ x) for left, right in self._pairs)

        matrix = LinearOperator((columns.size,) * 2, times, dtype=float)
        scales = sparse.diags_array(np.repeat(1 / self.diagonal, columns.shape[1]))
        return cg(matrix, columns.ravel(), rtol=_TOLERANCE, M=scales)[0].reshape(columns.shape)
