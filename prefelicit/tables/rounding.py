"""How far numbers can differ through rounding alone."""

import numpy as np

from prefelicit.core.arrays import Floats

_MOST_DECIMALS = 8


def rounding_error(size: float) -> float:
    """Return the most that arithmetic, or single precision, changes numbers up to `size`.

    Single precision is allowed for only in the small decimals. Otherwise moments a minute apart,
    in seconds since 1970, would be equal.
    """
    return max(1e-12 * size, min(2.4e-7 * size, 1e-5), 1e-13)


def last_digit(values: Floats) -> float:
    """Return the unit of the last decimal that any value has, or 0 if they were not rounded.

    >>> last_digit(np.array([0.25, 3])), last_digit(np.array([20, 30])), last_digit(np.r_[1 / 3])
    (0.01, 1.0, 0.0)
    """
    for decimals in range(_MOST_DECIMALS + 1):
        digits = values * 10.0**decimals
        if np.abs(digits - digits.round()).max() < 1e-3 and digits.round().any():
            return 10.0**-decimals
    return 0.0
