"""Choosing a basis from the data, by a greedy search on the evidence.

**Objective.** Find the columns, and the variances of their coefficients, that maximise the marginal
likelihood of the answers under Laplace's approximation. The prior on each coefficient is a spike
and slab whose parameters are pooled (`columns.prior_of`). A shape also pays a fixed price for its
nonlinear parameters.

**Steps.** Start with each feature's line and parabola. Then, in each round:

1. *Propose* neighbours of the columns that matter, as the forward pass of MARS does (Friedman
   1991), and rough shapes (`column_proposals`, `shape_proposals`).
2. *Screen* them all by Rao's score test (`screening`). Its two numbers are the sparsity and
   quality factors of Tipping and Faul (2003).
3. *Admit* the best shape if it earns its price, and the columns that the prior expects to matter.
4. *Prune* the columns that the prior has shrunk away, and a shape that no longer earns its price
   (`admission`).
5. *Refit* the shapes (`refinement`), the prior (`bases.tuning`) and the coefficients (`draft`).

The search stops when a round promises little. With users, it puts their tastes in the model once
the shapes are found, and only then tests context: a few users who share a trait can make it look
important.

To add a kind of column, yield it from `ColumnProposals.neighbours`. `benchmarks/ablation.py`
measures what each mechanism buys.
"""

import copy
from collections.abc import Collection, Sequence

import numpy as np

from prefelicit.bases.adaptive.admission import (
    SIGNIFICANT_SHAPE,
    Screened,
    admit_shape,
    choose_columns,
    prune,
)
from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.column_proposals import ColumnProposals
from prefelicit.bases.adaptive.columns import SHAPE, Atom, Column, has_bounded_slopes
from prefelicit.bases.adaptive.draft import Draft
from prefelicit.bases.adaptive.screening import ScoreTest
from prefelicit.bases.adaptive.shape_proposals import ShapeProposals
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.core.arrays import Mask
from prefelicit.core.pairs import EncodedPairs
from prefelicit.tables.encoding import Variable

_MAX_COLUMNS = 500  # beyond the linear ones
_MAX_SHAPES = 16
_MAX_CANDIDATES, _MAX_ADMITTED = 1_500, 120  # in each round
_MAX_CELLS = 40_000_000  # rows × columns of a later stage, whose design is held whole
_PERSONAL_ROUNDS = 4  # with users: before their tastes enter, and again after
_HILL_SHARE = 0.05  # of the loss, which a hill's z² must reach against a presumed direction
# A round is the last if it promises so few nats. It is called off if it promises so few for each
# column, since refitting them all would then buy next to nothing.
_LEAST_GAIN, _LEAST_GAIN_A_COLUMN = 2.0, 0.02
_SETTLED_SHARE = 0.9  # of the columns; pruning more than the rest calls for a refit


