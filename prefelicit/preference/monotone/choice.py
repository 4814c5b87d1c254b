"""Which features to hold monotonic, and the limits that this puts on a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.protocol import Basis
from prefelicit.core.arrays import Floats, Mask
from prefelicit.core.limits import shortest_move
from prefelicit.core.linalg import Cholesky
from prefelicit.core.pairs import EncodedPairs
from prefelicit.preference.monotone.curves import Direction, Monotone, Reason, Splitter
from prefelicit.preference.monotone.factored import Factored
from prefelicit.preference.monotone.knots import place_knots, quantiles
from prefelicit.preference.monotone.swept import Swept, lift_along
from prefelicit.tables.burdens import is_burden, is_clock_time
from prefelicit.tables.encoding import Variable

Signs = dict[int, tuple[int, Reason]]  # by variable

_SAMPLED_PAIRS, _SEARCHED_OPTIONS, _SAMPLED_VALUES = 20, 300, 5_000
_TAILS = 25  # the fit is free in the outer halves of so many shares; prediction mends those
# The data show a direction if its trend has this z-score, so many standard deviations of people
# share it, and holding it costs at most so many nats.
_CLEAR_TREND, _SHARED_TASTE, _FREE_COST = 5.0, 2.0, 1.0
# A header is overruled only if holding it costs so many nats, and one of three shares of the loss.
# The least will do where the average curve rises from its start with the first z-score, as to an
# optimum, or where the trend is reversed in some context with the second. The middle one will do
# where the curve, smoothed over so many of its quantiles, regains so much of its range.
_CLEAR_COST, _RISING_SHARE, _CLEAR_SHARE, _DECISIVE_SHARE = 6.0, 0.01, 0.07, 0.15
_CLEAR_RISE, _CLEAR_REVERSAL = 4.0, 6.0
_SMOOTHED_POINTS, _RECOVERY = 5, 0.5


def stated_signs(stated: Mapping[str, int], variables: list[Variable]) -> Signs:
    numbers = {variables[index].column: index for index in _numbers(variables)}
    for name, sign in stated.items():
        if name not in numbers:
            raise ValueError(
                f"monotonic names {name!r}, which is not a numeric feature that differs "
                f"between options. Those are: {', '.join(numbers)}."
            )
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotonic[{name!r}] must be 1 (more is better) or -1, not {sign!r}.")
    return {at: (int(stated[name]), "stated") for name, at in numbers.items() if stated.get(name)}


def presumed(variables: list[Variable]) -> list[int]:
    """Return the variables whose header suggests that more is worse."""
    return [
        index
        for index in _numbers(variables)
        if is_burden(name := variables[index].column, False) and not is_clock_time(name)
    ]


def splitter_for(basis: Basis, monotone: Monotone) -> Splitter:
    # Curves with no least slope come from format 1, which swept oblique shapes too.
    if isinstance(basis, AdaptiveBasis) and monotone.least_slope:
        return Factored(basis, monotone)
    return Swept(basis, monotone)


class FreeFit:
    """A fit that holds nothing yet."""

    def __init__(self, basis: Basis, coef: Floats, data: EncodedPairs) -> None:
        self.basis, self.coef, self.data = basis, coef, data.sample(_SAMPLED_VALUES)
        sample = data.sample(_SAMPLED_PAIRS)
        self.options = np.c_[sample.a, sample.b]
        self._knots: dict[int, Floats] = {}

    def monotone(self, signs: Signs) -> Monotone:
        for index in signs.keys() - self._knots.keys():
            self._knots[index] = place_knots(self.basis, self.coef, self.data, index)
        return Monotone([Direction(at, *signs[at], self._knots[at]) for at in sorted(signs)])

    def limits(self, splitter: Splitter, monotone: Monotone, options: Floats) -> list[Floats]:
        """Return each feature's A, such that A @ coef ≥ 0 keeps its direction where data lie."""
        limits, segments, found = splitter.limits(options, self.coef), monotone.segments, []
        marks = np.random.default_rng(0).normal(size=len(self.coef))  # equal rows get equal sums
        for place, index in enumerate(monotone.variables):
            low, high = quantiles(self.data, index, _TAILS)[[0, -1]]
            overlaps = (segments.starts + segments.lengths > low) & (segments.starts < high)
            is_dense = overlaps | (low == high)
            rows = limits[(is_dense & (segments.owners == place))[:, 0]].reshape(-1, len(self.coef))
            rows = rows[np.unique((rows @ marks).round(10), return_index=True)[1]]
            found.append(rows[rows.any(axis=1)])
        if isinstance(splitter, Factored):
            signs = np.diag(np.sign(self.coef))[splitter.joint]
            found = [np.vstack([rows, signs[(signs @ rows.T).any(axis=1)]]) for rows in found]
        return found


