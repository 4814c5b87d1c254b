"""Learning how far each judge follows the common scale, and weighing the judges by that.

Let L be the log-odds of an answer's direction, on the scale that the other judges make. A judge
of reliability r gives that answer with probability 1 / (1 + exp(-r L)): 1 is typical, 0 is random
and -1 is reversed. Only directions count, so a liking for ties or strong grades is no fault.

Reliabilities come from a distribution over a grid, which is learned by expectation-maximisation.
A judge's weight is the posterior mean of r, cut to 0..1. The weights and the scale are refitted in
turn, but only if a likelihood ratio shows that judges differ.

A judge who answers "tie" whatever is asked gives no directions, yet pulls all items together. Such
judges are found first, by a mixture over the judges' rates of ties, and have reliability 0.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse, special

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import level_probabilities
from prefelicit.core.links import LINKS
from prefelicit.rating.posterior import set_up
from prefelicit.rating.prior import ItemFit, fit_items, logit_size, meetings
from prefelicit.tables.rankings import Rankings
from prefelicit.tables.tally import Tally

Data = TypeVar("Data", bound=Tally | Rankings)

_GRID = np.array([-2, -1, -0.5, 0, 0.5, 1, 1.5, 2])
_WEIGHTS = _GRID.clip(0, 1)
# The prior on the grid's shares, as imaginary judges.
_PSEUDO_JUDGES = np.array([0.01, 0.15, 0.01, 0.4, 0.02, 2.5, 0.02, 0.01])
# Honest judges differ this much through their tastes, which is no reason to weigh them.
_HONEST_SHARES = np.array([0, 0, 0, 0, 0.1, 0.8, 0.1, 0])
_LEAST_EVIDENCE = 1.5  # in nats
# Judges' likings for ties, as shifts of the log-odds. One more class ties almost always.
_TIE_SHIFTS, _ALWAYS_TIES, _TIE_GAP = np.arange(-4.0, 6), 3.5, 1.5
_PSEUDO_TIE_JUDGES = np.full(len(_TIE_SHIFTS) + 1, 0.1)
_DISPERSION_ERROR = 0.2  # what the coarse grid and a flattened scale add by themselves
_FEWEST_JUDGES = 3  # of two who disagree, neither is the odd one out
_LEAST_WEIGHT = 1e-3  # keeps the items that only a careless judge saw
_LOG_ODDS = np.linspace(-8, 8, 321)  # answers are counted in these bins
_WIDEST_PRIOR = 3.0  # in logits: stands in for no prior, where a judge alone saw an item
_LEAST_INFORMATION = 0.5  # as a share of what known weights would give
_MAX_ROUNDS, _WEIGHT_TOLERANCE = 8, 0.01
_GAIN_STEPS = 4
_MAX_STEPS, _SHARE_TOLERANCE = 200, 1e-4


@dataclass(frozen=True)
class Judges:
    """What a fit found about each judge. The id of a blank is empty."""

    ids: np.ndarray
    reliability: Floats
    se: Floats
    weight: Floats
    agreement: Floats
    bias: Floats
    bias_se: Floats
    n_answers: Floats

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(vars(self)).set_index("ids").rename_axis("judge")
        return table[self.ids != ""].sort_values("reliability", kind="stable")


def weighted(data: Data, weights: Floats) -> Data:
    """Return the data with each judge's answers counted by that judge's weight."""
    return replace(data, weights=data.weights * weights[data.judges])


def fit_judges(
    data: Tally | Rankings, groups: Ints, link: str, width: float | None, weigh: bool
) -> tuple[ItemFit, Judges]:
    """Return the items' fit, as `fit_items` does, and the judges. Unless `weigh`, all count 1."""
    design, likelihood, _, rows = set_up(data, groups, link)
    answers = _Answers(rows, meetings(likelihood), link)
    fit, weights = fit_items(design, likelihood, width), np.ones(answers.n_judges)
    weigh = weigh and answers.n_judges >= _FEWEST_JUDGES

    def refit(weights: Floats) -> ItemFit:
        return fit_items(design, set_up(weighted(data, weights), groups, link)[1], width)

    idle = answers.idleness(fit)
    if weigh and idle.any():
        fit = refit(weights := _relative(1 - idle))
    log_odds = answers.log_odds(fit, weights)
    counts = answers.binned(log_odds)
    posterior, log_likelihood = _mixture(_log_likelihoods(counts))
    if weigh and log_likelihood - _log_likelihood_if_alike(counts) > _LEAST_EVIDENCE:
        for _ in range(_MAX_ROUNDS):
            wanted = _relative((1 - idle) * (posterior @ _WEIGHTS))
            if np.sqrt(np.mean((wanted - weights) ** 2)) < _WEIGHT_TOLERANCE:
                break
            fit = refit(weights := wanted)
            log_odds = answers.log_odds(fit, weights)
            counts = answers.binned(log_odds)
            posterior = _mixture(_log_likelihoods(counts))[0]
        strengths = design.graph.centre(fit.design.strengths(fit.mode.coef))
        inflation, stretch = _doubt(counts, posterior)
        extra = fit.extra_variance + stretch * strengths**2
        fit = replace(fit, extra_variance=extra, inflation=inflation)
    reliability = (1 - idle) * (posterior @ _GRID)
    se = np.sqrt(np.maximum((1 - idle) * (posterior @ _GRID**2) - reliability**2, 0))
    assert data.judge_ids is not None and data.judges is not None
    return fit, Judges(
        data.judge_ids,
        reliability,
        se,
        weights,
        answers.agreement(log_odds),
        *answers.bias(log_odds, reliability),
        np.bincount(data.judges, data.weights).astype(float),
    )


