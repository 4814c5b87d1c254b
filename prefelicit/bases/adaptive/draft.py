"""The model that the search is working on: some columns, fitted to a sample under a tuned prior."""

import copy
from itertools import compress
from typing import NamedTuple

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import SHAPE, Atom, Column, prior_of
from prefelicit.bases.adaptive.lifted import LiftedSample
from prefelicit.bases.adaptive.refinement import MovingColumns, refine_shapes
from prefelicit.bases.adaptive.screening import ScoreTest
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.protocol import CoefficientPrior
from prefelicit.bases.tastes import carried_spread, taste_directions, with_tastes
from prefelicit.bases.tuning import Effort, Tuner
from prefelicit.core.arrays import Floats, Mask
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.extended import ExtendedDesign
from prefelicit.core.fits import PersonalFit, PooledFit
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.variances import CoefficientPosterior
from prefelicit.tables.encoding import Variable

# Every round of the search tunes again, so each need only go part of the way.
ROUND_EFFORT = Effort(rounds=4, steps=4, tol=1.0, least_share=0.05)
# A small draft without users may have no later round, and its steps are cheap.
_FEW_COLUMNS, _SMALL_STEPS = 60, 16
# A score test allows for the columns with so many degrees of freedom; the rest explain little.
_ADJUSTED_FREEDOM = 0.2


class Trial(NamedTuple):
    """Where a draft would stand with its shapes refined."""

    columns: list[Column]
    shapes: dict[int, Shape]
    coef: Floats
    fit: PooledFit
    value: float  # the penalised loss


class Draft:
    """After `refit`, `coef` is about the mode, and `posterior` describes each of the `columns`."""

    sample: LiftedSample
    fit: PooledFit
    posterior: CoefficientPosterior

    def __init__(self, variables: list[Variable], axes: Axes, columns: list[Column]) -> None:
        self.variables, self.axes, self.columns = variables, axes, columns
        self.shapes: dict[int, Shape] = {}  # those dropped too, so that no number is used twice
        self.coef: Floats = np.zeros(len(columns))
        self.tuner = Tuner()
        self._priors: dict[Column, CoefficientPrior] = {}

    @property
    def basis(self) -> AdaptiveBasis:
        return AdaptiveBasis(self.variables, self.axes, self.shapes, self.columns)

    @property
    def is_personal(self) -> bool:
        return isinstance(self.fit, PersonalFit)

    def priors(self, columns: list[Column]) -> list[CoefficientPrior]:
        for column in columns:
            if column not in self._priors:
                self._priors[column] = prior_of(column, self.variables, self.shapes)
        return [self._priors[column] for column in columns]

    def start_on(self, data: EncodedPairs, thresholds: Floats | None) -> None:
        """Take another sample, with no tastes."""
        self.sample = LiftedSample(self.variables, self.axes, data)
        self.fit = PooledFit(data.likelihood(), thresholds)
        self.lift()

    def solve(self) -> None:
        self.coef = self.fit.solve(self._design, self._precision(), self.coef, ROUND_EFFORT.tol)

    def add_tastes(self, earlier: "Draft | None") -> None:
        """Give the users tastes, starting from the spread in an `earlier` stage, if any."""
        data, design = self.sample.data, BlockDesign.of(self._lifted)
        directions = taste_directions(self.basis, self.variables, design, self.coef, data.counts)
        spread = None if earlier is None else earlier.spread_along(directions)
        self.fit = with_tastes(self.fit, data, design.margins(directions), spread)
        self.solve()

    def spread_along(self, directions: Floats) -> Floats:
        """Return the spread of tastes that has been learned, in other directions of the columns."""
        assert isinstance(self.fit, PersonalFit)
        features = directions.astype(np.float32) @ self.sample.differences(self.columns)
        return carried_spread(self.fit.tastes, features)

    def extend(self, columns: list[Column], variances: Floats) -> None:
        self.columns, self.coef = self.columns + columns, np.pad(self.coef, (0, len(columns)))
        self.tuner.effective.update(zip(columns, variances.tolist(), strict=True))

    def keep(self, kept: Mask) -> None:
        self.columns, self.coef = list(compress(self.columns, kept)), self.coef[kept]

    def lift(self) -> None:
        """Build the design of the columns as they now stand, and move the fit to it.

        Shapes come last, so that they can move while the other columns' Hessian is kept.
        """
        has_shape = [column[-1].kind == SHAPE for column in self.columns]
        order, n_plain = np.argsort(has_shape, kind="stable"), has_shape.count(False)
        self.columns, self.coef = [self.columns[k] for k in order], self.coef[order]
        self.sample.prepare(self.columns, self.shapes)
        self._lifted = self.sample.differences(self.columns)
        self._plain = BlockDesign.of(self._lifted[:n_plain])
        self.fit.move_to(self._design.margins(self.coef))

    def refit(self) -> None:
        """Move the shapes, tune the prior and solve. Changed columns need `lift` first."""
        moving = self.columns[self._plain.n_coefficients :]
        if moving and not self.is_personal:
            self.adopt(self._refined(self.columns, self.shapes, self.coef, self._precision()))
            self.sample.prepare(moving, self.shapes)
            self._lifted[-len(moving) :] = self.sample.differences(moving)
        is_small = self.sample.data.users is None and len(self.columns) <= _FEW_COLUMNS
        effort = ROUND_EFFORT._replace(steps=_SMALL_STEPS) if is_small else ROUND_EFFORT
        self.coef, self.posterior = self.tuner.tune(
            self.fit, self.priors(self.columns), self._design, self.coef, effort
        )

    def score_test(self) -> ScoreTest:
        freedom, variances = self.posterior.freedom, self.posterior.variances
        free = freedom >= min(_ADJUSTED_FREEDOM, freedom.max())
        return ScoreTest(self._lifted[free], self.fit.terms, self.coef[free], variances[free])

    def try_shape(self, shape: Shape) -> tuple[Trial, float]:
        """Return the draft with one more shape, and the nats that it gains."""
        variances, number = self.posterior.variances, len(self.shapes)
        trial = self._refined(
            [*self.columns, (Atom(SHAPE, number),)],
            self.shapes | {number: shape},
            np.append(self.coef, 0),
            1 / np.append(variances, 10 * variances.max()),
        )
        return trial, self.fit.terms.loss + 0.5 * (self.coef**2 / variances).sum() - trial.value

    def adopt(self, trial: Trial) -> None:
        self.columns, self.shapes, self.coef, self.fit, _ = trial
        self.tuner.effective.setdefault(self.columns[-1], self.coef[-1] ** 2 + 1e-6)

    def _refined(
        self, columns: list[Column], shapes: dict[int, Shape], coef: Floats, precision: Floats
    ) -> Trial:
        moving = MovingColumns(self.sample, columns[self._plain.n_coefficients :], shapes)
        fit = copy.copy(self.fit)
        moved, coef, value = refine_shapes(self._plain, moving, coef, precision, fit)
        return Trial(columns, shapes | moved, coef, fit, value)

    @property
    def _design(self) -> BlockDesign | ExtendedDesign:
        moving = self._lifted[self._plain.n_coefficients :]
        return ExtendedDesign(self._plain, moving) if len(moving) else self._plain

    def _precision(self) -> Floats:
        return 1 / self.tuner.variances(self.priors(self.columns))
