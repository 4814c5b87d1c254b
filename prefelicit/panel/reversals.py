"""Experts who use the scale backwards.

A careless expert's scores do not correlate with the others', but these correlate negatively. They
are as informative as anybody's once they are turned round.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from prefelicit.core.arrays import Floats, Mask
from prefelicit.panel.constants import find_constants
from prefelicit.panel.estimates import Fit, MirroredPredictor
from prefelicit.panel.jury import Jury
from prefelicit.tables.wording import first_few

_FEWEST_SCORES = 5  # of projects that another expert scored too
_FEWEST_EXPERTS = 3  # of two who disagree, neither is the odd one out
# The prior shares of reversed, careless and careful experts, as imaginary experts.
_SIGNS, _PSEUDO_EXPERTS = np.array([-1, 0, 1]), np.array([0.15, 0.5, 6.0])
_CAREFUL_SPREAD = 0.3  # of Fisher's z among careful experts, as a share of its typical size
_SURE = 0.9
_ROUNDS, _STEPS = 5, 20


@dataclass(frozen=True)
class Reversals:
    """Each expert's expected direction, from -1 to 1, and whether it is surely backwards."""

    reliability: Floats
    is_reversed: Mask

    def describe(self, experts: list[str]) -> str:
        names = first_few(np.array(experts)[self.is_reversed], 10)
        return f"These experts use the scale backwards, so their scores were turned round: {names}."


def find_reversals(jury: Jury) -> Reversals:
    """Classify the experts, weigh the others' mean by the result, and repeat."""
    varies = np.isnan(find_constants(jury))
    reliability = 1.0 * varies
    for _ in range(_ROUNDS):
        chances = _classify(*_correlations(jury, reliability))
        reliability = varies * (_SIGNS @ chances)
    is_minority = 2 * np.sum(reliability < 0) < varies.sum()
    return Reversals(reliability, (chances[0] > _SURE) & is_minority)


def fit_turned_round(jury: Jury, turned: Mask, fit: Callable[[Jury], Fit]) -> Fit:
    """Fit with these experts' scores mirrored, and predict theirs as they would give them."""
    scores = np.where(turned[jury.expert], jury.top - jury.scores, jury.scores)
    found = fit(replace(jury, scores=scores))
    if not turned.any():
        return found
    mirrored = np.append(turned, False)
    predictors = [MirroredPredictor(each, mirrored, jury.top) for each in found.predictors]
    return replace(found, predictors=predictors)


def _correlations(jury: Jury, weights: Floats) -> tuple[Floats, Floats]:
    """Return each expert's correlation with the others' weighted mean, and the scores behind it."""
    shared = 1.0 * (np.bincount(jury.project)[jury.project] > 1)
    counts, weights = jury.by_expert(shared), weights[jury.expert]

    def centred(values: Floats) -> Floats:
        means = jury.by_expert(shared * values) / np.maximum(counts, 1)
        return shared * (values - means[jury.expert])

    def of_others(values: Floats) -> Floats:
        return jury.by_project(values)[jury.project] - values

    own = centred(jury.scores)
    others = centred(of_others(weights * own) / (of_others(weights**2) + 1))
    norms = np.sqrt(jury.by_expert(own**2) * jury.by_expert(others**2))
    known = (norms > 1e-9) & (counts >= _FEWEST_SCORES)
    return jury.by_expert(own * others) / np.where(known, norms, np.nan), counts


def _classify(correlations: Floats, counts: Floats) -> Floats:
    """Return the chances that each expert is reversed, careless and careful: (3, n_experts).

    Fisher's z of their correlations lies around minus the typical size, 0, and that size.
    """
    known, likelihoods = np.isfinite(correlations), np.ones((3, len(counts)))
    if known.sum() >= _FEWEST_EXPERTS:
        z, noise = np.arctanh(correlations[known].clip(-0.99, 0.99)), 1 / (counts[known] - 3)
        typical = np.sqrt(max(np.average(z**2 - noise, weights=1 / noise), 0))
        signs = _SIGNS[:, None]
        variances = noise + (signs * typical * _CAREFUL_SPREAD) ** 2
        logs = -0.5 * ((z - signs * typical) ** 2 / variances + np.log(variances))
        likelihoods[:, known] = np.exp(logs - logs.max(axis=0))
    members = _PSEUDO_EXPERTS
    for _ in range(_STEPS):
        chances = members[:, None] * likelihoods / (members @ likelihoods)
        members = _PSEUDO_EXPERTS + chances[:, known].sum(axis=1)
    return chances
