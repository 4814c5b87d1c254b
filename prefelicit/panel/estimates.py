"""What a fit keeps: levels with their variances, and what it needs to predict a score."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.links import Floats, Ints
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
        expected = np.exp(log_bell(marks, distinct[:, None], marks[-1])) @ marks
        return np.einsum("ij,ij->i", self.levels[row], expected[position])


@dataclass(frozen=True)
class SmoothPredictor:
    """Expected scores where levels are continuous.

    `levels` and `experts` hold means and variances, in the order that `MarkPredictor` uses.
    """

    levels: Floats
    experts: Floats
    top: int

    def predict(self, expert: Ints, row: Ints) -> Floats:
        mean, variance = self.levels[:, row] + self.experts[:, expert]
        return rounded_mean(mean, np.sqrt(variance), self.top)


@dataclass(frozen=True)
class Fit:
    """The outcome of either method. `weights` are the predictors'; p and q are in steps."""

    estimates: Estimates
    predictors: list[MarkPredictor | SmoothPredictor]
    weights: Floats
    p: float
    q: float
    n_iter: int
    converged: bool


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
