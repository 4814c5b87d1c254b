"""Reading weights as numbers of answers."""

from prefelicit.core.arrays import Floats


def as_counts(weights: Floats | None) -> Floats | None:
    """Scale weights that are all below 1 so that the positive ones average 1.

    They are shares, which say only how the rows compare. Taken as counts, they would leave less
    evidence than the prior holds.

    >>> import numpy as np
    >>> as_counts(np.array([0.25, 0.75, 0])), as_counts(np.array([0.5, 1]))
    (array([0.5, 1.5, 0. ]), array([0.5, 1. ]))
    """
    if weights is None or not 0 < weights.max() < 1:
        return weights
    # Dividing by the largest first makes equal weights exactly 1.
    ratios = weights / weights.max()
    return ratios / ratios[ratios > 0].mean()
