"""Columns of any type as one matrix: numbers scaled to [0, 1], categories as codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api import types

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.errors import InputError, MissingColumnError, Row
from prefelicit.tables.headers import match_headers, take_columns
from prefelicit.tables.ids import encode_ids, label_key
from prefelicit.tables.rounding import rounding_error
from prefelicit.tables.times import (
    holds_times,
    seconds,
    spelled_dates,
    spelled_durations,
    with_time_type,
)

MAX_LEVELS = 2_000
GAP = "(missing)"
UNSEEN = -1


@dataclass
class Variable:
    """One row of the encoded matrix.

    A number x becomes (x - low) / span, and a gap becomes the mean. A category becomes its
    position in `levels`, commonest first, or UNSEEN. Where a number had gaps in training, a
    further variable, with `marks_gaps`, is 1 at a gap. A duration is a number of minutes, as in
    a file, and a date one of seconds. `reads_times` and `reads_dates` also take them as text.

    `durations_in_seconds` and `averages_gaps` give models of format 1 their old answers.
    """

    column: str
    is_context: bool
    low: float = 0.0
    span: float = 1.0
    mean: float = 0.0
    levels: list[str] | None = None
    shares: Floats | None = None
    marks_gaps: bool = False
    reads_times: bool = False
    reads_dates: bool = False
    durations_in_seconds: bool = False
    averages_gaps: bool = False
    is_position: bool = False  # only during a fit: additive, and the same for every user

    @property
    def name(self) -> str:
        return f"{self.column}={GAP}" if self.marks_gaps else self.column

    @property
    def is_constant(self) -> bool:
        """Whether this is a number that had only one value in training, or none."""
        return self.levels is None and not self.marks_gaps and self.mean == 0

    def numbers(self, values: pd.Series) -> Floats:
        """Return a column in its own unit, with NaN for a gap."""
        dtype = values.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            return values.to_numpy(dtype=float)
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported, in column {values.name!r}.")
        values = with_time_type(values)
        if values.dtype.kind in "mM":
            in_minutes = self.reads_times or not self.durations_in_seconds
            return seconds(values) / (60 if values.dtype.kind == "m" and in_minutes else 1)
        plain = values if dtype.kind in "fiub" else values.astype(object)
        numbers = pd.to_numeric(plain, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if self.reads_times or self.reads_dates:
            texts = values.where(np.isnan(numbers))
            spelled = spelled_dates(texts) if self.reads_dates else spelled_durations(texts)
            numbers = np.where(np.isnan(numbers), spelled, numbers)
        if (words := np.isnan(numbers) & values.notna().to_numpy()).any():
            row = int(words.argmax())
            held = "dates" if self.reads_dates else "times" if self.reads_times else "numbers"
            raise InputError(
                f"Column {values.name!r} holds {held}, but ",
                Row(values.index[row], values.index.name),
                f" has {values.iloc[row]!r}. Mend it, or train with the column as a category.",
                column=values.name,
            )
        return numbers

    def encode(self, values: pd.Series, out: Floats) -> None:
        if self.levels is not None:
            codes, texts = encode_ids(values)
            out[:] = np.array(find_levels([*texts, GAP], self.levels))[codes]
            return
        numbers = self.numbers(values)
        if self.marks_gaps:
            out[:] = np.isnan(numbers)
            return
        np.subtract(numbers, self.low, out=out)
        out /= self.span
        if not np.isfinite(out.sum()):
            refuse_infinity(values, numbers)
            out[np.isnan(out)] = self.mean


def fit_variables(
    name: str, sides: Sequence[pd.Series], is_context: bool, weights: Floats | None, signs: Ints
) -> list[Variable]:
    """Learn how to encode one column from its values on both sides.

    `signs` is positive where a won. It orders equally common levels, so that their spelling
    does not. A number that is constant but for rounding gets no variable.
    """
    sides = [with_time_type(side) for side in sides]
    times = any(side.dtype.kind == "m" or holds_times(side) for side in sides)
    if not times and any(_is_category(side) for side in sides):
        return [_fit_category(name, sides, is_context, weights, signs)]
    dates = any(side.dtype.kind == "M" for side in sides)
    unscaled = Variable(name, is_context, reads_times=times, reads_dates=dates)
    arrays = [unscaled.numbers(side) for side in sides]
    low, high = float(np.fmin.reduce([np.fmin.reduce(array) for array in arrays])), -np.inf
    total = count = 0.0
    has_gaps = False
    for side, array in zip(sides, arrays, strict=True):
        known: slice | np.ndarray = slice(None)
        if not np.isfinite(array.sum()):
            refuse_infinity(side, array)
            known, has_gaps = ~np.isnan(array), True
        values = array[known]
        high = values.max(initial=high)
        total += float(values.sum() if weights is None else values @ weights[known])
        count += len(values) if weights is None else weights[known].sum()
    if not count:
        return [unscaled]
    if 0 < high - low <= rounding_error(max(abs(low), abs(high))):
        if is_context or not has_gaps:
            return []
        high = low
    span = float(high - low) or 1.0
    mean = float(total / count - low) / span if high > low else 0.0
    number = replace(unscaled, low=float(low), span=span, mean=mean)
    return [number, replace(unscaled, marks_gaps=True)] if has_gaps else [number]


def encode(variables: Sequence[Variable], columns: Sequence[pd.Series]) -> Floats:
    """Return a matrix of shape (variables, rows), given each variable's column."""
    matrix = np.empty((len(variables), len(columns[0])))
    for variable, column, out in zip(variables, columns, matrix, strict=True):
        variable.encode(column, out)
    return matrix


