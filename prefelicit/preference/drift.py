"""Following tastes that change: Bayesian online change-point detection (Adams and MacKay 2007).

Before each batch of answers, a user's tastes may be drawn anew. Each time at which that may last
have happened is a hypothesis, with its own posterior of the tastes. A step:

1. Adds the hypothesis of a change just now.
2. Conditions each hypothesis on the answers, and weighs it by how well it foresaw them.
3. Keeps the likeliest few.

Only the likeliest predicts. So a steady user gets the plain posterior, with nothing forgotten, and
after a false alarm that posterior takes the lead again.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from prefelicit.core.arrays import Floats
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.fits import sites_for
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.propagation import Thresholds, propagate
from prefelicit.core.tastes import Tastes, spread_root
from prefelicit.preference.belief import Belief

_HAZARD = 1e-3  # the prior probability of a change before a batch
# New tastes vary this many times as widely as the population's, which may all be much alike.
WIDTH_OF_CHANGE = 3.0
_MOST_HYPOTHESES = 4
# In logits. Rivals seldom come to predict, so they are spared the last sweeps.
_TOLERANCE, _RIVALS_TOLERANCE = 1e-3, 0.1
_MOST_SWEEPS = 2_000


@dataclass(frozen=True)
class Batch:
    """n rows of one user's new answers, whose margins are offsets + features @ tastes."""

    answers: EncodedPairs
    offsets: Floats  # (n,)
    features: Floats  # (n, d)
    thresholds: Floats
    ties: bool

    def likelihood(self, copies: int = 1) -> GradedLikelihood | ChoiceLikelihood:
        """Return the likelihood of some copies of the rows, one after another."""
        answers, ties = self.answers, self.ties
        weights = None if answers.weights is None else np.tile(answers.weights, copies)
        if answers.choices is not None:
            firsts = np.arange(copies)[:, None] * (answers.choices[-1] + 1)
            return ChoiceLikelihood((firsts + answers.choices).ravel(), weights)
        levels, top = np.tile(answers.levels, copies), len(self.thresholds) + 1 - ties
        return GradedLikelihood(LINKS["logit"], levels, weights, top=top, ties=ties)


def follow(belief: Belief, prior: Belief, batch: Batch) -> tuple[Belief, bool]:
    """Return the belief after some answers, and whether that converged.

    `prior` is what training presumed of a user before their answers.
    """
    if np.array_equal(belief.covariances, prior.covariances):
        # These are the user's first answers, so there is nothing to change from.
        first, converged = _condition(prior, batch, _TOLERANCE)
        return replace(first, log_odds=np.zeros(1)), converged
    leader, converged = _condition(belief.take(slice(1)), batch, _TOLERANCE)
    odds_of_change = special.logit(_HAZARD) + np.logaddexp.reduce(belief.log_odds, keepdims=True)
    changed = Belief(odds_of_change, prior.means, WIDTH_OF_CHANGE**2 * prior.covariances)
    rivals = Belief.joined(belief.take(slice(1, None)), changed)
    rivals, rivals_converged = _condition(rivals, batch, _RIVALS_TOLERANCE)
    return _likeliest(Belief.joined(leader, rivals)), converged and rivals_converged


def _condition(belief: Belief, batch: Batch, tol: float) -> tuple[Belief, bool]:
    """Condition every hypothesis on the answers, and add their log evidence to its log-odds."""
    count, width = belief.means.shape
    # Whitened, the hypotheses share a prior, and so are solved together like so many users.
    roots = spread_root(belief.covariances)
    tastes = Tastes(
        sites_for(batch.likelihood(count)),
        (batch.offsets + belief.means @ batch.features.T).ravel(),
        (batch.features @ roots).reshape(-1, width),
        np.arange(count).repeat(len(batch.offsets)),
        np.eye(width),
    )
    thresholds = Thresholds(batch.thresholds, learned=False)
    converged = propagate(tastes, thresholds, tol=tol, max_sweeps=_MOST_SWEEPS)
    moves, covariances = tastes.posterior()
    # Evidence = likelihood × prior / posterior at any point. Take the posterior's mean.
    likelihood = batch.likelihood()
    losses = [
        likelihood.evaluate(margins, batch.thresholds).loss
        for margins in tastes.mean.reshape(count, -1)
    ]
    log_evidence = (np.linalg.slogdet(covariances)[1] - np.vecdot(moves, moves)) / 2 - losses
    means = belief.means + (roots @ moves[..., None])[..., 0]
    return Belief(belief.log_odds + log_evidence, means, roots @ covariances @ roots), converged


def _likeliest(belief: Belief) -> Belief:
    """Sort the hypotheses and drop the least likely, but never the newest, which is the last.

    One answer is too little to judge it by.
    """
    older = np.argsort(-belief.log_odds[:-1], kind="stable")[: _MOST_HYPOTHESES - 1]
    kept = np.append(older, len(belief) - 1)
    belief = belief.take(kept[np.argsort(-belief.log_odds[kept], kind="stable")])
    return replace(belief, log_odds=belief.log_odds - belief.log_odds[0])
