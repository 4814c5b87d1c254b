"""Moving users' tastes to where their own answers need no mending.

Tastes are learned as if any slope were allowed. Flattening a slope afterwards would spoil what the
other tastes had learned beside it, such as a liking for the dear mode. So each posterior mean m,
of covariance C, moves to the minimum of

    (t - m)ᵀ C⁻¹ (t - m) + Σ (added(t)² + moved(t)²),

where, for each of the user's answers, `added` is what mending adds to its margin and `moved` is
the margin's change before mending. This is estimate projection, as in a constrained Kalman filter.
"""

from collections.abc import Callable

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups, run_numbers, run_starts
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.threads import map_blocks
from prefelicit.preference.monotone.mending import Mending

_STEPS = 2  # of Gauss-Newton
_NEGLIGIBLE = 0.05  # logits
_BLOCK_ROWS = 4_000


def settled_tastes(
    mend: Callable[[Floats], Mending], means: Floats, covariances: Floats, answers: EncodedPairs
) -> Floats:
    """Return the (users, d) means, moved. The answers are sorted by their users, who count from 0.

    `mend` prepares the mending of some options.
    """
    assert answers.users is not None
    users, tastes = answers.users, means.copy()

    def settle(block: tuple[slice, Groups]) -> None:
        own, part = users[block[0]], answers.take(np.arange(block[0].start, block[0].stop))
        options, owners, sides = _distinct_options(part, own)
        mending, roots = mend(options), np.sqrt(part.counts)
        added, slopes = np.zeros(len(owners)), np.zeros((len(owners), means.shape[1]))
        for _ in range(_STEPS):
            which = np.flatnonzero(np.bincount(sides.ravel()))
            added[which], slopes[which] = mending.at(tastes[owners[which]], which)
            moving = np.isin(own, own[np.abs(_margins(added, sides)) > _NEGLIGIBLE])
            if not moving.any():
                return
            sides, own, roots = sides[:, moving], own[moving], roots[moving]
            jacobian = np.stack([_margins(slopes, sides), _margins(mending.features, sides)], 1)
            excess = _margins(added, sides) + np.vecdot(jacobian[:, 0], means[own] - tastes[own])
            groups, jacobian = Groups(run_numbers(own)), jacobian * roots[:, None, None]
            moved, gradients = own[groups.starts], groups.sum(jacobian[:, 0], roots * excess)
            each_user = np.split(jacobian.reshape(-1, means.shape[1]), 2 * groups.starts[1:])
            hessians = np.array([rows.T @ rows for rows in each_user])
            tastes[moved] = means[moved] - _step(covariances[moved], hessians, gradients)

    list(map_blocks(settle, Groups(users).blocks(_BLOCK_ROWS)))
    return tastes


def _distinct_options(answers: EncodedPairs, users: Ints) -> tuple[Floats, Ints, Ints]:
    """Return the options, a choice's winner only once; their users; and each row's two, (2, n)."""
    is_new = run_starts(users)
    is_new[1:] |= np.diff(answers.a).any(axis=0)
    firsts = np.cumsum(is_new) - 1
    sides = np.array([firsts, firsts[-1] + 1 + np.arange(len(answers))])
    return np.hstack([answers.a[:, is_new], answers.b]), np.r_[users[is_new], users], sides


def _margins(values: Floats, sides: Ints) -> Floats:
    return values.take(sides[0], axis=0) - values.take(sides[1], axis=0)


def _step(covariances: Floats, hessians: Floats, gradients: Floats) -> np.ndarray:
    """Return (C⁻¹ + H)⁻¹ g for each user, without inverting C."""
    matrices = np.eye(gradients.shape[1]) + covariances @ hessians
    return np.linalg.solve(matrices, covariances @ gradients[..., None])[..., 0]
