"""A study: many judges compare the same items, and everyone's answers choose the next pair."""

import zlib
from array import array
from bisect import bisect_left
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.threads import block_threads
from prefelicit.elicitation.grades import read_grade
from prefelicit.elicitation.mixing import unmixed_pattern
from prefelicit.elicitation.pooled import PooledBeliefs, fit_strengths
from prefelicit.rating.graph import components
from prefelicit.tables.ids import id_text

Pair = tuple[Any, Any]

_N_CANDIDATES = 200
# Factors of a pair's gain.
_LINKING = 4.0  # if it joins two groups of items
_PENDING = 0.1  # if another judge is looking at it
_LOPSIDED = 0.3  # if both items have been on the same side twice more than on the other
_JITTER = 0.95  # at least, at random, so that judges who ask at the same moment get other pairs
_REACH = 3  # the power of its gap in a pattern that opponents have shared too much
# Factors of an item's gain, for one judge.
_SEEN = 0.9  # for each time that the judge saw it
_JUST_SEEN = 0.3  # if it was in their last pair


class Study:
    """Choose the pairs that teach most about one scale that all judges share.

    Parameters
    ----------
    items : the items' names, or a DataFrame that has them as its index.
    random_state : int or None
        Decides between pairs that are about equally useful.

    Examples
    --------
    >>> study = Study(["Elm", "Oak", "Ash", "Fir"])
    >>> first = study.ask("ann")
    >>> second = study.ask("bo", pending=[first])
    >>> sorted(first + second)
    ['Ash', 'Elm', 'Fir', 'Oak']
    >>> study.tell("ann", *first, 1)
    >>> study.pairs_left("ann")
    5
    """

    def __init__(self, items: Any, random_state: Any = 0) -> None:
        self._labels = list(items.index if hasattr(items, "columns") else items)
        if (count := len(self._labels)) < 2:
            raise ValueError(f"A question needs at least 2 items, but there are {count}.")
        self._positions: dict[str, int] = {}
        for position, label in enumerate(self._labels):
            if self._positions.setdefault(id_text(label), position) != position:
                raise ValueError(f"The label {label!r} names two items. Each needs its own.")
        self._seed = int(check_random_state(random_state).randint(2**31))
        self._told: dict[str, list[tuple[int, int, int | None]]] = {}
        self._shown, self._wins = _PairTotals(), _PairTotals()
        self._answered, self._skipped = np.zeros((2, count))
        self._strengths, self._is_fitted = np.zeros(count), True

    def ask(self, judge: Hashable, pending: Iterable[Pair] = ()) -> Pair:
        """Return a judge's next pair, as (left, right). Nothing is recorded.

        `pending` lists the pairs that other judges see now, as they see them. No pair comes to one
        judge twice until all have come once.
        """
        own = np.array([told[:2] for told in self._answers(judge)], dtype=int).reshape(-1, 2)
        waiting, rng = self._pairs(pending), self._generator(judge)
        welcome, put, groups = self._welcome(own), self._put(waiting), self._groups(waiting)
        with block_threads():
            beliefs = PooledBeliefs.of(self._fitted_strengths(), *put)
            items = _candidates(beliefs.variances * welcome, groups, own, rng)
            scores = beliefs.gains(items) * np.outer(welcome[items], welcome[items])
        if (pattern := unmixed_pattern(beliefs.strengths, *put)) is not None:
            scores *= 1e-9 + np.abs(pattern[items] - pattern[items, None]) ** _REACH
        scores[groups[items] != groups[items, None]] *= _LINKING
        excess = np.trunc(_leans(*put, len(welcome))[items] / 2)
        scores[np.outer(excess, excess) > 0] *= _LOPSIDED
        scores *= _PENDING ** _counts(waiting, items) * rng.uniform(_JITTER, 1, scores.shape)
        repeats = _counts(own, items)
        np.fill_diagonal(repeats, np.inf)
        scores[(repeats > repeats.min()) | np.tri(len(items), dtype=bool)] = -1
        a, b = rng.permutation(items[list(divmod(np.argmax(scores), len(items)))])
        return self._arranged(a, b, waiting)

    def arrange(self, a: Any, b: Any, pending: Iterable[Pair] = ()) -> Pair:
        """Return a pair as (left, right), so that each item is on both sides equally often."""
        return self._arranged(*self._pair(a, b), self._pairs(pending))

    def tell(self, judge: Hashable, a: Any, b: Any, grade: float | None) -> None:
        """Record an answer, where a was on the left. Grades are as for `Elicitor.tell`."""
        told = *self._pair(a, b), read_grade(grade)
        self._told.setdefault(id_text(judge), []).append(told)
        self._count(*told, 1)

    def undo(self, judge: Hashable) -> tuple[Any, Any, int | None]:
        """Take back a judge's last answer or skip, and return it as (a, b, grade)."""
        if not self._answers(judge):
            raise ValueError(f"There is no answer of {judge!r} to undo.")
        a, b, grade = self._answers(judge).pop()
        self._count(a, b, grade, -1)
        return self._labels[a], self._labels[b], grade

    def pairs_left(self, judge: Hashable) -> int:
        """Return the number of pairs that a judge has neither answered nor skipped."""
        count, seen = len(self._labels), {frozenset(told[:2]) for told in self._answers(judge)}
        return count * (count - 1) // 2 - len(seen)

    def _answers(self, judge: Hashable) -> list[tuple[int, int, int | None]]:
        return self._told.get(id_text(judge), [])

    def _generator(self, judge: Hashable) -> np.random.Generator:
        name = zlib.crc32(id_text(judge).encode(errors="replace"))
        return np.random.default_rng([self._seed, name, len(self._answers(judge))])

    def _pair(self, a: Any, b: Any) -> tuple[int, int]:
        first, second = self._positions.get(id_text(a)), self._positions.get(id_text(b))
        if first is None or second is None:
            raise ValueError(f"{a if first is None else b!r} is not among the study's items.")
        if first == second:
            raise ValueError(f"a and b are both {a!r}. An answer compares two items.")
        return first, second

    def _pairs(self, pairs: Iterable[Pair]) -> Ints:
        return np.array([self._pair(a, b) for a, b in pairs], dtype=int).reshape(-1, 2)

    def _count(self, a: int, b: int, grade: int | None, times: int) -> None:
        self._shown.add(a, b, times)
        if grade is None:
            self._skipped[[a, b]] += times
            return
        self._answered[[a, b]] += times
        self._is_fitted = False
        if grade == 0:
            self._wins.add(a, b, times / 2)
            self._wins.add(b, a, times / 2)
        else:
            # "By far" counts as two wins, and so does any stronger grade.
            self._wins.add(*((a, b) if grade > 0 else (b, a)), times * min(abs(grade), 2))

    def _welcome(self, own: Ints) -> Floats:
        """Return each item's factor for a judge who was shown the pairs `own`."""
        seen = np.bincount(own.ravel(), minlength=len(self._labels))
        welcome = _SEEN ** (seen - seen.min())
        welcome[own[-1:]] *= _JUST_SEEN
        # The chance of an answer, or an item that nobody can judge would go to everybody.
        return welcome * (self._answered + 1) / (self._answered + self._skipped + 1)

    def _fitted_strengths(self) -> Floats:
        if not self._is_fitted:
            self._strengths = fit_strengths(*self._wins.columns(), self._strengths)
            self._is_fitted = True
        return self._strengths

    def _groups(self, waiting: Ints) -> Ints:
        """Return each item's linked group, once the open questions are answered."""
        winners, losers, _ = self._wins.columns()
        first, second = np.r_[winners, waiting[:, 0]], np.r_[losers, waiting[:, 1]]
        order = np.argsort(first, kind="stable")
        return components(first[order], second[order], len(self._labels), "weak")

    def _put(self, waiting: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the left items, right items and counts of all questions, answered or not."""
        left, right, counts = self._shown.columns()
        ones = np.ones(len(waiting))
        return np.r_[left, waiting[:, 0]], np.r_[right, waiting[:, 1]], np.r_[counts, ones]

    def _arranged(self, a: int, b: int, waiting: Ints) -> Pair:
        left, right, counts = self._put(waiting)
        leans = _leans(left, right, counts, len(self._labels))
        as_given = counts[(left == a) & (right == b)].sum()
        as_swapped = counts[(left == b) & (right == a)].sum()
        if (leans[a], as_given) > (leans[b], as_swapped):
            a, b = b, a
        return self._labels[a], self._labels[b]


class _PairTotals:
    """A running total for each ordered pair of items, kept sorted and read without a loop."""

    def __init__(self) -> None:
        self._keys, self._totals = array("q"), array("d")

    def add(self, first: int, second: int, amount: float) -> None:
        key = first << 32 | second
        row = bisect_left(self._keys, key)
        if row == len(self._keys) or self._keys[row] != key:
            self._keys.insert(row, key)
            self._totals.insert(row, 0)
        self._totals[row] += amount
        if not self._totals[row]:
            del self._keys[row], self._totals[row]

    def columns(self) -> tuple[Ints, Ints, Floats]:
        """Return the first items, in ascending order, the second items and the totals."""
        keys = np.array(self._keys)
        return keys >> 32, keys & (2**32 - 1), np.array(self._totals)


def _candidates(doubts: Floats, groups: Ints, own: Ints, rng: np.random.Generator) -> Ints:
    """Return a sample of the items, mostly doubtful ones, with a pair that is not among `own`."""
    unlinked = groups != np.bincount(groups).argmax()
    keys = doubts * np.where(unlinked, _LINKING, 1) * rng.uniform(0.5, 1, len(doubts))
    order = np.argsort(-keys, kind="stable")
    count = _N_CANDIDATES
    while count < len(order) and np.count_nonzero(_counts(own, order[:count])) == count**2 - count:
        count *= 2
    return order[:count]


def _leans(left: Ints, right: Ints, counts: Floats, n_items: int) -> Floats:
    """Return how many more times each item was on the left than on the right."""
    return np.subtract(np.bincount(left, counts, n_items), np.bincount(right, counts, n_items))


def _counts(pairs: Ints, items: Ints) -> Floats:
    """Return how often each pair of `items` is among `pairs`, on either side."""
    places = np.full(max(items.max(), pairs.max(initial=0)) + 1, len(items))
    places[items] = np.arange(len(items))
    counts = np.zeros((len(items) + 1,) * 2)
    np.add.at(counts, tuple(places[pairs].T), 1)
    return (counts + counts.T)[:-1, :-1]
