"""The default fit: both models of a panel, averaged by how well each predicts the scores."""

from dataclasses import fields

import numpy as np
from scipy.special import softmax

from prefelicit.core.arrays import Floats
from prefelicit.panel.estimates import Estimates, Fit, blend
from prefelicit.panel.jury import Jury
from prefelicit.panel.marks import MarkBeliefs
from prefelicit.panel.smooth import SmoothBeliefs

# The prior favours the continuous model, since levels exactly on marks are a stronger assumption.
_LOG_ODDS_OF_MARKS = -2.0
_MOST_MARKS = 13
_TOLERANCE = 2e-3  # root mean square move of the levels in a sweep, in standard errors
_TRIAL_SWEEPS = 5
# Drop a model that would still trail by _NEGLIGIBLE nats after _PATIENCE sweeps like its last.
_PATIENCE, _NEGLIGIBLE = 20, 15.0
# Fix the hyperparameters after this many sweeps: any later drift is along a flat likelihood.
_LEARNING_SWEEPS = 40


def fit_posterior(jury: Jury, max_iter: int) -> Fit:
    """Sweep the models side by side until they converge, dropping one that cannot catch up."""
    models: list[MarkBeliefs | SmoothBeliefs] = [SmoothBeliefs(jury)]
    # The mean of repeated scores may lie between marks.
    if jury.top < _MOST_MARKS and np.abs(jury.scores - np.rint(jury.scores)).max() < 0.25:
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
            if n_iter >= _TRIAL_SWEEPS and _has_converged(before, model.progress()):
                moving.remove(model)
        if n_iter >= _TRIAL_SWEEPS:
            bar = max(map(_log_weight, models)) - _NEGLIGIBLE
            models = [m for m in models if _log_weight(m) + _PATIENCE * gains.get(m, 0) >= bar]
            moving = [model for model in moving if model in models]

    weights = softmax([_log_weight(model) for model in models])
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


def _log_weight(model: MarkBeliefs | SmoothBeliefs) -> float:
    """Return the leave-one-out log score plus the model's log prior."""
    return model.log_score + _LOG_ODDS_OF_MARKS * isinstance(model, MarkBeliefs)


def _has_converged(before: Floats, after: Floats) -> bool:
    moves = (after[0] - before[0]) ** 2 + (np.sqrt(after[1]) - np.sqrt(before[1])) ** 2
    return bool(moves.mean() < _TOLERANCE**2 * (after[1].mean() + 1e-4))
