"""Drawing a user's unknown tastes so that no draw prefers an option's worse copy.

Normal tastes give every slope some chance of the wrong sign. So among copies, the options of a
slate that are equal in all free variables, the utility is taken as a sum of parts that each keep
the directions, and a draw z only scales those parts:

    u_i(z) = u_i + r · z + Σ_p (part_ip - part_p) clip(a_p · z, -c, c),    c < 1.

The centres r and part_p, and the loadings a_p, are a ridge regression of the copies' roots on
their parts. The clip is symmetric, so the mean utility stays. An option with no copy keeps its
normal draws.
"""

from collections.abc import Iterator

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups, run_starts
from prefelicit.core.pairs import fingerprints
from prefelicit.preference.monotone.curves import Monotone

# Weights fall by a factor of e over this many logits, so a hopeless copy does not sway the others.
_REACH = 4.0
_RIDGE = 0.01  # squared logits
_LARGEST_CHANGE = 0.95  # c. At 1, some draws would not mind any price.


def find_copies(monotone: Monotone, options: Floats, size: int) -> Iterator[Ints]:
    """Yield (sets, copies) rows of (n, variables) options, which come in slates of one size."""
    keys = fingerprints(np.delete(options.T, monotone.variables, axis=0))
    order = np.lexsort((keys, np.arange(len(keys)) // size))
    starts = run_starts(keys[order])
    starts[::size] = True
    return (order[rows] for rows in Groups(starts.cumsum() - 1).by_size())


def copy_noise(utility: Floats, curves: Floats, roots: Floats, draws: Floats) -> Floats:
    """Return u(z) - u, of shape (sets, copies, draws), for equally large sets of copies.

    Parameters
    ----------
    utility : (sets, copies)
    curves : (sets, copies, features), which `Monotone` may scale without breaking a direction.
    roots : (sets, copies, d), as `People.roots` gives them.
    draws : (d, draws), standard normal.
    """
    rest = utility - curves.sum(axis=2)
    parts = np.concatenate([curves, rest[..., None]], axis=2)
    weights = np.exp((utility - utility.max(axis=1, keepdims=True)) / _REACH)[:, None]
    shares = weights / weights.sum(axis=2, keepdims=True)
    parts -= shares @ parts
    weighted = parts.mT * weights
    gram = weighted @ parts + _RIDGE * np.eye(parts.shape[2])
    loadings = np.linalg.solve(gram, weighted) @ roots
    drawn = np.concatenate([shares @ roots, loadings], axis=1) @ draws
    drawn[:, 1:].clip(-_LARGEST_CHANGE, _LARGEST_CHANGE, out=drawn[:, 1:])
    return np.concatenate([np.ones_like(rest[..., None]), parts], axis=2) @ drawn
