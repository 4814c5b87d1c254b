"""Experts who always give the same score.

Their scores have zero variance, so a fit would rate them the most precise and pull every level
towards their score. The scores carry no information about the projects, and are left out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.panel.estimates import ConstantsPredictor, Fit
from prefelicit.panel.jury import Jury

_FALSE_ALARM_RATE = 0.05  # over the whole panel, by Bonferroni's bound
_FEWEST_SCORES = 4
_LOG_SPREAD_SD = 0.5


def fit_without_constants(jury: Jury, fit: Callable[[Jury], Fit]) -> Fit:
    """Fit the other experts, and give the constant ones a spread as wide as the scale."""
    constants = find_constants(jury)
    kept = np.isnan(constants)
    if kept.all() or not kept.any():
        return fit(jury)
    position, rows = np.where(kept, kept.cumsum() - 1, -1), kept[jury.expert]
    rest = fit(
        replace(
            jury,
            scores=jury.scores[rows],
            expert=position[jury.expert[rows]],
            project=jury.project[rows],
            n_experts=int(kept.sum()),
        )
    )
    found = rest.estimates
    widest = max(np.log(jury.top), found.log_spreads[0].max() + np.log(2))
    log_spreads = np.where(kept, found.log_spreads[:, position], [[widest], [_LOG_SPREAD_SD**2]])
    counts = np.bincount(jury.expert)
    level, variance = jury.by_expert(found.projects[:, jury.project]) / counts
    offsets = np.where(kept, found.offsets[:, position], [constants - level, variance / counts])
    extended = np.append(position, -1), np.append(constants, np.nan)
    return replace(
        rest,
        estimates=replace(found, log_spreads=log_spreads, offsets=offsets),
        predictors=[ConstantsPredictor(predictor, *extended) for predictor in rest.predictors],
    )


def find_constants(jury: Jury) -> Floats:
    """Return the one score of each expert who gave it too often for chance, and NaN for others."""
    one_score = np.empty(jury.n_experts)
    one_score[jury.expert] = jury.scores
    is_constant = jury.by_expert(jury.scores != one_score[jury.expert]) == 0
    counts = np.bincount(jury.expert)
    # Bound the chance of repeating a score by the frequency of the other experts' commonest one.
    varied = np.rint(jury.scores[~is_constant[jury.expert]]).astype(np.intp)
    commonest = (np.bincount(varied).max(initial=0) + 1) / (len(varied) + 1)
    chance = commonest ** (counts - 1.0) * jury.n_experts
    is_constant &= (counts >= _FEWEST_SCORES) & (chance < _FALSE_ALARM_RATE)
    return np.where(is_constant, one_score, np.nan)
