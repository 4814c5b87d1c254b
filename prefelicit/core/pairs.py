"""Encoded training comparisons, and putting them in an order that only their content decides."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.choice import ChoiceLikelihood
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.groups import run_numbers
from prefelicit.core.links import LINKS

_LEAST_USERS = 500


@dataclass(frozen=True)
class EncodedPairs:
    """n comparisons of options that have v encoded variables.

    With `choices`, a always won, and the consecutive rows of one choice share its weight and user.
    """

    a: Floats  # (v, n)
    b: Floats
    levels: Ints
    weights: Floats | None
    users: Ints | None = None
    queries: Ints | None = None
    choices: Ints | None = None

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def counts(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def answer_codes(self) -> Ints:
        """Each row's answer, numbered from 0: its choice, or else the row itself."""
        return np.arange(len(self)) if self.choices is None else self.choices

    def ascending(self, variable: int) -> tuple[Floats, Floats]:
        """Return a variable's distinct values among all the options, and the weight of each."""
        if variable not in self._ascending:
            values = np.r_[self.a[variable], self.b[variable]].round(12)
            distinct, places = np.unique(values, return_inverse=True)
            weights = np.bincount(places, np.tile(self.counts, 2)).astype(float)
            self._ascending[variable] = distinct, weights
        return self._ascending[variable]

    @cached_property
    def _ascending(self) -> dict[int, tuple[Floats, Floats]]:
        return {}

    def likelihood(
        self, top: int | None = None, ties: bool | None = None
    ) -> GradedLikelihood | ChoiceLikelihood:
        """`top` and `ties` give the scale, where it may be wider than these rows show."""
        if self.choices is not None:
            return ChoiceLikelihood(self.choices, self.weights)
        return GradedLikelihood(LINKS["logit"], self.levels, self.weights, top=top, ties=ties)

    def design(
        self, lift: Callable[[Floats], Floats], size: int, dtype: type = float
    ) -> BlockDesign:
        """Return the design whose rows are lift(a) - lift(b)."""

        def difference(rows: slice) -> Floats:
            lifted = lift(self.a[:, rows].astype(dtype, copy=False))
            lifted -= lift(self.b[:, rows].astype(dtype, copy=False))
            return lifted

        return BlockDesign(difference, len(self), size)

    def take(self, rows: Ints) -> "EncodedPairs":
        weights = None if self.weights is None else self.weights[rows]
        users, queries = (None if ids is None else ids[rows] for ids in (self.users, self.queries))
        a, b = self.a.take(rows, axis=1), self.b.take(rows, axis=1)
        choices = None if self.choices is None else run_numbers(self.choices[rows])
        return EncodedPairs(a, b, self.levels[rows], weights, users, queries, choices)

    def sample(self, most: int) -> "EncodedPairs":
        """Return about `most` evenly spread rows, among which every size of grade occurs.

        Choices stay whole. Users are numbered afresh, and stay whole if enough then remain.
        """
        if len(self) <= most:
            return self
        rows = np.arange(len(self))
        if self.users is not None:
            stride = min(len(self) // most, int(self.users.max()) // _LEAST_USERS)
            rows = rows[self.users % max(stride, 1) == 0]
        if len(rows) > 2 * most or self.users is None:
            answers = run_numbers(self.answer_codes[rows])
            count = max((answers[-1] + 1) * most // len(rows), 1)
            rows = rows[np.isin(answers, np.arange(count) * (answers[-1] + 1) // count)]
        sizes = np.abs(self.levels)
        lacking = np.flatnonzero(np.bincount(sizes[rows], minlength=sizes.max() + 1) == 0)
        firsts = [np.flatnonzero(sizes == size)[:1] for size in lacking]
        sample = self.take(np.unique(np.concatenate([rows, *firsts])))
        if sample.users is None:
            return sample
        return replace(sample, users=np.unique(sample.users, return_inverse=True)[1])

    def canonical(self) -> "EncodedPairs":
        """Put winners first, sort the rows by content, and merge equal rows into weights.

        What follows then cannot depend on the order of rows or sides, nor tell a weight from
        repeated rows.
        """
        key_a, key_b = fingerprints(self.a), fingerprints(self.b)
        swap = np.where(self.levels == 0, key_a < key_b, self.levels < 0)
        a, b = np.where(swap, self.b, self.a), np.where(swap, self.a, self.b)
        sizes = np.abs(self.levels)
        keys = np.where(swap, key_b + math.e * key_a, key_a + math.e * key_b) + math.pi * sizes
        users = np.zeros(len(self), dtype=int) if self.users is None else self.users
        order = np.argsort(keys) if self.users is None else np.lexsort((users, keys))
        starts = np.flatnonzero(
            np.r_[True, (np.diff(keys[order]) != 0) | (np.diff(users[order]) != 0)]
        )
        merged = replace(self, a=a, b=b, levels=sizes, queries=None).take(order[starts])
        weights = np.add.reduceat(self.counts[order], starts)
        return replace(merged, weights=None if (weights == 1).all() else weights)

    def has_repeats(self) -> bool:
        """Return whether rows have weights, share a query or share a winner."""
        winners = np.sort(np.where(self.levels < 0, fingerprints(self.b), fingerprints(self.a)))
        return self.weights is not None or self.queries is not None or not np.diff(winners).all()

    def by_user(self) -> tuple["EncodedPairs", Ints]:
        """Group the rows by user, users with fewer rows first; return the users' old codes too.

        The options move in place, since a copy would set the peak memory of a large fit.
        """
        assert self.users is not None
        counts = np.bincount(self.users)
        contents = np.bincount(self.users, fingerprints(self.a))
        old_codes = np.lexsort((contents, counts))[np.count_nonzero(counts == 0) :]
        new_codes = np.zeros(len(counts), dtype=int)
        new_codes[old_codes] = np.arange(len(old_codes))
        users = new_codes[self.users]
        order = np.argsort(users, kind="stable")
        for values in (*self.a, *self.b):
            values[:] = values[order]
        labels = replace(self, a=self.a[:0], b=self.b[:0], users=users).take(order)
        return replace(labels, a=self.a, b=self.b), old_codes


def fingerprints(options: Floats) -> Floats:
    """Return a number for each option, equal for equal options and steady under rounding."""
    keys = np.zeros(options.shape[1])
    for row, factor in zip(
        options, np.random.default_rng(0).uniform(1, 2, len(options)), strict=True
    ):
        keys += factor * row
    return keys
