"""The likelihood of rankings: each entry is chosen from itself and those below it.

The rows are all the pairs within each ranking. A choice's Hessian, diag(p) - p p.T, is a graph
Laplacian with the weight p_i p_j between any two of its options. Summed over a ranking's choices,
that gives each pair one curvature, and no couplings remain. This holds for margins that are
differences of the entries' utilities, as those of `ItemDesign` are.

A tie means that the order within it is unknown, so its probability is the sum over those orders
(Kalbfleisch and Prentice, *The Statistical Analysis of Failure Time Data*, section 4.2.3). With
x_i the odds of tied entry i against all the entries below, that is

    ∫ exp(-t) Π_i (1 - exp(-x_i t)) dt,    over t > 0.
"""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, special

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.likelihood import Terms
from prefelicit.core.links import LINKS

_TINY = 1e-15
_SIGNS = np.vstack([linalg.hadamard(4), -linalg.hadamard(4)])
_LARGEST_EXPONENT = 300.0


class RankingLikelihood:
    """The Plackett-Luce model.

    Parameters
    ----------
    upper, lower : (n,) each pair's entries, which are numbered down one ranking after another.
        The pairs of one upper entry are adjacent.
    levels : (n,) 1 where the upper entry won, and 0 where the two tied.
    weights : (n,) the weight of each pair's ranking.
    """

    link = LINKS["logit"]

    def __init__(self, upper: Ints, lower: Ints, levels: Ints, weights: Floats) -> None:
        self.levels, self.weights, self.n_rows = levels, weights, len(levels)
        self.ties = not levels.all()
        self._upper, self._lower, self._n_entries = upper, lower, int(lower.max()) + 1
        self._won = np.flatnonzero(levels) if self.ties else slice(None)
        self._losers = lower[self._won]
        is_first = np.diff(upper[self._won], prepend=-1) != 0
        self._choices, self._starts = np.cumsum(is_first) - 1, np.flatnonzero(is_first)
        self._likelihood = ChoiceLikelihood(self._choices, weights[self._won])
        self._choice_weights = weights[self._won][self._starts]

        # Entries in last place were never chosen, so their order adds nothing to the likelihood.
        choice_of = np.full(self._n_entries, -1)
        choice_of[upper[self._won][self._starts]] = np.arange(len(self._starts))
        self._tied_rows = np.flatnonzero((levels == 0) & (choice_of[upper] >= 0))
        tied_pairs = np.array([upper[self._tied_rows], lower[self._tied_rows]])
        tied = np.unique(tied_pairs)
        self._tied_choices, self._tied_pairs = choice_of[tied], tied.searchsorted(tied_pairs)
        self._tie_starts = np.flatnonzero(~np.isin(tied, tied_pairs[1]))

    def initial_thresholds(self) -> Floats:
        return np.empty(0)

    def evaluate(self, margins: Floats, thresholds: Floats) -> Terms:
        terms = self._likelihood.evaluate(margins[self._won], thresholds)
        loss, weights, choices = terms.loss, self._choice_weights, self._choices
        # Each choice's derivatives by its winner's log-odds against all the entries below.
        pull = np.maximum(-np.add.reduceat(terms.slope, self._starts), np.finfo(float).tiny)
        shares = -terms.slope / pull[choices]
        bend = pull * np.maximum(1 - pull / weights, 0)
        slope, curvature = np.zeros((2, self.n_rows))
        if len(tied := self._tied_choices):
            misses = np.clip(pull[tied] / weights[tied], _TINY, 1 - _TINY)
            losses, pulls, bends, links = _tie_terms(
                1 / misses - 1, self._tie_starts, self._tied_pairs
            )
            # The tie's loss replaces those of its entries' separate choices.
            loss += weights[tied][self._tie_starts] @ losses + weights[tied] @ np.log1p(-misses)
            pull[tied], bend[tied] = weights[tied] * pulls, weights[tied] * bends
            curvature[self._tied_rows] = self.weights[self._tied_rows] * links
        slope[self._won], curvature[self._won] = -pull[choices] * shares, bend[choices] * shares
        # In every choice that passed over both of a pair, p_lower = p_upper · exp(-margin).
        squares = (pull - bend)[choices] * shares**2
        passed_over = np.maximum(np.bincount(self._losers, squares, self._n_entries), 0)
        curvature += passed_over[self._upper] * np.exp(np.minimum(-margins, _LARGEST_EXPONENT))
        return Terms(float(loss), slope, curvature)

    def lengths(self) -> Ints:
        """Return the length of each pair's ranking."""
        others = np.bincount(np.concatenate([self._upper, self._lower]))
        return others[self._upper] + 1

    def sigma_points(self, variances: Floats) -> Iterator[Floats]:
        """Yield moves of the margins that stand for a normal error with these variances.

        Margins cannot move one by one, as those of pairs can. So each entry's utility moves by its
        own standard deviation, with signs that are uncorrelated between neighbouring places.
        """
        upper, lower, count = self._upper, self._lower, self._n_entries
        places = np.bincount(lower, minlength=count)
        rankings = np.cumsum(places == 0) - 1
        lengths = np.bincount(rankings)[rankings]
        # Solve variance(i, j) = own[i] + own[j] by least squares, within each ranking.
        totals = np.bincount(upper, variances, count) + np.bincount(lower, variances, count)
        summed = np.bincount(rankings, totals)[rankings] / (2 * (lengths - 1))
        own = np.where(lengths > 2, (totals - summed) / np.maximum(lengths - 2, 1), totals / 2)
        for signs in _SIGNS:
            moves = np.sqrt(np.maximum(own, 0)) * signs[places % len(signs)]
            yield moves[upper] - moves[lower]


def _tie_terms(odds: Floats, starts: Ints, pairs: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each tie's loss, and its derivatives by the log-odds of the tied entries.

    The derivatives are minus the gradient, the Hessian's row sums, and minus the Hessian's cell
    for each of `pairs`, (2, m). The entries of a tie are adjacent, and begin at `starts`.
    """
    sizes = np.diff(starts, append=len(odds))
    ties = np.repeat(np.arange(len(starts)), sizes)
    times, log_weights = _exponential_nodes(int(sizes.max()))
    rates = np.minimum(times[:, None] * odds, _LARGEST_EXPONENT)
    log_terms = np.add.reduceat(np.log(-np.expm1(-rates)), starts, axis=1) + log_weights[:, None]
    log_probabilities = special.logsumexp(log_terms, axis=0)
    posterior = np.exp(log_terms - log_probabilities)[:, ties]
    scores = 1 / special.exprel(rates)
    pulls = (posterior * scores).sum(axis=0)
    deviations = scores - pulls
    totals = np.add.reduceat(deviations, starts, axis=1)[:, ties]
    bends = (posterior * (scores * (rates + scores - 1) - deviations * totals)).sum(axis=0)
    links = np.zeros(pairs.shape[1])
    for node in deviations * np.sqrt(posterior):
        links += node[pairs[0]] * node[pairs[1]]
    return -log_probabilities, pulls, np.maximum(bends, 0), np.maximum(links, 0)


def _exponential_nodes(n_tied: int) -> tuple[Floats, Floats]:
    """Return the nodes and log-weights of a double-exponential rule for ∫ exp(-t) f(t) dt.

    The integrand of a larger tie has a narrower peak, which may lie as far out as t = n_tied.
    """
    grid = np.arange(-3, np.log(2 * n_tied + 40), 0.6 / np.sqrt(n_tied + 4))
    times = np.exp(grid - np.exp(-grid))
    return times, special.log_softmax(np.log(times * (1 + np.exp(-grid))) - times)
