"""The extra posterior variance where groups of experts share few projects.

Message passing treats experts' offsets as independent. But a harsh sub-jury is confounded
with weak projects, so its offsets are correlated in the posterior. This module inverts the
offsets' joint precision to find out how much that adds to each level's variance.

The prior that all projects come from one population also takes part of a sub-jury's lead for
leniency. That prior may be wrong, so the square of the move that dropping it would cause is
added too. The move is slight where experts are well mixed.
"""

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.panel.jury import Jury, blocks

MAX_EXPERTS = 1000
_MAX_OPERATIONS = 3e10


def offset_variances(
    jury: Jury,
    precision: Floats,
    pulls: Floats,
    offset_variance: float,
    p_variance: float,
    author_variance: float,
) -> tuple[Floats, Floats, Floats] | None:
    """Return the variance that offsets add to projects and to authors, and the offsets' own.

    `precision` is that of each score's site on level + offset, `pulls` is how far each project's
    scores lie above its level, and the rest are prior variances.
    Offsets are measured from their mean. A panel too large to invert gives None.
    """
    n_experts = jury.n_experts
    if n_experts > MAX_EXPERTS or jury.n_projects * n_experts**2 > _MAX_OPERATIONS:
        return None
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
    own = np.diag(jury.by_expert(precision) + 1 / offset_variance)
    shares = sparse.diags_array(1 / np.maximum(jury.by_project(precision), 1e-300)) @ scores
    moves = np.linalg.solve(own - (scores.T @ shares).toarray(), scores.T @ pulls)
    moves -= moves.mean()
    joint = own - (scores.T @ direct).toarray() - (coupling.T @ of_authors).toarray()
    covariance = np.linalg.inv(joint)
    covariance -= covariance.mean(axis=0)
    covariance -= covariance.mean(axis=1, keepdims=True)
    covariance += np.outer(moves, moves)

    projects = np.empty(jury.n_projects)
    for rows in blocks(jury.n_projects, 2048):
        slopes = direct[rows].toarray()
        slopes += borrowed[rows, None] * of_authors[jury.author[rows]].toarray()
        projects[rows] = np.einsum("ij,ij->i", slopes @ covariance, slopes)
    named = of_authors[: jury.n_named_authors]
    authors = named.multiply(named @ covariance).sum(axis=1)
    # Message passing already includes each offset's conditional variance, so subtract it.
    alone = (1 - 1 / n_experts) / joint.diagonal()
    return (
        np.maximum(projects - direct.power(2) @ alone, 0),
        np.maximum(authors - named.power(2) @ alone, 0),
        np.maximum(covariance.diagonal(), 0),
    )
