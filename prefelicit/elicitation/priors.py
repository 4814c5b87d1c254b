"""What is believed before the first answer: a few hypotheses about the person, and their odds.

A hypothesis is a level of noise and a shape. A shape gives the standard deviation, across the
options, of each kind of term: lines, curves, products, a model's tastes, and each option's own
appeal, which its features do not explain.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from prefelicit.core.arrays import Floats

TASTES, OWN = 3, 4

Shapes = dict[tuple[float, float, float, float, float], float]

_NOISES = {0.03: 0.2, 0.12: 0.33, 0.4: 0.3, 1.1: 0.17}
_FROM_FEATURES: Shapes = {
    (1.0, 0.02, 0.02, 0, 0.01): 0.77,
    (0.7, 0.7, 0.15, 0, 0.05): 0.14,
    (0.7, 0.3, 0.7, 0, 0.05): 0.07,
    (0.5, 0.3, 0.3, 0, 0.8): 0.02,
}
# Among few options, more of the utility is likely to be unexplained by the features.
_FROM_FEW: Shapes = dict(zip(_FROM_FEATURES, [0.35, 0.15, 0.1, 0.4], strict=True))
_FROM_NAMES: Shapes = {(0, 0, 0, 0, 1.0): 1.0}
_FEW = 30

# A model states the noise in its own logits, but one person may be far more or less sure.
_MODEL_NOISES = {0.3: 0.25, 1.0: 0.75}
_FROM_MODEL: Shapes = {
    (0.05, 0.02, 0.02, 1.0, 0.01): 1.0,
    (0.5, 0.1, 0.1, 1.0, 0.02): 1.0,
    (2.0, 0.2, 0.2, 1.0, 0.05): 1.0,
    (1.0, 1.0, 0.5, 1.0, 0.7): 1.0,
}
_ODDS_WITH_TASTES = [0.8, 0.13, 0.05, 0.02]
_ODDS_WITHOUT_TASTES = [0.2, 0.5, 0.25, 0.05]
_FROM_RATINGS: Shapes = {(0, 0, 0, 0, 0.3): 0.3, (0, 0, 0, 0, 1.0): 0.5, (0, 0, 0, 0, 3.0): 0.2}


@dataclass
class Hypotheses:
    variances: Floats  # (hypotheses, kinds)
    noises: Floats  # (hypotheses,), the scale of the logistic noise on a difference
    log_odds: Floats  # (hypotheses,)
    unit: float  # a typical spread of utilities


def without_model(n_options: int, has_features: bool) -> Hypotheses:
    if not has_features or n_options <= _FEW:
        return _crossed(_FROM_FEW if has_features else _FROM_NAMES, _NOISES, 1.0)
    prior = _crossed(_FROM_FEATURES, _NOISES, 1.0)
    # Only lines are learned well enough for the least and the most noise to matter.
    kept = ~np.isin(prior.noises, [min(_NOISES), max(_NOISES)]) | (prior.variances[:, 0] == 1)
    return Hypotheses(prior.variances[kept], prior.noises[kept], prior.log_odds[kept], prior.unit)


def from_model(spread: float, knows_tastes: bool, monotone: bool) -> Hypotheses:
    """`spread` is that of the population's utility across the options."""
    odds = _ODDS_WITH_TASTES if knows_tastes else _ODDS_WITHOUT_TASTES
    prior = _crossed(dict(zip(_FROM_MODEL, odds, strict=True)), _MODEL_NOISES, max(spread, 1.0))
    if monotone:
        # An option's own term could rank it above a cheaper copy of itself.
        prior.variances[:, OWN] = 0
    return prior


def from_ratings(spread: float) -> Hypotheses:
    return _crossed(_FROM_RATINGS, _MODEL_NOISES, max(spread, 1.0))


def _crossed(shapes: Shapes, noises: dict[float, float], unit: float) -> Hypotheses:
    pairs = list(product(shapes, noises))
    sizes = np.array([shape for shape, _ in pairs]) * unit
    sizes[:, TASTES] /= unit  # tastes come in the model's own units
    odds = [shapes[shape] * noises[noise] for shape, noise in pairs]
    return Hypotheses(sizes**2, np.array([noise for _, noise in pairs]), np.log(odds), unit)
