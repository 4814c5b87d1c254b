"""One user's utility for one slate, as terms whose Shapley values have a closed form.

Within a slate the context is fixed. Most adaptive models are then a sum of products f(x) g(y) of
at most two features, and between options a and b the Shapley value of x in such a product is

    (f(x_a) - f(x_b)) (g(y_a) + g(y_b)) / 2.

So one pass over the options gives what `shapley_values` needs 2^features hybrids of each for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.core.arrays import Floats, Ints
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.monotone.factored import Factored
from prefelicit.preference.voting import VotingModel


@dataclass(frozen=True)
class SlateFactors:
    """The utility of n options is the sum over m terms of `first * second`, each (m, n)."""

    first: Floats
    second: Floats


class SlateTerms:
    """The terms of `UtilityModel.assess`: columns, trends, and steps of monotonic curves."""

    def __init__(self, model: UtilityModel, columns: Ints, owners: list[Ints], n: int) -> None:
        assert isinstance(model.basis, AdaptiveBasis)
        self.model, self.basis, self._columns = model, model.basis, columns
        # Shape (terms, players) for each factor. One that no player owns never differs.
        self._owners = [1.0 * (each[:, None] == np.arange(n)) for each in owners]

    @classmethod
    def of(cls, model: UtilityModel | VotingModel, players: Ints) -> Self | None:
        """Return the terms, or None if some join three players, or two in one factor.

        `players` numbers each variable's player from 0, with -1 for context.
        """
        if not (isinstance(model, UtilityModel) and isinstance(model.basis, AdaptiveBasis)):
            return None
        inputs = [set(players[list(each)].tolist()) - {-1} for each in model.basis.atom_inputs()]
        columns: Ints = model.basis.factors
        numbers = players[model.ranges.numbers]
        curves, coupled = np.empty(0, dtype=int), set()
        if monotone := model.monotone:
            if not isinstance(splitter := model._splitter, Factored):
                return None
            held = players[monotone.variables]
            curves = held[monotone.segments.owners[:, 0]]
            # Mending a step joins all the free features that bear on it.
            free = splitter.free_atoms[splitter.held_columns]
            coupled = set().union(*(inputs[row] for row in free.flat))
            columns = splitter.column_rows(len(inputs))
            inputs += [set(), *({player} for player in held[splitter.factor_features].tolist())]
        if max(map(len, [coupled, *inputs])) > 1:
            return None
        owner = np.array([max(each, default=-1) for each in inputs])
        columns = np.pad(columns, [(0, 0), (0, 2)])
        columns = np.take_along_axis(columns, np.argsort(owner[columns] < 0, axis=1), axis=1)
        if (owner[columns[:, 2:]] >= 0).any():
            return None
        first = np.r_[owner[columns[:, 0]], numbers, curves]
        second = np.r_[owner[columns[:, 1]], np.full(len(numbers), -1)]
        second = np.r_[second, np.full(len(curves), max(coupled, default=-1))]
        return cls(model, columns, [first, second], players.max() + 1)

    def factors(self, options: Floats, tastes: Floats) -> SlateFactors:
        """Take apart (variables, n) options that share their context, under (d,) tastes."""
        model, ranges = self.model, self.model.ranges
        coef = (model.coef + tastes @ model.directions)[:, None]
        trends = (ranges.trends[0] + tastes @ ranges.trends[1:])[:, None]
        inside = ranges.clip(options)
        excess = (options - inside)[ranges.numbers]
        rows = self.basis.atom_values(inside)
        crossed = steps = np.empty((0, options.shape[1]))
        if monotone := model.monotone:
            splitter = model._splitter
            assert isinstance(splitter, Factored)
            crossed = monotone.crossed(options)
            steps = monotone.mend_steps(*splitter.steps(splitter.weights(rows, coef)))
            held = np.searchsorted(ranges.numbers, monotone.variables)
            trends[held] = monotone.mend_slopes(trends[held])
            rows, coef = np.vstack([rows, splitter.factors(crossed)]), coef * splitter.multiples
        context = rows[self._columns[:, 2:], 0].prod(axis=1, keepdims=True)
        first = np.vstack([rows[self._columns[:, 0]] * (coef * context), trends * excess, crossed])
        second = np.vstack([rows[self._columns[:, 1]], np.ones_like(excess), steps])
        return SlateFactors(first, second)

    def shapley_values(self, factors: SlateFactors, opponents: Ints) -> Floats:
        """Return shape (n, players), for each option against the one at a position."""
        f, g = factors.first.T, factors.second.T
        other_f, other_g = f[opponents], g[opponents]
        parts = ((f - other_f) * (g + other_g)) @ self._owners[0]
        parts += ((g - other_g) * (f + other_f)) @ self._owners[1]
        return parts / 2
