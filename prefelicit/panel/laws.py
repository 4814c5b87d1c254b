"""The two distributions of a score given a level, both in steps of the scale."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from prefelicit.core.arrays import Floats
from prefelicit.panel.scale import MAX_MARKS


def log_bell(centres: ArrayLike, spreads: ArrayLike, top: int) -> Floats:
    """Vorobev's law: a normal density at the marks 0..top, normalised. Marks are the last axis.

    >>> np.exp(log_bell(0, 1, top=2)).round(3)
    array([0.574, 0.348, 0.078])
    """
    distance = np.arange(top + 1) - np.asarray(centres)[..., None]
    exponent = -0.5 * (distance / np.asarray(spreads)[..., None]) ** 2
    exponent -= exponent.max(axis=-1, keepdims=True)
    return exponent - np.log(np.exp(exponent).sum(axis=-1, keepdims=True))


def density(z: Floats) -> Floats:
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def rounded_mean(centres: Floats, spreads: Floats | float, top: int) -> Floats:
    """Return the mean of a normal variable that is rounded to the nearest of the marks 0..top."""
    if top < MAX_MARKS:
        mean = np.zeros(np.broadcast(centres, spreads).shape)
        for mark in range(1, top + 1):
            mean += ndtr((centres - mark + 0.5) / spreads)
        return mean
    above_bottom, above_top = centres / spreads, (centres - top) / spreads
    return spreads * (
        above_bottom * ndtr(above_bottom)
        + density(above_bottom)
        - above_top * ndtr(above_top)
        - density(above_top)
    )
