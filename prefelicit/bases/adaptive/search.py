"""Growing the basis: test the neighbours of what matters, admit by the evidence, prune the rest."""

import copy
from collections.abc import Collection, Iterable
from itertools import compress

import numpy as np

from prefelicit.bases.adaptive.axes import Axes
from prefelicit.bases.adaptive.basis import AdaptiveBasis
from prefelicit.bases.adaptive.columns import SHAPE, Atom, Column, describe, prior_of
from prefelicit.bases.adaptive.proposals import Proposals
from prefelicit.bases.adaptive.refinement import refine_shapes
from prefelicit.bases.adaptive.screening import screen
from prefelicit.bases.adaptive.shapes import Shape
from prefelicit.bases.tastes import add_tastes, taste_directions
from prefelicit.bases.tuning import Tuner
from prefelicit.core.arrays import Floats
from prefelicit.core.learner import Learner
from prefelicit.core.pairs import EncodedPairs
from prefelicit.core.variances import Posterior, Verdict
from prefelicit.tables.encoding import Variable

# The search runs on a sample, then briefly on a larger one: (rows, most rounds).
_STAGES = ((20_000, 10), (100_000, 2))
_PERSONAL_ROUNDS = 4
_MAX_COLUMNS = 500  # beyond the linear ones
_MAX_CANDIDATES = 1_500
_MAX_ADMITTED = 120  # a round
_MAX_SHAPES = 16
_MAX_STARTING_PAIRS = 250
# A column is admitted if it expects this many degrees of freedom, or if its z² is a surprise.
_ADMIT_FREEDOM, _SURPRISE = 0.03, 11.0
_KEEP_FREEDOM = 0.005
_SHAPE_SURPRISE = 14.0
_SHAPE_TRIALS = 3
_SMALL_GAIN = 2.0  # nats


def choose_basis(
    variables: list[Variable], data: EncodedPairs, apart: Collection[int], strict: bool
) -> tuple[AdaptiveBasis, Floats, Tuner]:
    """Return a basis, rough coefficients for it, and the tuner that holds its prior.

    The features in `apart` do not interact with each other. `strict` keeps only the columns that
    can stand without their tuned prior.
    """
    sample = data.sample(_STAGES[-1][0])
    options = np.hstack([sample.a, sample.b])
    numeric = np.array([variable.levels is None for variable in variables])
    axes = Axes(options * numeric[:, None], np.tile(sample.counts, 2))
    search = _Search(Proposals(variables, axes, options), set(apart))
    for size, rounds in _STAGES:
        search.run(data.sample(size), rounds)
        if len(data) <= size:
            break
    search.finish(0.5 if strict else _KEEP_FREEDOM if len(data) <= 2 * size else _ADMIT_FREEDOM)
    return search.basis, search.coef, search.tuner