class BasisSearch:
    """The state of a search, whose result is the `draft`.

    Parameters
    ----------
    stages : for each sample of the data, in turn, its most rows and the most rounds on it.
    held : the variables that will be held monotonic, whose slopes must therefore have bounds.
    presumed : those that will be unless the data object.
    """

    def __init__(
        self,
        variables: list[Variable],
        data: EncodedPairs,
        stages: Sequence[tuple[int, int]],
        held: Collection[int],
        presumed: Collection[int],
    ) -> None:
        self.variables, self._held, self._presumed = variables, set(held), {*held, *presumed}
        self._stages = [(data.sample(rows), rounds) for rows, rounds in stages]
        largest = self._stages[-1][0]
        options = np.hstack([largest.a, largest.b])
        is_number = np.array([variable.levels is None for variable in variables])
        axes = Axes(options * is_number[:, None], np.tile(largest.counts, 2))
        self._columns_near = ColumnProposals(variables, axes)
        self._shapes_near = ShapeProposals(axes, self._columns_near.features, options)
        linear = self._columns_near.linear()
        self._permanent, self._tried = set(linear), set[Column]()
        self.draft = Draft(variables, axes, linear + self._columns_near.lowest_curves())

    def run(self, least_freedom: float | None) -> None:
        """Search. Keep the columns that end with `least_freedom`, or by default all in use."""
        draft, earlier = self.draft, None
        for data, rounds in self._stages:
            if earlier is not None and len(data) * len(draft.columns) > _MAX_CELLS:
                break
            draft.start_on(data, None if earlier is None else earlier.fit.thresholds)
            if earlier is None or data.users is None:
                draft.solve()
                self._grow(rounds if data.users is None else min(rounds, _PERSONAL_ROUNDS))
            if data.users is not None:
                draft.add_tastes(earlier)
                self._grow(min(rounds, _PERSONAL_ROUNDS))
            earlier = copy.copy(draft)
        self._finish(least_freedom)

    def hold(self, held: Collection[int], least_freedom: float | None) -> None:
        """Replace the columns whose slopes by some more variables have no bounds."""
        draft, self._held, self._presumed = self.draft, set(held), set(held)
        draft.keep(np.array([self._is_bounded(each, draft.shapes) for each in draft.columns]))
        draft.lift()
        draft.solve()
        self._grow(self._stages[-1][1])
        self._finish(least_freedom)

    def _grow(self, rounds: int) -> None:
        draft, seeks_shapes = self.draft, not self.draft.is_personal
        draft.refit()
        for round_ in range(rounds):
            test = draft.score_test()
            shapes = self._screen_shapes(test, self._propose_shapes() if seeks_shapes else [])
            seeks_shapes = bool(shapes.z2.max(initial=0) > SIGNIFICANT_SHAPE)
            if self._has_tastes_to_come() and not seeks_shapes:
                return
            columns = self._screen_columns(test, self._propose_columns())
            shape_gain = admit_shape(draft, shapes, columns)
            room = _MAX_COLUMNS + len(self._permanent) - len(draft.columns)
            new, variances, gains = choose_columns(draft, columns, np.clip(room, 0, _MAX_ADMITTED))
            gain = shape_gain + gains @ [column not in self._tried for column in new]
            if not shape_gain and gain < _LEAST_GAIN_A_COLUMN * (len(draft.columns) + len(new)):
                return
            self._tried.update(new)
            draft.extend(new, variances)
            gain += prune(draft, self._permanent)
            draft.lift()
            draft.refit()
            if gain < _LEAST_GAIN and (round_ or draft.is_personal):
                return

    def _finish(self, least_freedom: float | None) -> None:
        """Prune. Shapes can take over from what is dropped, so that more may then go."""
        draft = self.draft
        while True:
            count = len(draft.columns)
            saving = prune(draft, self._permanent, least_freedom)
            can_move = not draft.is_personal and draft.columns[-1][-1].kind == SHAPE
            if not saving and not (can_move and len(draft.columns) < _SETTLED_SHARE * count):
                return
            draft.lift()
            draft.refit()

    def _screen_columns(self, test: ScoreTest, columns: list[Column]) -> Screened[Column]:
        self.draft.sample.prepare(columns, self.draft.shapes)
        return Screened(columns, *test.of(columns, self.draft.sample.differences))

    def _screen_shapes(self, test: ScoreTest, shapes: list[Shape]) -> Screened[Shape]:
        information, z2 = test.of(shapes, self.draft.sample.rough_differences)
        z2[z2 < _HILL_SHARE * self.draft.fit.terms.loss * self._are_contrary(shapes)] = 0
        return Screened(shapes, information, z2)

    def _are_contrary(self, shapes: list[Shape]) -> Mask:
        """Mark the hills in a variable whose direction is presumed."""
        count = len(self.variables)
        hills = (each.kind == "bump" and each.variables(count) & self._presumed for each in shapes)
        return np.array([*map(bool, hills)], dtype=bool)

    def _propose_columns(self) -> list[Column]:
        """Return the first neighbours that are allowed and not yet present."""
        draft, seen, found = self.draft, set(self.draft.columns), []
        barred = {index for index, each in enumerate(self.variables) if each.is_position}
        if self._has_tastes_to_come():
            barred.update(self._columns_near.context)
        for column in self._columns_near.neighbours(draft.columns, draft.posterior):
            if column in seen:
                continue
            seen.add(column)
            if barred and any(atom.source in barred and atom.kind != SHAPE for atom in column):
                continue
            if self._is_bounded(column, draft.shapes):
                found.append(column)
            if len(found) == _MAX_CANDIDATES:
                break
        return found

    def _propose_shapes(self) -> list[Shape]:
        basis, coef = self.draft.basis, self.draft.coef
        if len(basis.shapes) >= _MAX_SHAPES:
            return []
        shapes = self._shapes_near.near(basis, coef)
        return [each for each in shapes if self._is_bounded((Atom(SHAPE, 0),), {0: each})]

    def _has_tastes_to_come(self) -> bool:
        return self.draft.sample.data.users is not None and not self.draft.is_personal

    def _is_bounded(self, column: Column, shapes: dict[int, Shape]) -> bool:
        if column[-1].kind != SHAPE:
            return True
        # A hill is what would overrule a presumed direction, so it may be tried.
        held = self._held if shapes[column[-1].source].kind == "bump" else self._presumed
        return not held or has_bounded_slopes(column, held, self.variables, shapes)
