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

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.core.draws import drawn_values
from prefelicit.core.groups import run_starts
from prefelicit.preference.judged import Judged
from prefelicit.preference.monotone.curves import Monotone

# Weights fall by a factor of e over this many logits, so a hopeless copy does not sway the others.
_REACH = 4.0
_RIDGE = 0.01  # squared logits
_LARGEST_CHANGE = 0.95  # c. At 1, some draws would not mind any price.
_FEW_OPTIONS = 50


def held_utilities(
    monotone: Monotone, judged: Judged, slates: Ints, roots: Floats, draws: Floats
) -> Floats:
    """As `drawn_values`, for (slates, options) rows. `roots` and the result list those in turn."""
    rows, size = slates.ravel(), slates.shape[1]
    utility, keys = judged.utility[rows], _free_keys(monotone, judged.options[rows])
    order = np.lexsort((keys, np.arange(len(keys)) // size))
    starts = run_starts(keys[order])
    starts[::size] = True
    if starts.all():
        return drawn_values(utility, roots, draws)
    drawn = np.empty((len(keys), draws.shape[1]), draws.dtype)
    for places, is_real in _sets(starts):
        at = order[places]
        if at.shape[1] == 1:
            drawn[at[:, 0]] = drawn_values(utility[at[:, 0]], roots[at[:, 0]], draws)
        else:
            drawn[at] = _scaled(utility[at], judged.curves[rows[at]], roots[at], is_real, draws)
    return drawn


def _sets(starts: Mask) -> Iterator[tuple[Ints, Mask]]:
    """Yield the places of equally long runs, and which are no padding, in shape (sets, copies)."""
    firsts, sizes = starts.nonzero()[0], np.bincount(starts.cumsum())[1:]
    # For few options, one padded batch is quicker than a batch for each size.
    widths = sizes if len(starts) > _FEW_OPTIONS else np.maximum(sizes, sizes.max())
    for width in np.bincount(widths).nonzero()[0]:
        steps, chosen = np.arange(width), widths == width
        is_real = steps < sizes[chosen, None]
        yield firsts[chosen, None] + steps * is_real, is_real


def _free_keys(monotone: Monotone, options: Floats) -> Floats:
    """Return a number that copies share. Should others share it, the promise still holds."""
    factors = np.cos(np.arange(options.shape[1]))
    factors[monotone.variables] = 0
    return (options * factors).sum(axis=1)  # BLAS might round equal rows differently


def _scaled(utility: Floats, curves: Floats, roots: Floats, is_real: Mask, draws: Floats) -> Floats:
    """Return u(z). All but the draws have the leading shape (sets, copies)."""
    parts = np.concatenate([curves, (utility - curves.sum(axis=2))[..., None]], axis=2)
    gaps = utility.max(axis=1, keepdims=True) - utility
    weights = (is_real * np.exp(-gaps / _REACH))[:, None]
    shares = weights / weights.sum(axis=2, keepdims=True)
    parts -= shares @ parts
    weighted = parts.mT * weights
    gram = weighted @ parts + _RIDGE * np.eye(parts.shape[2])
    loadings = np.concatenate([np.linalg.solve(gram, weighted), shares], axis=1) @ roots
    # One product for all the sets, with the scales in front, where a clip is quickest.
    loadings = loadings.transpose(1, 0, 2).astype(draws.dtype, order="C")
    drawn = (loadings.reshape(-1, len(draws)) @ draws).reshape(*loadings.shape[:2], -1)
    drawn[:-1].clip(-_LARGEST_CHANGE, _LARGEST_CHANGE, out=drawn[:-1])
    terms = np.concatenate([parts, np.ones((*utility.shape, 1))], axis=2, dtype=draws.dtype)
    utilities = terms @ drawn.transpose(1, 0, 2)
    utilities += utility.astype(draws.dtype)[..., None]
    return utilities