@dataclass
class DirectionEvidence:
    """What a free fit of the adaptive basis says of each feature's direction."""

    fit: FreeFit
    basis: AdaptiveBasis
    covariance: Floats  # of the coefficients
    taste_spread: Floats  # their covariance between people
    loss: float

    def choose(self) -> tuple[Signs, list[int]]:
        """Return the directions to hold, and the variables whose header the data overrule."""
        signs: Signs = {}
        overruled, own_costs = [], {}
        for index in _numbers(variables := self.basis.variables):
            variable = variables[index]
            is_flag = (variable.low, variable.span, self.basis.axes.top_orders[index]) == (0, 1, 1)
            if not self.basis.axes.top_orders[index] or is_clock_time(variable.column):
                continue
            if is_burden(variable.column, is_flag):
                alone = self.fit.monotone({index: (-1, "header")})
                (cost,) = self._costs(Swept(self.basis, alone), alone)
                if not self._overrules(alone, cost):
                    signs[index], own_costs[index] = (-1, "header"), cost
                    continue
                overruled.append(index)
            if sign := self._trend(index):
                signs[index] = (sign, "data")
        return self._without_costly(signs, own_costs), overruled

    def _overrules(self, alone: Monotone, cost: float) -> bool:
        if cost < max(_CLEAR_COST, _RISING_SHARE * self.loss):
            return False
        if cost >= _DECISIVE_SHARE * self.loss or self._rises(alone):
            return True
        return cost >= _CLEAR_SHARE * self.loss and self._recovers(int(alone.variables[0]))

    def _recovers(self, index: int) -> bool:
        """Whether the smoothed curve regains much of its range. Shelf prices give a sawtooth."""
        curve = self._along(index, _TAILS, self.fit.options) @ self.fit.coef
        smooth = np.convolve(curve, np.ones(_SMOOTHED_POINTS), "valid")
        return bool((smooth - np.minimum.accumulate(smooth)).max() > _RECOVERY * np.ptp(smooth))

    def _along(self, index: int, count: int, options: Floats) -> Floats:
        """Return (count, k): each column's mean with a variable at each of some quantiles."""
        points = quantiles(self.fit.data, index, count)
        points = points if points[0] < points[-1] else np.linspace(0, 1, count)
        distinct, places = np.unique(points, return_inverse=True)
        return lift_along(self.basis, options, index, distinct).mean(axis=1).T[places]

    def _rises(self, alone: Monotone) -> bool:
        def exceed(gains: Floats, z: float) -> Mask:
            return gains @ self.fit.coef > z * np.sqrt(np.vecdot(gains @ self.covariance, gains))

        (index,), contrary = alone.variables.tolist(), self._most_contrary(alone)
        if contrary.size:
            ends = self._along(index, 5, contrary)
            if exceed(ends[-1] - ends[0], _CLEAR_REVERSAL):
                return True
        # A spike or a pit at one quantile is no optimum, so a rise is from two points to two.
        curve = self._along(index, _TAILS, self.fit.options)
        is_up = exceed(curve[2:] - curve[0], _CLEAR_RISE) & exceed(curve[2:] - curve[1], 0)
        return bool((is_up[1:] & is_up[:-1]).any())

    def _trend(self, index: int) -> int:
        """Return the sign of the gain from a low to a high value, if it is clear and shared."""
        ends = self._along(index, 5, self.fit.options)
        gain = ends[-1] - ends[0]
        trend = gain @ self.fit.coef
        is_clear = trend**2 > _CLEAR_TREND**2 * (gain @ self.covariance @ gain)
        is_shared = trend**2 > _SHARED_TASTE**2 * (gain @ self.taste_spread @ gain)
        return int(np.sign(trend)) if is_clear and is_shared else 0

    def _without_costly(self, signs: Signs, own_costs: dict[int, float]) -> Signs:
        """Drop the data's directions that are not free to hold, for themselves or a partner."""
        terms = [set(inputs) for _, inputs in self.basis.terms()]

        def without(columns: list[set[int]]) -> Signs:
            dropped = set().union(*columns) - own_costs.keys()
            return {index: sign for index, sign in signs.items() if index not in dropped}

        signs = without([terms[column] for column in self.basis.unbounded(signs)])
        if len(signs) == len(own_costs) or self.basis.unbounded(signs):
            return signs
        monotone = self.fit.monotone(signs)
        costs = self._costs(Factored(self.basis, monotone), monotone)
        extra = {
            at: cost - own_costs.get(at, 0) for at, cost in zip(sorted(signs), costs, strict=True)
        }
        costly = {index for index, cost in extra.items() if cost > _FREE_COST}
        headers = costly & own_costs.keys()
        return without([costly, *(inputs for inputs in terms if inputs & headers)])

    def _costs(self, splitter: Splitter, monotone: Monotone) -> list[float]:
        """Return the nats that holding each feature would cost, by the fit's quadratic model."""
        options = np.c_[self.fit.options, self._most_contrary(monotone)]
        moves = (
            shortest_move(limits, self.fit.coef, self._root)
            for limits in self.fit.limits(splitter, monotone, options)
        )
        return [float(move @ move) / 2 for move in moves]

    def _most_contrary(self, monotone: Monotone) -> Floats:
        """Return the options at which directions fail most, since a sample misses rare contexts."""
        pool, worst = self.fit.data.sample(_SEARCHED_OPTIONS).a, []
        for index, sign, _, _ in monotone.directions:
            ends = quantiles(self.fit.data, index, 5)[[0, -1]]
            lifted = lift_along(self.basis, pool, index, ends)
            gains = sign * self.fit.coef @ (lifted[..., 1] - lifted[..., 0])
            worst += [gains.argmin()] * bool(gains.min() < 0)
        return pool[:, worst[:_SAMPLED_PAIRS]]

    @cached_property
    def _root(self) -> Floats:
        return Cholesky(self.covariance).lower


def _numbers(variables: list[Variable]) -> list[int]:
    return [
        index
        for index, each in enumerate(variables)
        if each.levels is None and not each.is_context and not each.marks_gaps
    ]
