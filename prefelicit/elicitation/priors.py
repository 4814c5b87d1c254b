"""What is believed before the first answer: a few hypotheses about the person, and their odds.

A hypothesis is a level of noise and a shape. A shape gives the standard deviation, across the
options, of each kind of term.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.elicitation.terms import Term


def _shape(**sizes: float) -> tuple[float, ...]:
    return tuple(np.bincount([Term[name.upper()] for name in sizes], [*sizes.values()], len(Term)))


Shapes = dict[tuple[float, ...], float]  # and their odds

_NOISES = {0.03: 0.2, 0.12: 0.33, 0.4: 0.3, 1.1: 0.17}
_STRAIGHT = _shape(lines=1, curves=0.02, products=0.02, own=0.01)
_CURVED = _shape(lines=0.7, curves=0.7, products=0.15, own=0.05)
_INTERACTING = _shape(lines=0.7, curves=0.3, products=0.7, own=0.05)
_UNEXPLAINED = _shape(lines=0.5, curves=0.3, products=0.3, own=0.8)
_FROM_FEATURES: Shapes = {_STRAIGHT: 0.62, _CURVED: 0.05, _INTERACTING: 0.07, _UNEXPLAINED: 0.02}
_BENT: Shapes = {
    _shape(lines=0.7, bowl=0.7, squares=0.15, curves=0.08, products=0.08, own=0.02): 0.1,
    _shape(lines=0.7, bowl=0.5, squares=0.5, curves=0.15, products=0.2, own=0.03): 0.05,
    _shape(concave=1, lines=0.2, curves=0.1, products=0.05, own=0.02): 0.04,
    _shape(convex=1, lines=0.2, curves=0.1, products=0.05, own=0.02): 0.02,
    _shape(saturating=1, lines=0.2, curves=0.1, products=0.05, own=0.02): 0.03,
}
# Among few options, more of the utility is likely to be unexplained by the features.
_FROM_FEW: Shapes = {_STRAIGHT: 0.35, _CURVED: 0.15, _INTERACTING: 0.1, _UNEXPLAINED: 0.4}
_FROM_NAMES: Shapes = {_shape(own=1): 1.0}
_FEW = 30

# A model states the noise in its own logits, but one person may be far more or less sure.
_MODEL_NOISES = {0.3: 0.25, 1.0: 0.75}
_FROM_MODEL = [
    _shape(tastes=1, lines=0.05, curves=0.02, products=0.02, own=0.01),
    _shape(tastes=1, lines=0.5, curves=0.1, products=0.1, own=0.02),
    _shape(tastes=1, lines=2, curves=0.2, products=0.2, own=0.05),
    _shape(tastes=1, lines=1, curves=1, products=0.5, own=0.7),
]
_ODDS_WITH_TASTES = [0.8, 0.13, 0.05, 0.02]
_ODDS_WITHOUT_TASTES = [0.2, 0.5, 0.25, 0.05]
_FROM_RATINGS: Shapes = {_shape(own=0.3): 0.3, _shape(own=1): 0.5, _shape(own=3): 0.2}


@dataclass
class Hypotheses:
    variances: Floats  # (hypotheses, kinds)
    noises: Floats  # (hypotheses,), the scale of the logistic noise on a difference
    log_odds: Floats  # (hypotheses,)
    unit: float  # a typical spread of utilities


def without_model(n_options: int, has_features: bool) -> Hypotheses:
    if not has_features or n_options <= _FEW:
        return _crossed(_FROM_FEW if has_features else _FROM_NAMES, _NOISES, 1.0)
    prior = _crossed(_FROM_FEATURES | _BENT, _NOISES, 1.0)
    # Only lines are learned well enough for the least and the most noise to matter.
    is_straight = prior.variances[:, Term.LINES] == 1
    kept = ~np.isin(prior.noises, [min(_NOISES), max(_NOISES)]) | is_straight
    return Hypotheses(prior.variances[kept], prior.noises[kept], prior.log_odds[kept], prior.unit)


def from_model(spread: float, knows_tastes: bool, monotone: bool) -> Hypotheses:
    """`spread` is that of the population's utility across the options."""
    odds = _ODDS_WITH_TASTES if knows_tastes else _ODDS_WITHOUT_TASTES
    prior = _crossed(dict(zip(_FROM_MODEL, odds, strict=True)), _MODEL_NOISES, max(spread, 1.0))
    if monotone:
        # An option's own term could rank it above a cheaper copy of itself.
        prior.variances[:, Term.OWN] = 0
    return prior


def from_ratings(spread: float) -> Hypotheses:
    return _crossed(_FROM_RATINGS, _MODEL_NOISES, max(spread, 1.0))


def _crossed(shapes: Shapes, noises: dict[float, float], unit: float) -> Hypotheses:
    pairs = list(product(shapes, noises))
    sizes = np.array([shape for shape, _ in pairs]) * unit
    sizes[:, Term.TASTES] /= unit  # tastes come in the model's own units
    odds = [shapes[shape] * noises[noise] for shape, noise in pairs]
    return Hypotheses(sizes**2, np.array([noise for _, noise in pairs]), np.log(odds), unit)
