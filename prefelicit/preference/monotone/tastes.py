"""Moving users' tastes to where their own answers need no mending.

Tastes are learned as if any slope were allowed. Flattening a slope afterwards would spoil what the
other tastes had learned beside it, such as a liking for the dear mode. So each posterior mean m,
of covariance C, moves to the minimum of

    (t - m)ᵀ C⁻¹ (t - m) + Σ (added(t)² + moved(t)²),

where, for each of the user's answers, `added` is what mending adds to its margin and `moved` is
the margin's change before mending. This is estimate projection, as in a constrained Kalman filter.
"""

from functools import partial

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.groups import Groups, run_numbers
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.threads import map_blocks
from prefelicit.preference.monotone.factored import Factored

_STEPS = 3  # of Gauss-Newton
_NEGLIGIBLE = 0.05  # logits
_BLOCK_ROWS = 2_000


def settled_tastes(
    tables: Factored, readouts: Floats, means: Floats, covariances: Floats, answers: EncodedPairs
) -> Floats:
    """Return the (users, d) means, moved. The answers are sorted by their users, who count from 0.

    `readouts` holds the population's coefficients, and then each direction of taste.
    """
    assert answers.users is not None
    users, tastes = answers.users, means.copy()

    def settle(block: tuple[slice, Groups]) -> None:
        rows = np.arange(len(users))[block[0]]
        for _ in range(_STEPS):
            mending = partial(tables.mending, readouts=readouts, tastes=tastes[users[rows]])
            sides = mending(answers.a[:, rows]), mending(answers.b[:, rows])
            added, slopes, features = map(np.subtract, *sides)
            moving = np.isin(users[rows], users[rows[np.abs(added) > _NEGLIGIBLE]])
            if not len(rows := rows[moving]):
                return
            added, slopes, own = added[moving], slopes[moving], users[rows]
            added += np.vecdot(slopes, means[own] - tastes[own])
            groups = Groups(run_numbers(own))
            jacobian = np.stack([slopes, features[moving]], axis=1)
            weighted = jacobian * answers.counts[rows, None, None]
            hessians = groups.sum((weighted.mT @ jacobian).reshape(len(rows), -1))
            gradients = groups.sum(weighted[:, 0] * added[:, None])
            moved = own[groups.starts]
            tastes[moved] = means[moved] - _step(covariances[moved], hessians, gradients)

    list(map_blocks(settle, list(Groups(users).blocks(_BLOCK_ROWS))))
    return tastes


def _step(covariances: Floats, hessians: Floats, gradients: Floats) -> np.ndarray:
    """Return (C⁻¹ + H)⁻¹ g for each user, without inverting C."""
    matrices = np.eye(gradients.shape[1]) + covariances @ hessians.reshape(covariances.shape)
    return np.linalg.solve(matrices, covariances @ gradients[..., None])[..., 0]
