"""What a fit keeps: levels with their variances, and what it needs to predict a score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.panel.laws import log_bell, rounded_mean


@dataclass(frozen=True)
class Estimates:
    """Each field has shape (2, n): posterior means and variances, in steps of the scale."""

    projects: Floats
    authors: Floats
    log_spreads: Floats
    offsets: Floats


@dataclass(frozen=True)
class MarkPredictor:
    """Expected scores where levels are marks of the scale.

    `levels` has a row of probabilities for each project, then for a new project of each named
    author, then for one of a new author. `spreads` ends with that of a new expert.
    """

    levels: Floats
    spreads: Floats

    def predict(self, expert: Ints, row: Ints) -> Floats:
        marks = np.arange(self.levels.shape[1])
        distinct, position = np.unique(self.spreads[expert], return_inverse=True)
        expected = np.exp(log_bell(marks, distinct[:, None], len(marks) - 1)) @ marks
        return np.einsum("ij,ij->i", self.levels[row], expected[position])


@dataclass(frozen=True)
class SmoothPredictor:
    """Expected scores where levels are continuous.

    `levels` and `experts` hold means and variances, in the order that `MarkPredictor` uses.
    """

    levels: Floats
    experts: Floats
    gains: Floats
    middle: float
    top: int

    def predict(self, expert: Ints, row: Ints) -> Floats:
        (level, variance), (offset, noise) = self.levels[:, row], self.experts[:, expert]
        gain = self.gains[expert]
        mean = self.middle + gain * (level - self.middle) + offset
        return rounded_mean(mean, np.sqrt(gain**2 * variance + noise), self.top)


@dataclass(frozen=True)
class Fit:
    """The outcome of either method. `weights` are the predictors'; p and q are in steps."""

    estimates: Estimates
    predictors: list[Any]
    weights: Floats
    p: float
    q: float
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class ConstantsPredictor:
    """Another predictor, extended to the experts who always give one score.

    `position` is each expert's among those whom `others` knows, and `constants` is NaN for
    them. Both end with a new expert.
    """

    others: MarkPredictor | SmoothPredictor
    position: Ints
    constants: Floats

    def predict(self, expert: Ints, row: Ints) -> Floats:
        constants = self.constants[expert]
        expected = self.others.predict(self.position[expert], row)
        return np.where(np.isnan(constants), expected, constants)


@dataclass(frozen=True)
class MirroredPredictor:
    """Another predictor, turned round for the `mirrored` experts. They end with a new expert."""

    others: MarkPredictor | SmoothPredictor | ConstantsPredictor
    mirrored: Mask
    top: int

    def predict(self, expert: Ints, row: Ints) -> Floats:
        expected = self.others.predict(expert, row)
        return np.where(self.mirrored[expert], self.top - expected, expected)


def moments(probabilities: Floats) -> Floats:
    """Return the means and variances of distributions over marks, which are the first axis."""
    marks = np.arange(len(probabilities))
    mean = marks @ probabilities
    return np.array([mean, np.maximum(marks**2 @ probabilities - mean**2, 0)])


def blend(parts: list[Floats], weights: Floats) -> Floats:
    """Return the means and variances of a mixture, from those of its parts."""
    means, variances = np.swapaxes(parts, 0, 1)
    mean = weights @ means
    return np.array([mean, weights @ (variances + (means - mean) ** 2)])
