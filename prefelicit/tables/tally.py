"""Reading rows of named items, and tallying them into distinct comparisons."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.threads import map_blocks
from prefelicit.tables.codes import factorize
from prefelicit.tables.errors import InputError, Position
from prefelicit.tables.frames import as_pandas
from prefelicit.tables.grades import GradeScale, Scale, read_grades, read_weights
from prefelicit.tables.ids import encode_ids, id_text

_LONG_COLUMN = 50_000  # rows from which the two columns of ids are numbered in parallel


@dataclass(frozen=True)
class Tally:
    """Distinct comparisons, each turned so that the winner is first, and sorted by `first`."""

    items: np.ndarray  # sorted ids: integers if all were, else text
    first: Ints
    second: Ints
    levels: Ints  # 0 for a tie, then 1 for the mildest win
    weights: Floats
    sides: Floats  # (n, p), in favour of `first`
    judges: Ints | None
    as_a: Floats | None  # with judges: the part of the weight in which `first` was on side a
    sizes: Floats  # the grade of each level from 1 up
    zero_one: bool  # whether y was 1 for "a won" and 0 for "b won"
    judge_ids: np.ndarray | None = None

    @property
    def ties(self) -> bool:
        return not self.levels.all()

    @property
    def scale(self) -> GradeScale:
        return GradeScale(self.sizes, self.ties, self.zero_one)

    @property
    def n_options(self) -> int:
        return 2 * len(self.sizes) + self.ties

    def merged(self, n_options: int) -> "Tally":
        """Return these comparisons with the outer grades merged, down to at most `n_options`."""
        top = top_level(n_options, self.ties)
        if top >= len(self.sizes):
            return self
        return replace(self, levels=np.minimum(self.levels, top), sizes=self.sizes[:top])


def top_level(n_options: Any, ties: bool) -> int:
    """Return the number of sizes of win on a scale of `n_options`."""
    if not isinstance(n_options, int | np.integer) or n_options < 2:
        raise ValueError(f"n_options must be a whole number from 2 up, not {n_options!r}.")
    if ties and n_options % 2 == 0:
        raise ValueError(
            f"{n_options} options leave no place for the ties in the data. Ask for "
            f"{n_options + 1}, or drop the ties."
        )
    return int(n_options) // 2


def split_columns(X: Any) -> tuple[Any, Any, Floats]:
    """Return X's two columns of ids, and the side effects as numbers."""
    if sparse.issparse(X):
        raise TypeError("Sparse input is not supported: X's first two columns name the items.")
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        X = np.asarray(X, dtype=None if hasattr(X, "__array__") else object)
    if X.ndim != 2 or X.shape[1] < 2:
        raise ValueError(
            f"X must have one row for each comparison, and two columns that name its items, but "
            f"its shape is {X.shape}."
        )
    if not len(X):
        raise ValueError("X has no rows, so there are no comparisons.")
    if isinstance(X, pd.DataFrame):
        names, columns = list(X.columns), [column.array for _, column in X.items()]
    else:
        names, columns = list(range(X.shape[1])), list(X.T)
    sides = np.empty((len(X), len(columns) - 2))
    for place, (name, column) in enumerate(zip(names[2:], columns[2:], strict=True)):
        numbers = pd.to_numeric(pd.Series(column), errors="coerce")
        sides[:, place] = numbers.to_numpy(dtype=float, na_value=np.nan)
        if not np.isfinite(sides[:, place]).all():
            row = int(np.isfinite(sides[:, place]).argmin())
            raise InputError(
                f"The side effect {name!r} must be a finite number, but at ",
                Position(row),
                f" it is {str(column[row])!r}. Every column after the first two is a side effect.",
                column=name,
            )
    return columns[0], columns[1], sides


def id_texts(codes: Ints, distinct: list[Any], column: str) -> list[str]:
    """Return the text of each distinct id, refusing a gap."""
    texts = [value if type(value) is str else _text(value) for value in distinct]
    if not all(map(str.strip, texts)):
        gaps = np.array([not text.strip() for text in texts])[codes]
        if gaps.any():
            row = Position(int(gaps.argmax()))
            raise InputError(f"The {column} item's id is missing at ", row, ".")
    return texts