def encode_options(variables: Sequence[Variable], options: pd.DataFrame) -> Floats:
    """As `encode`, for a table with one row an option."""
    if not variables:
        return np.empty((0, len(options)))
    return encode(variables, option_columns(variables, options))


def option_columns(variables: Sequence[Variable], options: pd.DataFrame) -> list[pd.Series]:
    """Return each variable's column."""
    names = [variable.column for variable in variables]
    try:
        return take_columns(options, names)
    except MissingColumnError as error:
        if not variables[names.index(str(error.column))].is_context:
            raise
    found = match_headers(options.columns, names)
    missing = [name for name in dict.fromkeys(names) if name not in found]
    raise MissingColumnError(
        f"The model also needs the context {', '.join(map(repr, missing))}. Add a column for "
        "each, and leave its cells empty where the value is not known.",
        column=missing[0],
    )


def unseen_levels(
    categories: Mapping[str, Sequence[str]], options: pd.DataFrame
) -> dict[str, list[str]]:
    """Return the labels in `options` that are no level, for each category that has some."""
    unseen = {}
    for name, header in match_headers(options.columns, categories).items():
        texts = encode_ids(options[header])[1]
        found = zip(texts, find_levels(texts, categories[name]), strict=True)
        if new := [text for text, position in found if position == UNSEEN]:
            unseen[name] = new
    return unseen


def find_levels(texts: Sequence[str], levels: Sequence[str]) -> list[int]:
    """Return each text's position in `levels`, or UNSEEN.

    A text that is no level stands for the only one that differs from it in case or spacing.

    >>> find_levels(["Bus ", "tram", "a", "AB"], ["a", "bus", "A", "ab", "Ab"])
    [1, -1, 0, -1]
    """
    exact = {level: position for position, level in enumerate(levels)}
    near: dict[str, int] = {}
    if any(text not in exact and text != GAP for text in texts):
        for position, key in enumerate(map(label_key, levels)):
            near[key] = UNSEEN if key in near else position
    return [exact[text] if text in exact else near.get(label_key(text), UNSEEN) for text in texts]


def indicators(codes: Floats, levels: Ints, shares: Floats) -> Floats:
    """Return centred one-hot rows, so that an unseen level, all zeros, is the average level."""
    return np.where(codes == UNSEEN, 0.0, (codes == levels[:, None]) - shares[:, None])


def _fit_category(
    name: str, sides: Sequence[pd.Series], is_context: bool, weights: Floats | None, signs: Ints
) -> Variable:
    is_one_type = len({side.dtype for side in sides}) == 1
    codes, texts = encode_ids(pd.concat(s if is_one_type else s.astype(object) for s in sides))
    if len(texts) > MAX_LEVELS and not is_context:
        raise InputError(
            f"Column {name!r} has {len(texts):,} levels, and the limit for a category is "
            f"{MAX_LEVELS:,}. Drop it if it is an id, or merge its rare levels.",
            column=name,
        )
    texts = [*texts, GAP]
    codes = codes % len(texts)
    weights = np.ones(len(signs)) if weights is None else weights
    counts = np.bincount(codes, np.tile(weights, 2), len(texts))
    wins = np.bincount(codes, np.r_[weights * signs, -weights * signs], len(texts))
    order = np.lexsort((wins, -counts))[: min(np.count_nonzero(counts), MAX_LEVELS)]
    levels = [texts[index] for index in order]
    return Variable(name, is_context, levels=levels, shares=counts[order] / counts.sum())


def _is_category(values: pd.Series) -> bool:
    """Text is a category, unless most of it is numbers: then a stray word is an error."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return True
    if isinstance(values.dtype, pd.ArrowDtype) and values.dtype.type is pd.CategoricalDtype.type:
        return True
    if not (types.is_object_dtype(values.dtype) or types.is_string_dtype(values.dtype)):
        return False
    counts = values.value_counts()
    distinct = counts.index.to_series()
    if distinct.astype(str).str.match(r"0\d").any():  # codes such as 007
        return True
    is_number = pd.to_numeric(distinct.astype(object), errors="coerce").notna().to_numpy()
    return bool(counts[is_number].sum() < counts.sum() / 2)


def refuse_infinity(values: pd.Series, numbers: Floats) -> None:
    if (infinite := np.isinf(numbers)).any():
        row = Row(values.index[infinite.argmax()], values.index.name)
        raise InputError(
            f"Column {values.name!r} contains infinity in ", row, ".", column=values.name
        )
