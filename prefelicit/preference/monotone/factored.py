"""Finding the curves of the adaptive basis from tables, and bounding its joint columns.

A column is its free atoms times one factor for each monotonic feature in it. The factors' steps
are tabulated once, so an option is lifted only once. A product of factors, or an oblique kink or
step, has a slope that lies within an interval whatever the other features are.
"""

import numpy as np

from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.products import multiply_rows
from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.preference.monotone.curves import Direction, Monotone, Split


class Factored:
    """The tables, for t segments and k columns. No column may be `basis.unbounded`."""

    def __init__(self, basis: AdaptiveBasis, monotone: Monotone) -> None:
        self.basis, self.monotone = basis, monotone
        held, inputs = set(monotone.variables.tolist()), basis.atom_inputs()
        is_free = np.array([held.isdisjoint(each) for each in inputs])
        is_ridge = ~is_free & np.array([len(each) > 1 for each in inputs])
        self.free_atoms = basis.factors * is_free[basis.factors]
        ridges = (basis.factors * is_ridge[basis.factors]).max(axis=1)

        # Shape (k, knots) for each feature; a column without the feature has the factor 1.
        tables, uses = zip(
            *(self._factors(inputs, each) for each in monotone.directions), strict=True
        )
        self.joint = np.flatnonzero((np.sum(uses, axis=0) > 1) | (ridges > 0))
        middles = np.array([table[:, table.shape[1] // 2] for table in tables])
        self._middles = middles.prod(axis=0)[:, None]
        self._steps = np.vstack([np.diff(table).T for table in tables])
        self._ridges = ridges[self.joint]
        self._tabulate_joint(middles, np.array(uses))
        self._centres, self._radii = self._slope_bounds(tables)
        self._steps[:, self.joint] = 0
        self._middles[self.joint] = 0
        self._curved = np.flatnonzero(self._steps.any(axis=0))
        self._curved_steps = self._steps[:, self._curved]
        self.multiples = self._middles.copy()
        self.multiples[self.joint] = 1
        self.held_columns = np.flatnonzero(np.any(uses, axis=0) | (ridges > 0))

    def split(self, options: Floats, coef: Floats, crossed: Floats) -> tuple[Floats, Split]:
        atoms = self.basis.atom_values(options)
        weights = self.weights(atoms, coef)
        rest = self._middles[:, 0] @ weights
        if len(self.joint):
            values = multiply_rows(self.factors(crossed), self._joint_factors) * atoms[self._ridges]
            rest += np.einsum("kn,kn->n", weights[self.joint], values)
        return multiply_rows(atoms, self.basis.factors), Split(rest, *self.steps(weights))

    def weights(self, atoms: Floats, coef: Floats) -> Floats:
        """Return shape (k, n): each coefficient times its column's free atoms."""
        return multiply_rows(atoms, self.free_atoms) * coef

    def steps(self, weights: Floats) -> tuple[Floats, Floats | float]:
        """Return the `steps` and the `pull` of a `Split`."""
        joint = weights[self.joint]
        pull = self._radii.dot(np.abs(joint)) - self._centres.dot(joint) if len(joint) else 0.0
        return self._curved_steps @ weights[self._curved], pull

    def factors(self, crossed: Floats) -> Floats:
        """Return a row of ones, then the joint columns' factors, of `factor_features`."""
        return self._factor_middles + self._factor_steps @ crossed

    def column_rows(self, n_atoms: int) -> Ints:
        """List the rows, among the atoms and then `factors`, whose product is each column.

        Those products, times the coefficients and `multiples`, add up to the `rest` of a `Split`.
        """
        joint = np.zeros((len(self.free_atoms), 1 + self._joint_factors.shape[1]), dtype=int)
        joint[self.joint] = np.column_stack([self._ridges, n_atoms + self._joint_factors])
        return np.hstack([self.free_atoms, joint])

    def limits(self, options: Floats, coef: Floats) -> Floats:
        free = multiply_rows(self.basis.atom_values(options), self.free_atoms).T
        rises, radii = self.slack_tables()
        limits = rises[:, None] * free
        limits[..., self.joint] -= radii[:, None] * (np.abs(free) * np.sign(coef))[:, self.joint]
        return limits

    def slack_tables(self) -> tuple[Floats, Floats]:
        """Return A and R. Under `weights` w, the steps surely rise by A @ w - R @ |w[joint]|."""
        rises = self.monotone.segments.signs * self._steps
        rises[:, self.joint] = self._centres
        return rises, self._radii

    def _factors(self, inputs: list[tuple[int, ...]], direction: Direction) -> tuple[Floats, Mask]:
        variable, _, _, knots = direction
        options = np.zeros((len(self.basis.variables), len(knots)))
        options[variable] = knots
        is_own = np.array([set(each) == {variable} for each in inputs])
        own = self.basis.factors * is_own[self.basis.factors]
        return multiply_rows(self.basis.atom_values(options), own), own.any(axis=1)

    def _tabulate_joint(self, middles: Floats, uses: Mask) -> None:
        """List the joint columns' factors, after a first that is always 1."""
        places, features = np.nonzero(uses[:, self.joint].T)
        self.factor_features = features
        columns, owners = self.joint[places], self.monotone.segments.owners
        self._factor_middles = np.r_[1, middles[features, columns]][:, None]
        steps = (self._steps[:, columns] * (owners == features)).T
        self._factor_steps = np.vstack([np.zeros(len(owners)), steps])
        self._joint_factors = np.zeros((len(self.joint), self.basis.factors.shape[1]), dtype=int)
        slots = np.arange(len(places)) - np.searchsorted(places, places)
        self._joint_factors[places, slots] = 1 + np.arange(len(places))

    def _slope_bounds(self, tables: tuple[Floats, ...]) -> tuple[Floats, Floats]:
        """Return the centre and radius of each joint column's step, the right way being up."""
        segments = self.monotone.segments
        ends = np.zeros((2, len(segments.owners), len(self.joint)))
        for place, (column, ridge) in enumerate(zip(self.joint, self._ridges, strict=True)):
            if ridge:
                slopes = self._steepest(self.basis.shape_at(int(ridge)))
                ends[1, :, place] = (slopes[segments.owners] * segments.lengths)[:, 0]
                continue
            own = [feature for feature, table in enumerate(tables) if np.ptp(table[column])]
            for feature in own:
                others = np.ones(1)
                for other in set(own) - {feature}:
                    table = tables[other][column]
                    others = np.outer(others, [table.min(), table.max()]).ravel()
                rows = segments.owners[:, 0] == feature
                ends[:, rows, place] = np.outer(
                    [others.min(), others.max()], self._steps[rows, column]
                )
        return segments.signs * ends.mean(axis=0), np.abs(ends[1] - ends[0]) / 2

    def _steepest(self, ridge: Shape) -> Floats:
        """Return a kink's or a step's slope by each monotonic feature, where it is steepest."""
        slopes = np.zeros(len(self.basis.variables))
        slopes[ridge.rows] = ridge.steepest_gradient()
        return (slopes / self.basis.axes.deviations)[self.monotone.variables]
