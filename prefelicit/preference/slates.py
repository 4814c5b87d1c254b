"""Pairs that come from one choice among several options share its luck, and so count for less."""

import numpy as np

from prefelicit.core.dense import cholesky, with_prior
from prefelicit.core.learner import Learner
from prefelicit.core.links import Floats, Ints
from prefelicit.preference.comparisons import Comparisons, fingerprints
from prefelicit.preference.fixed import FixedBasis
from prefelicit.prep.encoding import Variable
from prefelicit.prep.queries import combine_codes

_MOSTLY = 0.9
_SAMPLE_ROWS = 20_000
_WEAK_PRECISION = 0.1


def find_choices(data: Comparisons) -> Ints:
    """Number canonical rows from 0 so that those with the same user, query and winner agree.

    Without query ids, rows are grouped only if they look like a log of choices: options that win
    several times hardly ever lose.
    """
    alone = np.arange(len(data))
    keys: Ints = np.unique(np.r_[fingerprints(data.a), fingerprints(data.b)], return_inverse=True)[
        1
    ]
    if data.users is not None:
        keys = combine_codes(keys, np.tile(data.users, 2))
    winners, losers = keys.reshape(2, -1)
    if data.queries is not None:
        return combine_codes(
            winners, np.where(data.queries < 0, data.queries.max() + 1 + alone, data.queries)
        )
    repeated = np.flatnonzero(np.bincount(winners) > 1)
    if not len(repeated) or np.isin(repeated, losers, invert=True).mean() < _MOSTLY:
        return alone
    return np.unique(winners, return_inverse=True)[1]


def discounted_weights(
    variables: list[Variable], data: Comparisons, choices: Ints
) -> Floats | None:
    """Divide each weight by 1 + ρ × the other pairs of its choice.

    ρ is the correlation, within a choice, of the rows' scores under a linear model. Without this
    the evidence would count one lucky choice many times, and admit terms that are only noise.
    """
    others = np.bincount(choices)[choices] - 1
    if not others.any():
        return data.weights
    rows = np.flatnonzero(choices % (1 + len(data) // _SAMPLE_ROWS) == 0)
    sample = data.take(rows)
    basis = FixedBasis("linear", None, variables, sample)
    size = len(basis.terms())
    design, precision = sample.design(basis.lift, size), np.full(size, _WEAK_PRECISION)
    learner = Learner(
        Comparisons(sample.a, sample.b, np.minimum(sample.levels, 1), sample.weights).likelihood()
    )
    learner.settle(design, precision, np.zeros(size), tol=1e-8)
    whitening = np.linalg.inv(cholesky(with_prior(learner.gram(design), precision)))
    scores = design.margins(whitening[:50]) * learner.slope
    own = (scores**2).sum(axis=0)
    shared = sum((np.bincount(choices[rows], row) ** 2).sum() for row in scores) - own.sum()
    correlation = np.clip(shared / max(others[rows] @ own, 1e-300), 0, 1)
    return data.counts / (1 + correlation * others)
