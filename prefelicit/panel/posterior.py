"""The default fit: both models of a panel, averaged by how well each predicts the scores."""

from dataclasses import fields

import numpy as np
from scipy.special import softmax

from prefelicit.core.arrays import Floats
from prefelicit.panel.estimates import Estimates, Fit, blend
from prefelicit.panel.jury import Jury
from prefelicit.panel.marks import MarkBeliefs
from prefelicit.panel.smooth import SmoothBeliefs

# Levels that fall exactly on marks are the bolder claim, and must earn their weight.
_LOG_ODDS_OF_MARKS = -2.0
_MOST_MARKS = 13
_TOLERANCE = 2e-3  # root mean square move of the levels in a sweep, in standard errors
_TRIAL_SWEEPS = 5
# A model is dropped if this many more sweeps, gaining as its last did, would leave it negligible.
_PATIENCE, _NEGLIGIBLE = 20, 15.0
# Priors that still move after this many sweeps drift along a ridge where the scores say nothing.
_LEARNING_SWEEPS = 40


def fit_posterior(jury: Jury, max_iter: int) -> Fit:
    """Sweep the models side by side until they settle, dropping one that cannot catch up."""
    models: list[MarkBeliefs | SmoothBeliefs] = [SmoothBeliefs(jury)]
    if jury.top < _MOST_MARKS:
        models.append(MarkBeliefs(jury))
    moving = list(models)
    n_iter = 0
    while moving and n_iter < max_iter:
        n_iter += 1
        gains = {}
        for model in list(moving):
            before, log_score = model.progress(), model.log_score
            model.sweep(learn=n_iter <= _LEARNING_SWEEPS)
            gains[model] = abs(model.log_score - log_score)
            if n_iter >= _TRIAL_SWEEPS and _has_settled(before, model.progress()):
                moving.remove(model)
        if n_iter >= _TRIAL_SWEEPS:
            bar = max(map(_merit, models)) - _NEGLIGIBLE
            models = [m for m in models if _merit(m) + _PATIENCE * gains.get(m, 0) >= bar]
            moving = [model for model in moving if model in models]

    weights = softmax([_merit(model) for model in models])
    parts = [model.estimates() for model in models]
    blended = [blend([getattr(part, f.name) for part in parts], weights) for f in fields(Estimates)]
    return Fit(
        Estimates(*blended),
        [model.predictor() for model in models],
        weights,
        p=float(weights @ [model.p.value for model in models]),
        q=float(np.exp(weights @ [model.spreads.population.centre for model in models])),
        n_iter=n_iter,
        converged=not moving,
    )


def _merit(model: MarkBeliefs | SmoothBeliefs) -> float:
    """The log probability of each score given all the others, summed, plus the log prior."""
    return model.log_score + _LOG_ODDS_OF_MARKS * isinstance(model, MarkBeliefs)


def _has_settled(before: Floats, after: Floats) -> bool:
    moves = (after[0] - before[0]) ** 2 + (np.sqrt(after[1]) - np.sqrt(before[1])) ** 2
    return bool(moves.mean() < _TOLERANCE**2 * (after[1].mean() + 1e-4))
