"""Rows that are not independent count for less.

The pairs from one choice among several options share the chosen option's noise, and a weight may
repeat one answer many times. Counted in full, they would make noise look like evidence.
"""

from dataclasses import replace

import numpy as np

from prefelicit.bases.fixed import FixedBasis
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.newton import Objective, find_mode
from prefelicit.core.pairs import EncodedPairs, fingerprints
from prefelicit.tables.encoding import Variable
from prefelicit.tables.queries import combine_codes

_MOSTLY = 0.9
_SAMPLE_ROWS = 20_000
_SCORED_DIRECTIONS = 50
_WEAK_PRECISION = 0.1


def find_choices(data: EncodedPairs) -> Ints:
    """Number canonical rows from 0 so that those with the same user, query and winner agree.

    Without query ids, rows are grouped only if they look like a log of choices: options that win
    several times hardly ever lose.
    """
    alone = np.arange(len(data))
    winners, losers = _option_codes(data)
    if data.queries is not None:
        queries = np.where(data.queries < 0, data.queries.max() + 1 + alone, data.queries)
        return combine_codes(winners, queries)
    repeated = np.flatnonzero(np.bincount(winners) > 1)
    if not len(repeated) or np.isin(repeated, losers, invert=True).mean() < _MOSTLY:
        return alone
    return np.unique(winners, return_inverse=True)[1]


def discounted_weights(
    variables: list[Variable], data: EncodedPairs, choices: Ints
) -> Floats | None:
    """Divide canonical rows' weights by their design effects, measured on a linear model's scores.

    A row is divided by 1 + ρ × the other pairs of its choice, ρ being the scores' correlation
    within choices. Then all are divided by how much more repeats of a pair agree than chance says.
    """
    weights, others = data.weights, np.bincount(choices)[choices] - 1
    if others.any():
        rows, scores = _scores(variables, data, choices)
        own = (scores**2).sum(axis=0)
        shared = _squared_sums(scores, choices[rows]) - own.sum()
        correlation = np.clip(shared / max(others[rows] @ own, 1e-300), 0, 1)
        weights = data.counts / (1 + correlation * others)
    if weights is not None and data.counts.max() > 1:
        pairs = combine_codes(*np.sort(_option_codes(data), axis=0))
        rows, scores = _scores(variables, data, pairs)
        independent = (scores**2 / data.counts[rows]).sum()
        weights = weights / max(_squared_sums(scores, pairs[rows]) / max(independent, 1e-300), 1)
    return weights


def _option_codes(data: EncodedPairs) -> Ints:
    """Return shape (2, n): a number for each distinct option of each user."""
    codes: Ints = np.unique([fingerprints(data.a), fingerprints(data.b)], return_inverse=True)[1]
    if data.users is not None:
        codes = combine_codes(codes.ravel(), np.tile(data.users, 2))
    return codes.reshape(2, -1)


def _scores(variables: list[Variable], data: EncodedPairs, groups: Ints) -> tuple[Ints, Floats]:
    """Return the rows of a sample of whole groups, and their whitened (k, rows) scores."""
    rows = np.flatnonzero(groups % (1 + len(data) // _SAMPLE_ROWS) == 0)
    sample = data.take(rows)
    basis = FixedBasis("linear", None, variables, sample)
    size = len(basis.terms())
    design = sample.design(basis.lift, size)
    precision = np.full(size, _WEAK_PRECISION * sample.counts.mean())
    likelihood = replace(sample, levels=np.minimum(sample.levels, 1)).likelihood()
    terms = find_mode(Objective(design, likelihood, precision), tol=1e-8).terms
    whitening = np.linalg.inv(design.hessian(terms, precision, exact=True).lower)
    return rows, design.margins(whitening[:_SCORED_DIRECTIONS]) * terms.slope


def _squared_sums(scores: Floats, groups: Ints) -> float:
    return sum((np.bincount(groups, row) ** 2).sum() for row in scores)
