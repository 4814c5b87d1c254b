"""Choosing a basis from the data, by a greedy search on the evidence.

**Objective.** Find the columns, and the variances of their coefficients, that maximise the marginal
likelihood of the answers under Laplace's approximation. The prior on each coefficient is a spike
and slab whose parameters are pooled (`columns.prior_of`). A shape also pays a fixed price for its
nonlinear parameters.

**Steps.** Start with each feature's line and parabola. Then, in each round:

1. *Propose* neighbours of the columns that matter, as the forward pass of MARS does (Friedman
   1991), and rough shapes (`column_proposals`, `shape_proposals`).
2. *Screen* them all in one pass over the data, by Rao's score test (`screening`). Its two numbers
   are the sparsity and quality factors of Tipping and Faul (2003).
3. *Admit* the best shape if it earns its price, and the columns that the prior expects to matter.
4. *Prune* the columns that the prior has shrunk away, and a shape that no longer earns its price.
5. *Refit* the shapes (`refinement`), the coefficients and the prior (`bases.tuning`).

The search stops when a round promises little. With users it then goes on with their tastes in the
model, and only then tests context: a few users who share a trait can make it look important.

To add a kind of column, yield it from `ColumnProposals.neighbours`. `benchmarks/ablation.py`
measures what each mechanism buys.
"""

import copy
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.column_proposals import ColumnProposals
from prefelicit.bases.adaptive.columns import (
    SHAPE,
    Atom,
    Column,
    describe,
    has_bounded_slopes,
    prior_of,
)
from prefelicit.bases.adaptive.refinement import refine_shapes
from prefelicit.bases.adaptive.screening import screen
from prefelicit.bases.adaptive.shape_proposals import ShapeProposals
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.tastes import taste_directions, with_tastes
from prefelicit.bases.tuning import Tuner
from prefelicit.core.arrays import Floats
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.variances import CoefficientPosterior, SpikeAndSlab
from prefelicit.tables.encoding import Variable

_MAX_COLUMNS = 500  # beyond the linear ones
_MAX_SHAPES = 16
# In each round:
_MAX_CANDIDATES, _MAX_ADMITTED, _SHAPE_FINALISTS = 1_500, 120, 3
_PERSONAL_ROUNDS = 4
_LEAST_GAIN = 2.0  # nats

# Degrees of freedom, from 0 to 1, that a column needs to enter, to stay, and to stand unshrunk.
ADMIT_FREEDOM, KEEP_FREEDOM, UNSHRUNK_FREEDOM = 0.03, 0.005, 0.5
# Values of z² that are significant among so many candidates, whatever the prior expects.
_SIGNIFICANT_COLUMN, _SIGNIFICANT_SHAPE = 11.0, 14.0


