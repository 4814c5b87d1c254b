"""Keeping a study's pairs mixed enough to be analysed like any others.

Well-matched opponents win half the time however long the scale is, and who met whom then repeats
the luck of earlier answers. An analysis that does not know how the pairs were chosen stretches or
shrinks the scale, and its intervals miss. A few wide pairs prevent that.

A pattern v gives each item a number. Its energy is Σ (v_a - v_b)² over the pairs put, which for
random opponents is about Σ d_i v_i², with d_i item i's count. See `rating.modes`.
"""

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints

_SHARE_OF_RANDOM = 0.5  # the least energy of the strengths
_SHARE_OF_BOUND = 0.95  # and of any pattern: more than makes a slow mode in `rating.modes`
_POWER_STEPS = 10


def unmixed_pattern(strengths: Floats, first: Ints, second: Ints, counts: Floats) -> Floats | None:
    """Return a standardised pattern in which opponents have differed too little, or None."""
    size = len(strengths)
    edges = sparse.csr_array((counts, (first, second)), shape=(size, size))
    edges = edges + edges.T
    degrees = edges.sum(axis=1) + 1e-12

    def slack(pattern: Floats, masses: Floats) -> Floats:
        """Return the gradient of half the pattern's energy, less that of its least energy."""
        centred = pattern - masses @ pattern / masses.sum()
        return degrees * pattern - edges @ pattern - masses * centred

    if strengths.std() < 1e-6:
        return None
    strengths = _standardised(strengths)
    if strengths @ slack(strengths, _SHARE_OF_RANDOM * degrees) < 0:
        return strengths
    bounds = _SHARE_OF_BOUND * (np.sqrt(np.maximum(degrees - 1, 1)) - 1) ** 2 + 1e-12 * degrees
    # The slowest modes are near the strengths, or set the middle against both ends.
    for pattern in strengths, strengths**2:
        for _ in range(_POWER_STEPS):
            pattern = pattern - slack(pattern, bounds) / degrees
        if pattern @ slack(pattern, bounds) < -1e-6:
            return _standardised(pattern)
    return None


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()
