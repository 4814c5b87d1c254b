"""What a fitted utility gains when one feature moves and the rest of an option stays as it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import fingerprints
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.personal import NEW_USER
from prefelicit.preference.reader import TableReader
from prefelicit.preference.voting import VotingModel
from prefelicit.tables.encoding import UNSEEN

_POINTS = 31
_TAIL = 0.01
_SAMPLE = 2_000
# A forest's utility takes a hundred predictions for each option.
_FOREST_SAMPLE = 12
_NEIGHBOURS = 200
_MOST_CELLS = 100_000


@dataclass(frozen=True)
class Contrasts:
    """m differences of the population's utility, and their derivatives by k coefficients."""

    values: Floats  # (m,)
    gradients: Floats  # (m, k); k is 0 for a model without coefficients

    def combined(self, weights: Floats) -> "Contrasts":
        return Contrasts(weights @ self.values, weights @ self.gradients)


@dataclass(frozen=True)
class Step:
    """A typical move of one feature. `start` and `end` are encoded."""

    name: str
    index: int
    start: float
    end: float


class Probe:
    """Moves features among some options: those of a table, or else the one average option."""

    def __init__(self, model: UtilityModel | VotingModel, reader: TableReader, X: Any) -> None:
        self.model, self.variables = model, reader.variables
        if X is None:
            # An unseen level counts as the average of the levels.
            options = np.array([[UNSEEN if v.levels else v.mean] for v in self.variables], float)
        else:
            options = model.ranges.clip(reader.all_options(X))
        self.options = options
        size = _SAMPLE if isinstance(model, UtilityModel) else _FOREST_SAMPLE
        # Sorted first, so that the order of the rows does not matter.
        order = np.argsort(fingerprints(options))
        self.sample = options[:, np.random.default_rng(0).permutation(order)[:size]]

    def find(self, feature: str) -> int:
        """Return the position of a feature's variable."""
        own = self._features()
        if feature not in own:
            context = any(variable.column == feature for variable in self.variables)
            cause = "is context, which has no utility of its own" if context else "is no feature"
            raise ValueError(f"{feature!r} {cause}. The features are: {', '.join(own)}.")
        return own[feature]

    def grid(self, index: int) -> Floats:
        """Return the points of a curve: every level, every value if they are few, or quantiles."""
        if levels := self.variables[index].levels:
            return np.arange(len(levels), dtype=float)
        known = self._known(index)
        if len(distinct := np.unique(known)) < 2:
            return np.linspace(0, 1, _POINTS)
        if len(distinct) <= _POINTS:
            return distinct
        shares = np.linspace(_TAIL, 1 - _TAIL, _POINTS)
        points = np.unique(np.quantile(known, shares, method="inverted_cdf"))
        return points if len(points) > 2 else np.linspace(distinct[0], distinct[-1], _POINTS)

    def curve(self, index: int, points: Floats) -> Contrasts:
        """Return the utility at ascending points, about its mean."""
        count = len(points)
        if (shares := self.variables[index].shares) is not None:
            from_first = self._moves(index, np.zeros(count), points, _SAMPLE)
            return from_first.combined(np.eye(count) - shares)
        moves = self._moves(index, points[:-1], points[1:], _NEIGHBOURS)
        sums = np.tri(count, count - 1, -1)
        return moves.combined(sums - sums.mean(axis=0))

    def steps(self) -> tuple[list[Step], Contrasts]:
        """Return each number's step between its quartiles, and each level's from the commonest."""
        steps, moves = [], []
        for name, index in self._features().items():
            if levels := self.variables[index].levels:
                own = [Step(f"{name}={at}", index, 0, k) for k, at in enumerate(levels) if k]
            else:
                own = [Step(name, index, *self._quartiles(index))]
            if own:
                starts, ends = np.array([(step.start, step.end) for step in own], float).T
                moves.append(self._moves(index, starts, ends, _SAMPLE // (1 if levels else 2)))
                steps += own
        values = np.concatenate([move.values for move in moves])
        return steps, Contrasts(values, np.vstack([move.gradients for move in moves]))

    def _features(self) -> dict[str, int]:
        return {
            variable.column: index
            for index, variable in enumerate(self.variables)
            if not (variable.is_context or variable.marks_gaps)
        }

    def _gap_markers(self, index: int) -> list[int]:
        column = self.variables[index].column
        return [k for k, v in enumerate(self.variables) if v.marks_gaps and v.column == column]

    def _known(self, index: int) -> Floats:
        return self.options[index, ~self.options[self._gap_markers(index)].any(axis=0)]

    def _quartiles(self, index: int) -> tuple[float, float]:
        """Widen where the quartiles coincide; without values, stay about the training mean."""
        if len(known := self._known(index)):
            for tail in (0.25, 0.05, 0):
                low, high = np.quantile(known, [tail, 1 - tail], method="inverted_cdf")
                if high > low:
                    return low, high
        mean = self.variables[index].mean
        reach = min(mean, 1 - mean) / 2
        return (mean - reach, mean + reach) if reach > 0 else (0.0, 1.0)

    def _moves(self, index: int, starts: Floats, ends: Floats, neighbours: int) -> Contrasts:
        """Average each move over the options nearest to it, so that it stays among the data."""
        count = min(neighbours, self.sample.shape[1], max(_MOST_CELLS // len(starts), 1))
        values, gradients = [], []
        for start, end in zip(starts, ends, strict=True):
            rows = np.arange(count)
            if self.variables[index].levels is None:
                distances = np.abs(self.sample[index] - (start + end) / 2).round(9)
                rows = np.argsort(distances, kind="stable")[:count]
            moved = np.tile(self.sample[:, rows], 2)
            moved[index] = np.repeat([start, end], count)
            moved[self._gap_markers(index)] = 0
            signs = np.repeat([-1 / count, 1 / count], count)
            values.append(self.model.utility(moved, np.full(2 * count, NEW_USER)) @ signs)
            if isinstance(self.model, UtilityModel):
                gradients.append(self.model.band_basis.lift(moved) @ signs)
        return Contrasts(np.array(values), np.reshape(gradients, (len(values), -1)))