class BasisSearch:
    """The state of a search. After `run`: the `basis`, rough `coef`, and the prior in `tuner`.

    Parameters
    ----------
    stages : for each sample of the data, in turn, its most rows and the most rounds on it.
    held : the variables that will be held monotonic, whose slopes must therefore have bounds.
    """

    posterior: CoefficientPosterior

    def __init__(
        self,
        variables: list[Variable],
        data: EncodedPairs,
        stages: Sequence[tuple[int, int]],
        held: Collection[int],
    ) -> None:
        self.variables, self._held = variables, set(held)
        self._stages = [(data.sample(rows), rounds) for rows, rounds in stages]
        self._data = largest = self._stages[-1][0]
        options = np.hstack([largest.a, largest.b])
        is_number = np.array([variable.levels is None for variable in variables])
        self._axes = Axes(options * is_number[:, None], np.tile(largest.counts, 2))
        self._columns_near = ColumnProposals(variables, self._axes)
        self._shapes_near = ShapeProposals(self._axes, self._columns_near.features, options)
        linear = self._columns_near.linear()
        self._permanent, self._tried = set(linear), set[Column]()
        self.columns = linear + self._columns_near.lowest_curves()
        self.shapes: dict[int, Shape] = {}
        self.coef: Floats = np.zeros(len(self.columns))
        self.tuner, self.fit = Tuner(), PooledFit(self._stages[0][0].likelihood())

    @property
    def basis(self) -> AdaptiveBasis:
        return AdaptiveBasis(self.variables, self._axes, self.shapes, self.columns)

    def run(self, least_freedom: float) -> None:
        """Search, and keep the columns that end with at least `least_freedom`."""
        for stage, (data, rounds) in enumerate(self._stages):
            self._data, self.fit = data, PooledFit(data.likelihood(), self.fit.thresholds)
            if not stage or data.users is None:
                self._grow(rounds)
            if data.users is not None:
                self._add_tastes()
                self._grow(min(rounds, _PERSONAL_ROUNDS))
        self._finish(least_freedom)

    def hold(self, held: Collection[int], least_freedom: float) -> None:
        """Replace the columns whose slopes by some more variables have no bounds."""
        self._held = set(held)
        keep = np.array([self._is_bounded(column, self.shapes) for column in self.columns])
        self.columns, self.coef = list(compress(self.columns, keep)), self.coef[keep]
        self._grow(self._stages[-1][1])
        self._finish(least_freedom)

    def _finish(self, least_freedom: float) -> None:
        while self._prune(KEEP_FREEDOM):
            self._refit()
        self._refit()
        self._prune(least_freedom)

    def _grow(self, rounds: int) -> None:
        self._refit()
        for round_ in range(rounds):
            columns, shapes = self._propose_columns(), self._propose_shapes()
            if not columns and not shapes:
                return
            information, z2 = self._screen(columns, shapes)
            count = len(columns)
            gain = self._admit_shape(shapes, z2[count:], rival=z2[:count].max(initial=0))
            gain += self._admit_columns(columns, information[:count], z2[:count])
            gain += self._prune(KEEP_FREEDOM)
            self._refit()
            if gain < _LEAST_GAIN and round_:
                return

    def _propose_columns(self) -> list[Column]:
        """Return the first neighbours that are allowed and not yet present."""
        seen, found = set(self.columns), []
        barred = {index for index, each in enumerate(self.variables) if each.is_position}
        barred |= self._waiting_context()
        for column in self._columns_near.neighbours(self.columns, self.posterior):
            if column in seen:
                continue
            seen.add(column)
            if barred and barred & set(describe(column, self.variables, self.shapes)[1]):
                continue
            if self._held and not self._is_bounded(column, self.shapes):
                continue
            found.append(column)
            if len(found) == _MAX_CANDIDATES:
                break
        return found

    def _propose_shapes(self) -> list[Shape]:
        basis = self.basis
        if len(basis.shapes) >= _MAX_SHAPES or isinstance(self.fit, PersonalFit):
            return []
        shapes = self._shapes_near.near(lambda options: self.coef @ basis.lift(options))
        return [each for each in shapes if self._is_bounded((Atom(SHAPE, 0),), {0: each})]

    def _screen(self, columns: list[Column], shapes: list[Shape]) -> tuple[Floats, Floats]:
        numbered = dict(enumerate(shapes, start=len(self.shapes)))
        joint = self.columns + columns + [(Atom(SHAPE, number),) for number in numbered]
        basis = AdaptiveBasis(self.variables, self._axes, self.shapes | numbered, joint)
        design = self._data.design(basis.lift, len(joint))
        return screen(design, self.fit.terms, self.coef, self.posterior.variances)

    def _admit_shape(self, shapes: list[Shape], z2: Floats, rival: float) -> float:
        """Refine the best shape of each of a few kinds, and add the winner; return its gain.

        It must also gain about as much as the best plain column, whose z² is `rival`.
        """
        bar = max(_SIGNIFICANT_SHAPE, 0.3 * z2.max(initial=rival))
        finalists: dict[tuple[str, bool], Shape] = {}
        for k in np.argsort(-z2)[: np.count_nonzero(z2 > bar)]:
            finalists.setdefault((shapes[k].kind, len(shapes[k].rows) > 1), shapes[k])
        variances, number = self.posterior.variances, len(self.shapes)
        before = self.fit.terms.loss + 0.5 * (self.coef**2 / variances).sum()
        precision = 1 / np.r_[variances, 10 * variances.max()]
        columns = [*self.columns, (Atom(SHAPE, number),)]
        winner, best = None, max(rival / 2 - 4, 0)
        for shape in list(finalists.values())[:_SHAPE_FINALISTS]:
            fit, start = copy.copy(self.fit), np.r_[self.coef, 0]
            basis = AdaptiveBasis(
                self.variables, self._axes, self.shapes | {number: shape}, columns
            )
            basis, coef, after = refine_shapes(basis, start, precision, self._data, fit)
            if (gain := before - after - _price(shape)) > best:
                winner, best = (basis, coef, fit), gain
        if winner is None:
            return 0.0
        basis, self.coef, self.fit = winner
        self.columns, self.shapes = columns, self.shapes | basis.shapes
        self.tuner.effective[columns[-1]] = self.coef[-1] ** 2 + 1e-6
        return best

    def _admit_columns(self, columns: list[Column], information: Floats, z2: Floats) -> float:
        """Add the promising columns; return about how many nats those never tried promise."""
        if not columns:
            return 0.0
        priors = [prior_of(each, *describe(each, self.variables, self.shapes)) for each in columns]
        expected = SpikeAndSlab.of(information, z2, *self.tuner.mixture(priors))
        freedom = expected.inclusion * expected.shrinkage
        significant = z2 > max(_SIGNIFICANT_COLUMN, 0.05 * z2.max())
        priority = np.where(significant, z2, (freedom > ADMIT_FREEDOM) * freedom * (1 + z2) / 2)
        room = np.clip(_MAX_COLUMNS + len(self._permanent) - len(self.columns), 0, _MAX_ADMITTED)
        chosen = [k for k in np.argsort(-priority)[:room] if priority[k] > 0]
        gains = (np.maximum(freedom * (z2 - 1), 0) + significant * (z2 - _SIGNIFICANT_COLUMN)) / 2
        gain = sum(gains[k] for k in chosen if columns[k] not in self._tried)
        variances = np.maximum(expected.variances, significant / information)
        self._tried.update(columns[k] for k in chosen)
        self.tuner.effective.update((columns[k], variances[k]) for k in chosen)
        self.columns += [columns[k] for k in chosen]
        self.coef = np.r_[self.coef, np.zeros(len(chosen))]
        rejected = np.setdiff1d(np.flatnonzero(z2 < _SIGNIFICANT_COLUMN), chosen)
        self.tuner.count_rejected([(priors[k], information[k], z2[k]) for k in rejected])
        return gain

    def _prune(self, least_freedom: float) -> float:
        """Drop idle columns, and the shape that least earns its price; return what that saves."""
        mean, covariance = self.posterior.mean, self.posterior.covariance
        fitted = self.columns[: len(mean)]  # those admitted since the last refit are not judged
        removable = [each not in self._permanent for each in fitted]
        idle = (self.posterior.freedom < least_freedom) & removable
        weakest, saving = np.zeros_like(idle), 0.0
        for number in sorted({column[-1].source for column in fitted if column[-1].kind == SHAPE}):
            uses = np.array([column[-1] == Atom(SHAPE, number) for column in fitted])
            wald = mean[uses] @ np.linalg.solve(covariance[np.ix_(uses, uses)], mean[uses])
            if (shortfall := _price(self.shapes[number]) - wald / 2) > saving:
                weakest, saving = uses, shortfall
        if saving:
            # Condition on the shape's coefficients being zero, so that the others make up for it.
            shared, coef = covariance[:, weakest], self.coef[: len(mean)]
            coef -= shared @ np.linalg.solve(shared[weakest], coef[weakest])
        keep = np.r_[~idle & ~weakest, np.ones(len(self.columns) - len(mean), dtype=bool)]
        self.columns, self.coef = list(compress(self.columns, keep)), self.coef[keep]
        return saving

    def _refit(self) -> None:
        basis = self.basis
        if basis.shapes and not isinstance(self.fit, PersonalFit):
            precision = 1 / self.tuner.variances(basis.priors())
            basis, self.coef, _ = refine_shapes(basis, self.coef, precision, self._data, self.fit)
            self.shapes.update(basis.shapes)
        design = self._data.design(basis.lift, len(self.coef))
        self.coef, self.posterior = self.tuner.tune(self.fit, basis, design, self.coef, 2, tol=1)

    def _add_tastes(self) -> None:
        basis, data = self.basis, self._data
        design = data.design(basis.lift, len(self.coef))
        self.fit.move_to(design.margins(self.coef))
        _, features = taste_directions(basis, self.variables, design, self.coef, data.counts)
        self.fit = with_tastes(self.fit, data, features)

    def _waiting_context(self) -> set[int]:
        """Return the context that may not be tested until users' tastes are in the model."""
        has_tastes_to_come = self._data.users is not None and not isinstance(self.fit, PersonalFit)
        return set(self._columns_near.context) if has_tastes_to_come else set()

    def _is_bounded(self, column: Column, shapes: dict[int, Shape]) -> bool:
        return has_bounded_slopes(column, self._held, self.variables, shapes)


def _price(shape: Shape) -> float:
    """Return the nats that a shape must gain to pay for being picked and for its parameters."""
    return 3 + 1.5 * shape.freedom