def _relative(weights: Floats) -> Floats:
    return np.maximum(weights / weights.max(), _LEAST_WEIGHT)


class _Answers:
    """The rows of a fit, by judge. `worth` is how many comparisons each row is worth."""

    def __init__(self, rows: Tally, worth: Floats, link: str) -> None:
        assert rows.judges is not None
        self._rows, self._judges, self._link = rows, rows.judges, link
        self.n_judges = int(rows.judges.max()) + 1
        self._worth = worth[: len(rows.levels)]
        self._decisive = self._worth * (rows.levels > 0)
        # A cell is one judge's view of one item. Each row lies in two.
        ends = np.array([rows.first, rows.second], dtype=np.int64)
        cells, keys = pd.factorize((ends * self.n_judges + rows.judges).ravel())
        self._cells, self._cell_items = cells.reshape(2, -1), keys // self.n_judges

    def idleness(self, fit: ItemFit) -> Floats:
        """Return the chance that each judge ties whatever is asked, or zeros if none clearly does.

        The ties are set against those that the fit expects of the same pairs.
        """
        if not (self._rows.ties and len(fit.mode.thresholds)):
            return np.zeros(self.n_judges)
        margins = fit.mode.margins[: len(self._worth)]
        chances = level_probabilities(
            LINKS[self._link], margins, fit.mode.thresholds[0] * np.array([-1, 1])
        )
        total, decisive, expected = (
            np.bincount(self._judges, each)[:, None]
            for each in (self._worth, self._decisive, self._worth * chances[:, 1])
        )
        usual = special.logit((expected + 1e-9) / (total + 2e-9))
        always = np.maximum(usual, 0) + _ALWAYS_TIES
        log_odds = np.hstack([np.minimum(usual + _TIE_SHIFTS, always - _TIE_GAP), always])
        logs = total * special.log_expit(log_odds) - decisive * log_odds
        posterior, log_likelihood = _mixture(logs, _PSEUDO_TIE_JUDGES)
        evidence = log_likelihood - _mixture(logs[:, :-1], _PSEUDO_TIE_JUDGES[:-1])[1]
        return posterior[:, -1] * (evidence > _LEAST_EVIDENCE)

    def log_odds(self, fit: ItemFit, weights: Floats) -> Floats:
        """Return the log-odds of each row's direction, had its judge been left out of the fit.

        Each item takes one Newton step away from that judge's answers, with the others fixed.
        The odds are then calibrated, so that the judges with these `weights` average 1.
        """
        link, graph, mode = LINKS[self._link], fit.design.graph, fit.mode
        (first, second), items, n_rows = self._cells, self._cell_items, len(self._judges)
        unit = logit_size(link)
        own = np.add(*self._by_cell(mode.terms.curvature[:n_rows]))
        ridge = fit.precision[0] or (_WIDEST_PRIOR * unit) ** -2
        centring = 1 - 1 / graph.group_sizes[graph.groups]
        variances = 1 / ((np.bincount(items, own)[items] - own) / centring[items] + ridge)
        shifts = variances * np.subtract(*self._by_cell(mode.terms.slope[:n_rows]))
        margins = mode.margins[:n_rows] + shifts[first] - shifts[second]
        # MacKay's approximation to the average over what the other judges leave unknown.
        margins /= np.sqrt(1 + np.pi / 8 * (variances[first] + variances[second]) / unit**2)
        tie = mode.thresholds[0] if self._rows.ties and len(mode.thresholds) else 0.0
        log_odds = link.log_cdf(margins - tie) - link.log_cdf(-margins - tie)
        return log_odds * _common_gain(log_odds, self._decisive * weights[self._judges])

    def binned(self, log_odds: Floats) -> sparse.csr_array:
        """Return each judge's decisive answers in each bin of `_LOG_ODDS`, at their worth.

        A judge with tastes of their own departs from the scale alike whenever an item comes up. So
        the counts are divided by the overdispersion of the judges' residuals, summed by item.
        """
        last = len(_LOG_ODDS) - 1
        bins = np.rint((log_odds - _LOG_ODDS[0]) * last / np.ptp(_LOG_ODDS)).clip(0, last)
        cells = self._judges, bins.astype(np.intp)
        counts = sparse.csr_array((self._decisive, cells), shape=(self.n_judges, last + 1))
        likeliest = _GRID[_log_likelihoods(counts).argmax(axis=1)]
        residuals = special.expit(-likeliest[self._judges] * log_odds)
        totals = np.subtract(*self._by_cell(self._decisive * residuals))
        dispersion = totals @ totals / (2 * self._decisive @ residuals**2 + 1)
        return counts / max(dispersion - _DISPERSION_ERROR, 1)

    def agreement(self, log_odds: Floats) -> Floats:
        return self._mean((1 + np.sign(log_odds.round(9))) / 2)

    def bias(self, log_odds: Floats, reliability: Floats) -> tuple[Floats, Floats]:
        """Return each judge's share of answers for side a less the expected, and its error."""
        rows = self._rows
        as_a = np.zeros(len(log_odds)) if rows.as_a is None else rows.as_a / rows.weights
        if not 0 < self._decisive @ as_a < self._decisive.sum() * (1 - 1e-9):
            # Rankings have no sides, and in a list of winners and losers a always wins.
            return np.full(self.n_judges, np.nan), np.full(self.n_judges, np.nan)
        chance = special.expit(reliability[self._judges] * log_odds)
        counts = np.bincount(self._judges, self._decisive)
        variance = self._mean(chance * (1 - chance)) / np.where(counts > 0, counts, 1)
        return self._mean((2 * as_a - 1) * (1 - chance)), np.sqrt(variance)

    def _by_cell(self, values: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's sum of rows' values: where its item is first, and where second."""
        first, second = (np.bincount(end, values, len(self._cell_items)) for end in self._cells)
        return first, second

    def _mean(self, values: Floats) -> Floats:
        """Return each judge's mean over decisive answers, or NaN if there are none."""
        counts = np.bincount(self._judges, self._decisive)
        totals = np.bincount(self._judges, self._decisive * values)
        return totals / np.where(counts > 0, counts, np.nan)


def _common_gain(log_odds: Floats, counts: Floats) -> float:
    """Return the one reliability that best fits all these answers, under the prior N(1, 1)."""
    gain = 1.0
    for _ in range(_GAIN_STEPS):
        _, slope, curvature = LINKS["logit"].tail(gain * log_odds)
        step = ((counts * slope) @ log_odds + gain - 1) / ((counts * curvature) @ log_odds**2 + 1)
        gain = float(np.clip(gain - step, gain / 3, _GRID[-1]))
    return gain


def _log_likelihoods(counts: sparse.csr_array) -> Floats:
    """Return the log-likelihood of each row of binned answers, at each reliability."""
    return counts @ special.log_expit(np.outer(_LOG_ODDS, _GRID))


def _mixture(
    logs: Floats, pseudo_judges: Floats = _PSEUDO_JUDGES, copies: Floats | None = None
) -> tuple[Floats, float]:
    """Learn a grid's shares. Return each judge's posterior, and the log-likelihood of all.

    `logs` holds each judge's log-likelihoods, and `copies` how many judges each row stands for.
    """
    peaks = logs.max(axis=1)
    likelihoods = np.exp(logs - peaks[:, None])
    copies = np.ones(len(logs)) if copies is None else copies
    shares = pseudo_judges / pseudo_judges.sum()
    for _ in range(_MAX_STEPS):
        members = shares * ((copies / (likelihoods @ shares)) @ likelihoods) + pseudo_judges
        last, shares = shares, members / members.sum()
        if np.abs(shares - last).max() < _SHARE_TOLERANCE:
            break
    evidence = likelihoods @ shares
    return likelihoods * shares / evidence[:, None], float(copies @ (np.log(evidence) + peaks))


def _doubt(counts: sparse.csr_array, posterior: Floats) -> tuple[float, float]:
    """Return what not knowing the weights adds to the sandwich estimator, which holds them fixed.

    That is a factor for every variance, and a further variance of log(the scale's length). By
    Louis's identity, the information falls by the score's variance over each judge's posterior.
    """
    weights, misses = posterior @ _WEIGHTS, special.expit(-_LOG_ODDS)
    variances, curvatures = posterior @ _WEIGHTS**2 - weights**2, misses * (1 - misses)

    def inflation(squared_scores: Floats, information: float) -> float:
        return max(1 - float(variances @ squared_scores) / information, _LEAST_INFORMATION) ** -2

    of_items = inflation(counts @ misses**2, float(weights @ (counts @ curvatures)) + 1)
    information = float(weights @ (counts @ (curvatures * _LOG_ODDS**2))) + 1
    of_length = inflation((counts @ (misses * _LOG_ODDS)) ** 2, information)
    return of_items, max(of_length - of_items, 0) / information


def _log_likelihood_if_alike(counts: sparse.csr_array) -> float:
    """Return the better of two accounts in which no judge is at fault.

    In one, judges differ a little. In the other, each answer draws its own reliability: lapses that
    are spread over everybody, or a link of the wrong shape, then do not count against anyone.
    """
    honest = special.logsumexp(_log_likelihoods(counts), b=_HONEST_SHARES, axis=1).sum()
    answers = sparse.eye_array(len(_LOG_ODDS), format="csr")
    return max(float(honest), _mixture(_log_likelihoods(answers), copies=counts.sum(axis=0))[1])
