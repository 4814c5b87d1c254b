"""Learning every user's tastes under a finished population fit, a batch of users at a time.

Given the population, users are independent, so memory need not grow with the log.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prefelicit.bases.tastes import with_tastes
from prefelicit.core.fits import PooledFit
from prefelicit.core.groups import Groups
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.propagation import Thresholds, propagate
from prefelicit.core.tastes import Tastes
from prefelicit.preference.model import UtilityModel

_BATCH_ROWS = 100_000
_TOLERANCE, _MAX_SWEEPS = 0.1, 12  # logits, for the row that moves most


def tastes_in_batches(model: UtilityModel, data: EncodedPairs) -> Iterator[Tastes]:
    """Yield the tastes of consecutive users. The model's last taste is fixed, and is left out."""
    assert data.users is not None
    coef, spread = model.coef + model.directions[-1], model.people.covariances[0, :-1, :-1]
    readouts, thresholds = np.vstack([coef, model.directions[:-1]]), model.thresholds
    for rows, users in Groups(data.users).blocks(_BATCH_ROWS):
        batch = replace(data.take(np.arange(rows.start, rows.stop)), users=users.codes)
        margins = batch.design(model.basis.lift, len(coef), np.float32).margins(readouts)
        likelihood = batch.likelihood(top=len(thresholds) + 1 - model.ties, ties=model.ties)
        pooled = PooledFit(likelihood, thresholds)
        pooled.move_to(margins[0])
        tastes = with_tastes(pooled, batch, margins[1:], spread).tastes
        fixed = Thresholds(thresholds, learned=False)
        propagate(tastes, fixed, tol=_TOLERANCE, max_sweeps=_MAX_SWEEPS)
        yield tastes
