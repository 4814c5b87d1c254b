"""The likelihood whose mode best predicts a user of unknown tastes.

That mode would equal the personal fit's own if tastes were really normal, and unrelated to the
options that each user is offered. Real ones are neither.
"""

from dataclasses import replace

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.groups import Groups
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.tastes import Tastes

_FEW_USERS = 20


def stranger_likelihood(
    data: EncodedPairs, tastes: Tastes, thresholds: Floats
) -> GradedLikelihood | ChoiceLikelihood:
    """Return the likelihood of each answer on its own, averaged over the prior on tastes.

    One user's answers are not independent, so they are divided by their design effect,
    1 + ρ (n - 1), where ρ is the correlation of their scores. The prior would swamp what that
    leaves of a few users' answers, so among few users it sets only how they compare.
    """
    roots = tastes.features @ tastes.prior_root.astype(tastes.features.dtype)
    slope = data.likelihood().marginal(roots).evaluate(tastes.offsets, thresholds).slope
    answers = Groups(data.answer_codes)
    users, counts = Groups(tastes.users[answers.starts]), data.counts[answers.starts]
    scores = answers.sum(roots, slope.astype(roots.dtype)).astype(float, copy=False)
    own = np.vecdot(scores, scores) / counts
    others = np.maximum(users.sum(counts) - 1, 0)
    shared = (users.sum(scores) ** 2).sum() - own.sum()
    correlation = np.clip(shared / max(others[users.codes] @ own, 1e-300), 0, 1)
    shares = 1 / (1 + correlation * others[tastes.users])
    shares /= np.average(shares, weights=data.counts) ** (_FEW_USERS / (_FEW_USERS + len(users)))
    weights = data.counts * np.minimum(shares, 1)
    return replace(data, weights=weights).likelihood().marginal(roots)
