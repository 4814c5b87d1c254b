"""Telling weights that count independent answers from weights that repeat one answer.

A survey weight of 1,000 is still one answer. Counted in full, it would make noise look like
evidence.
"""

from dataclasses import replace

import numpy as np

from prefelicit.bases.fixed import FixedBasis
from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import Groups
from prefelicit.core.newton import Objective, find_mode
from prefelicit.core.pairs import EncodedPairs, fingerprints
from prefelicit.preference.choices import option_codes
from prefelicit.tables.encoding import Variable

_SAMPLE_ROWS = 20_000
_SCORED_DIRECTIONS = 50
_WEAK_PRECISION = 0.1


def effective_weights(variables: list[Variable], data: EncodedPairs) -> Floats | None:
    """Divide canonical rows' weights by the design effect of repeated questions.

    That is the variance of a linear model's scores, clustered by question, over what it would be if
    every repeat were independent.
    """
    if data.weights is None:
        return None
    questions = _questions(data)
    rows = np.flatnonzero(questions % (1 + len(data) // _SAMPLE_ROWS) == 0)
    sample = data.take(rows)
    answers = Groups(sample.answer_codes)
    scores = answers.sum(_whitened_scores(variables, sample).T).T
    independent = (scores**2 / sample.counts[answers.starts]).sum()
    clusters = questions[rows][answers.starts]
    clustered = sum((np.bincount(clusters, row) ** 2).sum() for row in scores)
    # A user's separate answers also agree through their tastes, which is not the weights' doing.
    most = data.weights @ data.weights / data.weights.sum()
    # The lightest row is at least one answer, whatever the unit of the weights.
    least = min(data.weights.min(), 1)
    return data.weights / max(min(clustered / max(independent, 1e-300), most), least)


def _questions(data: EncodedPairs) -> Ints:
    """Number the rows so that one user's answers among the same options agree."""
    answers = Groups(data.answer_codes)
    winners, losers = option_codes(fingerprints(data.a), fingerprints(data.b), data.users)
    # Sums of whole numbers are exact, so they do not depend on which option won.
    marks = np.random.default_rng(0).integers(2**40, size=max(winners.max(), losers.max()) + 1)
    slates = np.add.reduceat(marks[losers], answers.starts) + marks[winners[answers.starts]]
    return np.unique(slates, return_inverse=True)[1][answers.codes]


def _whitened_scores(variables: list[Variable], data: EncodedPairs) -> Floats:
    """Return shape (directions, n): each row's gradient, at the mode of a linear model."""
    basis = FixedBasis("linear", None, variables, data)
    size = len(basis.terms())
    design = data.design(basis.lift, size)
    precision = np.full(size, _WEAK_PRECISION * data.counts.mean())
    likelihood = replace(data, levels=np.minimum(data.levels, 1)).likelihood()
    terms = find_mode(Objective(design, likelihood, precision), tol=1e-8).terms
    whitening = np.linalg.inv(design.hessian(terms, precision, exact=True).lower)
    return design.margins(whitening[:_SCORED_DIRECTIONS]) * terms.slope