def read_tally(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    scale: Scale = "auto",
    judged: tuple[Ints, np.ndarray] | None = None,
) -> Tally:
    """Check and tally rows. The result does not depend on their order, or on which side is a.

    Rows of weight zero are left out, and so are items and grades that only they hold. `judged` is
    each row's judge, and those judges' ids.
    """
    left, right, sides = split_columns(X)
    n_rows = len(sides)
    mapper = map_blocks if n_rows > _LONG_COLUMN else map
    (a, a_ids), (b, b_ids) = mapper(factorize, [left, right])
    outcomes, grades, binary = _read_outcomes(y, scale, n_rows)
    weights = read_weights(sample_weight, n_rows)
    judges, judge_ids = judged or (None, None)
    if judges is not None and len(judges) != n_rows:
        raise ValueError(f"judge has shape {judges.shape}, but there are {n_rows} rows.")
    texts = id_texts(a, a_ids, "first") + id_texts(b, b_ids, "second")
    items, id_places = number_items(a_ids + b_ids, texts)
    a_items, b_items = id_places[: len(a_ids)], id_places[len(a_ids) :]
    # A y of only 1 lists the winners first, and its model predicts -1 for a loss.
    zero_one = binary and bool((grades < 0).any() or np.asarray(y).dtype == bool)

    rows = a, b, outcomes
    shape = len(a_ids), len(b_ids), len(grades)
    if not sides.size and judges is None and np.prod(shape, dtype=float) <= n_rows:
        # With few items, counting the distinct rows first shortens every later pass.
        cells = _pack(rows, shape)
        counts: np.ndarray = np.bincount(cells, weights)
        cells = np.flatnonzero(counts)
        rows, weights, sides = _unpack(cells, shape), counts[cells], np.empty((len(cells), 0))
    elif weights is not None and not weights.all():
        kept = weights > 0
        rows, weights, sides = (a[kept], b[kept], outcomes[kept]), weights[kept], sides[kept]
        judges = None if judges is None else judges[kept]
    if judges is not None and not np.ptp(judges):
        raise ValueError("Errors clustered by judge need at least two judges.")
    first, second, outcomes = a_items.take(rows[0]), b_items.take(rows[1]), rows[2]
    if (first == second).any():
        same = a_items[a] == b_items[b]
        row = int(same.argmax())
        name = items[a_items[a[row]]].item()
        raise InputError(f"{name!r} is compared with itself at ", Position(row), ".")

    present = np.zeros(len(items), dtype=bool)
    present[first] = present[second] = True
    if not present.all():
        places = np.cumsum(present, dtype=first.dtype) - 1
        items, first, second = items[present], places[first], places[second]
    seen = np.bincount(outcomes, minlength=len(grades)) > 0
    found = GradeScale.spanning(grades[seen])
    levels = found.levels(grades).astype(np.int8).take(outcomes)
    if judges is not None and judge_ids is not None:
        judge_ids = judge_ids[np.flatnonzero(np.bincount(judges))]
    tallied = tally_rows(first, second, levels, weights, sides, judges)
    return Tally(items, *tallied, found.sizes, zero_one, judge_ids)


def tally_rows(
    a: Ints, b: Ints, levels: Ints, weights: Floats | None, sides: Floats, judges: Ints | None
) -> tuple[Ints, Ints, Ints, Floats, Floats, Ints | None, Floats | None]:
    """Return the columns of a `Tally`, from `first` to `as_a`."""
    turned = levels < 0
    if not levels.all():
        turned |= (levels == 0) & (a > b)
    shift = (b - a) * turned
    columns = [a + shift, b - shift, np.abs(levels)]
    n_items = int(max(a.max(), b.max())) + 1
    shape = n_items, n_items, int(columns[2].max()) + 1
    keys = _pack(columns, shape)
    if sides.size:
        sides = np.where(turned[:, None], -sides, sides)
    others = [*sides.T, *([] if judges is None else [judges])]
    if others or weights is not None:
        order = _sort_order(keys, others)
        keys, sides = keys[order], sides[order]
        others = [column[order] for column in others]
    else:
        keys.sort()
    changes = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=changes[1:])
    for column in others:
        changes[1:] |= column[1:] != column[:-1]
    starts = np.flatnonzero(changes)
    if weights is None:
        totals: np.ndarray = np.diff(starts, append=len(keys))
    else:
        totals = np.add.reduceat(weights[order], starts)
    first, second, levels = _unpack(keys.take(starts), shape)
    as_a = None
    if judges is not None:
        judges = np.unique(others[-1][starts], return_inverse=True)[1]
        as_a = np.add.reduceat((~turned * (1.0 if weights is None else weights))[order], starts)
    sides = sides[starts] if sides.size else np.empty((len(starts), 0))
    return first, second, levels, totals.astype(float), sides, judges, as_a


def _sort_order(keys: Ints, others: list[np.ndarray]) -> Ints:
    """Return the order by key, and then by the other columns."""
    for column in others:
        codes, distinct = pd.factorize(column, sort=True)
        if (int(keys.max()) + 1) * len(distinct) >= 2**63:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * len(distinct) + codes
    return keys.argsort()


def _pack(columns: Any, shape: tuple[int, int, int]) -> Ints:
    keys = np.multiply(columns[0], shape[1], dtype=np.int64)
    keys += columns[1]
    keys *= shape[2]
    keys += columns[2]
    return keys


def _unpack(keys: Ints, shape: tuple[int, int, int]) -> tuple[Ints, Ints, Ints]:
    # Floor division by one number is vectorised, where divmod is not.
    pairs = keys // shape[2]
    first = pairs // shape[1]
    return first, pairs - first * shape[1], keys - pairs * shape[2]


def _read_outcomes(y: Any, scale: Scale, n_rows: int) -> tuple[Ints, Floats, bool]:
    """Return a code for each row, each code's grade, and whether y was 0 and 1."""
    labels = np.asarray(y)
    if labels.shape == (n_rows,) and labels.dtype.kind in "biu":
        # Such labels have no gaps to report by row, so only the distinct ones need reading.
        codes, distinct = pd.factorize(labels, size_hint=64)
        return codes, *read_grades(distinct, scale, codes)
    grades, binary = read_grades(y, scale)
    if len(grades) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(grades)}.")
    codes, distinct_grades = pd.factorize(grades, size_hint=64)
    return codes, distinct_grades, binary


def read_judges(judge: pd.Series) -> tuple[Ints, np.ndarray]:
    """Return each row's judge, and the judges' ids."""
    codes, ids = encode_ids(judge)
    if codes.min() < 0:
        raise InputError("The judge is missing at ", Position(int(codes.argmin())), ".")
    return codes, np.array(ids)


def number_items(values: list[Any], texts: list[str]) -> tuple[np.ndarray, Ints]:
    """Return the sorted ids, and each value's place among them."""
    ids = np.array(texts)
    if not any(isinstance(value, str) for value in values):
        with suppress(ValueError, OverflowError):
            ids = ids.astype(np.int64)
    items, places = np.unique(ids, return_inverse=True)
    return items, places.astype(np.int32)


def _text(value: Any) -> str:
    return "" if pd.isna(value) is True else id_text(value)