class _Search:
    coef: Floats
    data: EncodedPairs
    posterior: Posterior
    tuner: Tuner

    def __init__(self, proposals: Proposals, apart: set[int]) -> None:
        self.proposals, self.apart = proposals, apart
        self.barred: set[int] = set()
        self.shapes: dict[int, Shape] = {}
        self.lasting = set(proposals.linear())
        self.tested: set[Column] = set()
        self.columns: list[Column] = []
        self.coef = np.zeros(0)

    @property
    def basis(self) -> AdaptiveBasis:
        return self._basis(self.columns, self.shapes)

    def run(self, data: EncodedPairs, rounds: int) -> None:
        """Search on some data, going on from any earlier search.

        A few users who share a trait can make it look important by chance. So with users, context
        waits until their tastes are in the model.
        """
        self.data, first = data, not self.columns
        if first:
            self.tuner = Tuner(Learner(data.likelihood()))
            self._add(self.proposals.linear() + self.proposals.bends())
        else:
            self.tuner.learner = Learner(data.likelihood(), self.tuner.learner.thresholds)
        if first or data.users is None:
            self.barred = set() if data.users is None else set(self.proposals.context)
            self._grow(rounds, seed=first)
        if data.users is not None:
            basis, learner = self.basis, self.tuner.learner
            design = data.design(basis.lift, len(self.coef))
            learner.move(design.margins(self.coef))
            _, features = taste_directions(basis, basis.variables, design, self.coef, data.counts)
            add_tastes(learner, data, features)
            del design
            self.barred = set()
            self._grow(min(rounds, _PERSONAL_ROUNDS), seed=first)

    def _add(self, columns: list[Column]) -> None:
        self.columns += columns
        self.coef = np.r_[self.coef, np.zeros(len(columns))]

    def _grow(self, rounds: int, seed: bool) -> None:
        """`seed` starts with every first-order product, where those are few."""
        pairs = self._new(self.proposals.pairs(), _MAX_STARTING_PAIRS + 1)
        self._add(pairs if seed and len(pairs) <= _MAX_STARTING_PAIRS else [])
        self._refit()
        for round_ in range(rounds):
            columns = self._new(
                self.proposals.neighbours(self.columns, self.posterior), _MAX_CANDIDATES
            )
            shapes = self._shape_candidates()
            if not columns and not shapes:
                return
            numbered = dict(enumerate(shapes, start=len(self.shapes)))
            candidates = columns + [(Atom(SHAPE, number),) for number in numbered]
            joint = self._basis(self.columns + candidates, self.shapes | numbered)
            design = self.data.design(joint.lift, len(joint.factors))
            information, z2 = screen(
                design, self.tuner.learner, self.coef, self.posterior.variances
            )
            count = len(columns)
            gain = self._admit_shape(shapes, z2[count:], rival=z2[:count].max(initial=0))
            gain += self._admit(columns, information[:count], z2[:count]) if columns else 0
            gain += self._prune(_KEEP_FREEDOM)
            del design
            self._refit()
            if gain < _SMALL_GAIN and round_:
                return

    def finish(self, least_freedom: float) -> None:
        while self._prune(_KEEP_FREEDOM):
            self._refit()
        self._refit()
        self._prune(least_freedom)

    def _refit(self) -> None:
        basis = self.basis
        if basis.shapes and self.tuner.learner.tastes is None:
            precision = 1 / self.tuner.variances(basis.priors())
            basis, self.coef, _ = refine_shapes(
                basis, self.coef, precision, self.data, self.tuner.learner
            )
            self.shapes.update(basis.shapes)
        design = self.data.design(basis.lift, len(self.coef))
        self.coef, self.posterior = self.tuner.tune(basis, design, self.coef, rounds=2, tol=1)

    def _prune(self, least_freedom: float) -> float:
        """Drop idle columns, and the shape that least earns its price; return what that saves."""
        mean, covariance = self.posterior.mean, self.posterior.covariance
        judged = self.columns[: len(mean)]
        drop = (self.posterior.freedom < least_freedom) & [
            each not in self.lasting for each in judged
        ]
        weakest, saving = np.zeros_like(drop), 0.0
        for number in sorted({column[-1].source for column in judged if column[-1].kind == SHAPE}):
            uses = np.array([column[-1] == Atom(SHAPE, number) for column in judged])
            worth = 0.5 * mean[uses] @ np.linalg.solve(covariance[np.ix_(uses, uses)], mean[uses])
            if _price(self.shapes[number]) - worth > saving:
                weakest, saving = uses, _price(self.shapes[number]) - worth
        if saving:
            # Conditioning on its coefficients being zero keeps the margins near.
            shared, coef = covariance[:, weakest], self.coef[: len(mean)]
            coef -= shared @ np.linalg.solve(shared[weakest], coef[weakest])
        keep = np.r_[~drop & ~weakest, np.ones(len(self.columns) - len(mean), dtype=bool)]
        self.columns, self.coef = list(compress(self.columns, keep)), self.coef[keep]
        return saving

    def _admit(self, columns: list[Column], information: Floats, z2: Floats) -> float:
        """Add the promising columns; return about how many nats the untested ones promise."""
        priors = [prior_of(column, *self._describe(column)) for column in columns]
        verdict = Verdict.of(information, z2, *self.tuner.mixture(priors))
        freedom = verdict.inclusion * verdict.shrinkage
        surprise = z2 > max(_SURPRISE, 0.05 * z2.max())
        priority = np.where(surprise, z2, (freedom > _ADMIT_FREEDOM) * freedom * (1 + z2) / 2)
        room = np.clip(_MAX_COLUMNS + len(self.lasting) - len(self.columns), 0, _MAX_ADMITTED)
        chosen = [k for k in np.argsort(-priority)[:room] if priority[k] > 0]
        gains = (np.maximum(freedom * (z2 - 1), 0) + surprise * (z2 - _SURPRISE)) / 2
        gain = sum(gains[k] for k in chosen if columns[k] not in self.tested)
        variances = np.maximum(verdict.variances, surprise / information)
        for k in chosen:
            self.tested.add(columns[k])
            self.tuner.effective[columns[k]] = variances[k]
        self._add([columns[k] for k in chosen])
        refused = np.setdiff1d(np.flatnonzero(z2 < _SURPRISE), chosen)
        self.tuner.left_out = [(priors[k], information[k], z2[k]) for k in refused]
        return gain

    def _admit_shape(self, shapes: list[Shape], z2: Floats, rival: float) -> float:
        """Refine the best shape of each of a few kinds, and add the winner; return its gain.

        It must also do about as well as the best plain column, whose z² is `rival`.
        """
        bar = max(_SHAPE_SURPRISE, 0.3 * z2.max(initial=rival))
        finalists: dict[tuple[str, bool], Shape] = {}
        for k in np.argsort(-z2)[: np.count_nonzero(z2 > bar)]:
            finalists.setdefault((shapes[k].kind, len(shapes[k].rows) > 1), shapes[k])
        variances = self.posterior.variances
        before = self.tuner.learner.loss + 0.5 * (self.coef**2 / variances).sum()
        precision = 1 / np.r_[variances, 10 * variances.max()]
        number = len(self.shapes)
        column: Column = (Atom(SHAPE, number),)
        winner, best = None, max(rival / 2 - 4, 0)
        for shape in list(finalists.values())[:_SHAPE_TRIALS]:
            learner = copy.copy(self.tuner.learner)
            basis = self._basis([*self.columns, column], self.shapes | {number: shape})
            basis, coef, after = refine_shapes(
                basis, np.r_[self.coef, 0], precision, self.data, learner
            )
            if (gain := before - after - _price(shape)) > best:
                winner, best = (basis, coef, learner), gain
        if winner is None:
            return 0.0
        basis, self.coef, self.tuner.learner = winner
        self.shapes.update(basis.shapes)
        self.columns.append(column)
        self.tuner.effective[column] = self.coef[-1] ** 2 + 1e-6
        return best

    def _shape_candidates(self) -> list[Shape]:
        basis = self.basis
        if len(basis.shapes) >= _MAX_SHAPES or self.tuner.learner.tastes is not None:
            return []
        count = len(basis.variables)
        shapes = self.proposals.shapes(lambda options: self.coef @ basis.lift(options))
        return [
            shape for shape in shapes if len(self.apart & {row % count for row in shape.rows}) < 2
        ]

    def _new(self, columns: Iterable[Column], most: int) -> list[Column]:
        """Return the first `most` distinct columns that are allowed and not yet present."""
        seen, found = set(self.columns), []
        for column in columns:
            if column not in seen and self._allowed(column):
                seen.add(column)
                found.append(column)
                if len(found) == most:
                    break
        return found

    def _allowed(self, column: Column) -> bool:
        if not self.apart and not self.barred:
            return True
        inputs = set(self._describe(column)[1])
        return len(inputs & self.apart) < 2 and not inputs & self.barred

    def _describe(self, column: Column) -> tuple[str, tuple[int, ...]]:
        return describe(column, self.proposals.variables, self.shapes)

    def _basis(self, columns: list[Column], shapes: dict[int, Shape]) -> AdaptiveBasis:
        return AdaptiveBasis(self.proposals.variables, self.proposals.axes, shapes, columns)


def _price(shape: Shape) -> float:
    """Return the nats that a shape must gain to pay for being picked and for its parameters."""
    return 3 + 1.5 * shape.freedom
