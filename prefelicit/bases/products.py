"""Building blocks of bases whose functions are products of functions of one variable."""

import numpy as np

from prefelicit.core.arrays import Floats, Ints

# Above this many columns, a loop that stays in cache beats gathering whole matrices.
_LOOP_FROM = 1_500


def chebyshev(values: Floats, top: int) -> np.ndarray:
    """Return cos(k arccos(values)) for k = 0..top, along a new first axis."""
    powers = np.polynomial.chebyshev.chebvander(values, top)
    return powers.transpose(-1, *range(values.ndim))


def multiply_rows(rows: Floats, factors: Ints) -> Floats:
    """Return, for each row of `factors`, the product of the rows that it lists.

    `rows[0]` must be all ones: 0 pads the end of a short list.
    """
    if rows.shape[1] < _LOOP_FROM or factors.shape[1] == 1:
        products = rows[factors[:, 0]]
        for column in factors.T[1:]:
            products *= rows[column]
        return products
    products = np.empty((len(factors), rows.shape[1]), rows.dtype)
    for out, (first, second, *others) in zip(products, factors.tolist(), strict=True):
        np.multiply(rows[first], rows[second], out=out)
        for other in filter(None, others):
            out *= rows[other]
    return products
