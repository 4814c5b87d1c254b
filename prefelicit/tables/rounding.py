"""How far numbers can differ through rounding alone."""

import numpy as np

from prefelicit.core.arrays import Floats

_MOST_DECIMALS = 8


def rounding_error(size: float) -> float:
    """Return the most that arithmetic, or single precision, changes numbers up to `size`.

    Single precision, whose errors grow as larger numbers are subtracted, is allowed for only in the
    small decimals. Otherwise moments a minute apart, in seconds since 1970, would be equal.
    """
    return max(1e-12 * size, 1e-5 * min(size, 1), 1e-13)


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


def common_step(values: Floats) -> float:
    """Return the largest step of which all values are multiples, or 0 if they were not rounded.

    >>> common_step(np.array([0.25, 3])), common_step(np.array([20, 35]))
    (0.25, 5.0)
    """
    digit = last_digit(values)
    if not digit or np.abs(values).max() > digit * 2**53:
        return digit
    return digit * int(np.gcd.reduce((values / digit).round().astype(np.int64)))
