"""The sandwich estimator of covariance, for rows that are independent only between clusters.

With B the inverse Hessian and s_g the summed gradient of cluster g, out of G,

    covariance = G / (G - 1) · B (Σ_g s_g s_g.T) B.

A prior counts as independent evidence, so that what only it determines stays uncertain.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.likelihood import Terms
from prefelicit.core.newton import Design

_BLOCK_CLUSTERS = 512


def cluster_scores(
    design: Design, terms: Terms, precision: Floats, clusters: Ints
) -> sparse.csr_array:
    """Return S, with the sandwich's middle S.T S: a row for each cluster, then for each prior.

    `clusters` numbers two or more clusters from 0. The columns are those of `joint_hessian`.
    """
    count, starts = int(clusters.max()) + 1, np.arange(len(clusters) + 1)
    parts = [design.project_groups(sparse.csc_array((terms.slope, clusters, starts)))]
    if terms.threshold_hessian.size:
        members = sparse.csc_array((np.ones(len(clusters)), clusters, starts))
        parts.append(members @ terms.threshold_slopes)
    scores = sparse.hstack([sparse.csr_array(part) for part in parts])
    prior = sparse.diags_array(np.sqrt(precision), shape=(len(precision), scores.shape[1]))
    return sparse.vstack([scores * np.sqrt(count / (count - 1)), prior], format="csr")


def sandwich(scores: sparse.csr_array, bread: Floats) -> Floats:
    """Return bread.T S.T S bread."""
    return sum((block.T @ block for block in _influences(scores, bread)), np.zeros(()))


def sandwich_diagonal(scores: sparse.csr_array, bread: Floats) -> Floats:
    return sum(((block**2).sum(axis=0) for block in _influences(scores, bread)), np.zeros(()))


def _influences(scores: sparse.csr_array, bread: Floats) -> Iterator[Floats]:
    for start in range(0, scores.shape[0], _BLOCK_CLUSTERS):
        yield scores[start : start + _BLOCK_CLUSTERS] @ bread
