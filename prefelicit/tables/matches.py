"""A file of comparisons between named items: by outcome, winner and loser, scores or counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints, Mask
from prefelicit.tables.errors import InputError, Row, Setting, Tell
from prefelicit.tables.match_columns import NONE, MatchColumns, find_match_roles
from prefelicit.tables.matrix import as_matrix, read_fractions
from prefelicit.tables.missing_codes import find_codes, is_code
from prefelicit.tables.outcomes import ANSWER_WORDS, read_outcomes
from prefelicit.tables.roles import suggested_columns
from prefelicit.tables.values import read_numbers, read_row_weights, refuse_rows
from prefelicit.tables.vocabulary import GAP_WORDS, NO_RESULT_WORDS, NO_SCORE_MARKS, is_id_header

_GRADE_OF_COUNT = {"wins_a": 1, "wins_b": -1, "ties": 0}


@dataclass(frozen=True)
class Matches:
    """The arguments of `PairedComparisonModel.fit`, with `y` as signed grades.

    With a `ratio_header`, `y` is that column: how many times a is as good as b.
    """

    X: pd.DataFrame
    y: np.ndarray
    weights: pd.Series | np.ndarray | None = None
    judges: pd.Series | None = None
    ratio_header: str | None = None

    def take(self, rows: Ints | slice) -> "Matches":
        weights = None if self.weights is None else np.asarray(self.weights)[rows]
        judges = None if self.judges is None else self.judges.iloc[rows]
        return Matches(
            self.X.iloc[rows], np.asarray(self.y)[rows], weights, judges, self.ratio_header
        )


def read_matches(
    table: pd.DataFrame,
    named: MatchColumns,
    tell: Tell,
    *,
    as_ratios: bool = False,
    by: str | None = None,
) -> Matches:
    """Return the usable rows as comparisons.

    With `as_ratios`, outcomes may say how many times a is as good as b. `by` is the column, such
    as the criterion, under each value of which a pair is compared anew.
    """
    headers, sides = find_match_roles(table.columns, named)
    is_answer_file = not named.options and not named.scale and _is_answer_file(table, headers)
    options = list(ANSWER_WORDS.values()) if is_answer_file else named.options
    first, second = ("winner", "loser") if "loser" in headers else ("a", "b")
    items = [headers.pop(first), headers.pop(second)]
    if "winner" in headers:
        headers["outcome"] = headers.pop("winner")
    table = _usable_rows(table, items, headers, sides, named, tell, is_answer_file)
    columns = {role: table[header] for role, header in headers.items()}
    X, judges = table[[*items, *sides]], columns.get("judge")
    weights = read_row_weights(columns["weight"]) if "weight" in columns else None
    # Beside counts of wins, a column called "count" is their total.
    if not named.weight and "wins_a" not in columns:
        weights = _unnamed_weights(table.drop(columns=[*X, *headers.values()]), tell)
    a, b = table[items[0]], table[items[1]]

    if "wins_a" in columns:
        counted = _GRADE_OF_COUNT.keys() & columns.keys()
        counts = {_GRADE_OF_COUNT[role]: _read_counts(columns[role]) for role in sorted(counted)}
        totals = [f"{counts.get(grade, np.zeros(1)).sum():,.10g}" for grade in (1, -1, 0)]
        tell(f"Wins of {a.name}: {totals[0]}; of {b.name}: {totals[1]}; ties: {totals[2]}.")
        return _by_counts(X, counts, weights, judges)
    if "score_a" in columns:
        y = _from_scores(columns["score_a"], columns["score_b"], named)
    elif "outcome" in columns:
        outcomes = columns["outcome"]
        # A pair that is compared once has no ratio of wins to losses, so its number is no win.
        is_once = as_ratios and _are_distinct(a, b, None if by is None else table[by])
        are_no_names = is_once and "winner" not in str(outcomes.name).casefold()
        numbers = None if options or named.scale else _quantities(outcomes, a, b, are_no_names)
        if numbers is not None and as_ratios and _are_ratios(numbers, is_once):
            tell(f"{outcomes.name!r} is read as how many times {a.name} is as good as {b.name}.")
            return Matches(X, numbers, weights, judges, ratio_header=headers["outcome"])
        if numbers is not None and _are_shares(numbers[(numbers >= 0) | (numbers % 1 > 0)]):
            _refuse_negative_codes(outcomes, numbers)
            tell(f"{outcomes.name!r} is read as the probability that {a.name} beats {b.name}.")
            return _by_counts(X, {1: numbers, -1: 1 - numbers}, weights, judges)
        y = read_outcomes(outcomes, a, b, options=options, scale=named.scale or "auto")
    else:
        return Matches(X, np.ones(len(table)), weights, judges)
    totals = [f"{(np.sign(y) == sign).sum():,}" for sign in (1, -1, 0)]
    tell(f"Rows won by {a.name}: {totals[0]}; by {b.name}: {totals[1]}; tied: {totals[2]}.")
    return Matches(X, y, weights, judges)


def read_matrix_file(table: pd.DataFrame, named: MatchColumns) -> pd.DataFrame:
    """Return `as_matrix` of a table, with gaps for the codes that stand for no result."""
    matrix = as_matrix(table).apply(lambda column: column.mask(is_code(column, named.codes)))
    cells = matrix.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    is_diagonal = matrix.index.to_numpy(object)[:, None] == matrix.columns.to_numpy(object)
    # The two cells of a pair that was never compared hold the same code.
    if cells.shape[0] == cells.shape[1]:
        is_lone_code = np.isin(cells, find_codes(cells)) & (cells != cells.T)
        named.refuse_codes(np.where(is_diagonal | is_lone_code, np.nan, cells), table.index)
    return matrix


def warn_of_unused_weights(table: pd.DataFrame, tell: Tell) -> None:
    for header in suggested_columns(table.columns, "weight"):
        advice = Setting("weight", header)
        tell(f"Warning: each row counts once. To use {header!r}, add ", advice, ".")


def _unnamed_weights(spare: pd.DataFrame, tell: Tell) -> Floats | None:
    """Return a tally's counts, without which every outcome of a pair would seem as common."""
    for header in suggested_columns(spare.columns, "count")[:1]:
        counts = read_fractions(spare[header])
        is_whole = np.isfinite(counts).all() and (counts >= 0).all() and not (counts % 1).any()
        # A counter of trials may have that header too, and may restart for each person.
        is_counter = len(counts) > 2 and (np.diff(counts) == 1).mean() > 0.5
        if is_whole and not is_counter:
            tell(
                f"Each row counts {header!r} times. To count it once, add ",
                Setting("weight", NONE),
                ".",
            )
            return counts
    warn_of_unused_weights(spare, tell)
    return None


def _usable_rows(
    table: pd.DataFrame,
    items: list[str],
    headers: Mapping[str, str],
    sides: list[str],
    named: MatchColumns,
    tell: Tell,
    may_skip: bool,
) -> pd.DataFrame:
    a, b = table[items[0]], table[items[1]]
    no_result = np.zeros(len(table), dtype=bool)
    for role in headers.keys() - {"judge", "weight"}:
        column = table[headers[role]]
        no_result |= column.isna().to_numpy() | is_code(column, named.codes)
        if role == "outcome":
            no_result |= _says_no_result(column, a, b, named.options or ())
    faults = {
        "nothing but a number": _is_padding(table),
        "an item missing": _lacks_item(a, b, named, tell),
        "no result": no_result,
        "an item against itself": (a == b).to_numpy(),
    }
    for header in [*sides, *([headers["weight"]] if "weight" in headers else [])]:
        faults[f"no {header!r}"] = table[header].isna().to_numpy()
    expected = ["nothing but a number", *["no result"] * may_skip]
    return named.leave_out(table, faults, tell, expected)


def _lacks_item(a: pd.Series, b: pd.Series, named: MatchColumns, tell: Tell) -> Mask:
    """Return where an item is blank or a stated code, and tell of an id that may be a code.

    A number counts only if it stands apart from the other ids: among 200 items, 99 is one.
    """
    ids = pd.Series(pd.concat([a, b]).dropna().unique())
    numbers = read_fractions(ids)
    is_number = np.isfinite(numbers)
    is_apart = np.isin(numbers, find_codes(numbers)) & is_number.all()
    is_stated = is_code(ids, named.codes) & (is_apart | ~is_number | (numbers < 0))
    for id_ in ids[(is_apart | is_code(ids, GAP_WORDS)) & ~is_stated][:1]:
        advice = Setting("missing", id_)
        tell(f"Warning: {id_!r} is rated as an item. If it marks a gap, add ", advice, ".")
    return (a.isna() | b.isna() | a.isin(ids[is_stated]) | b.isin(ids[is_stated])).to_numpy()


def _is_padding(table: pd.DataFrame) -> Mask:
    """Return the empty rows of a spreadsheet that R or pandas went on to number."""
    if not is_id_header(table.columns[0]) or table.shape[1] < 3:
        return np.zeros(len(table), dtype=bool)
    return table.iloc[:, 1:].isna().all(axis=1).to_numpy()


def _says_no_result(
    outcomes: pd.Series, a: pd.Series, b: pd.Series, options: Sequence[str]
) -> Mask:
    """Return where a word such as "postponed" stands, and is no listed answer or side's name."""
    says = is_code(outcomes, [*GAP_WORDS, *NO_SCORE_MARKS, *NO_RESULT_WORDS])
    words = outcomes[says]
    says[says] = ~(is_code(words, options) | (words == a[says]) | (words == b[says]))
    return says


def _is_answer_file(table: pd.DataFrame, headers: dict[str, str]) -> bool:
    """Whether these are the columns and words of a file that `prefelicit ask` wrote."""
    if [headers.get(role) for role in ("outcome", "a", "b")] != ["outcome", "option_a", "option_b"]:
        return False
    return bool(table["outcome"].dropna().isin(ANSWER_WORDS.values()).all())


def _are_distinct(a: pd.Series, b: pd.Series, parts: pd.Series | None) -> bool:
    """Whether no pair comes twice in one part."""
    pairs = map(frozenset, zip(a, b, strict=True))
    return len(set(pairs if parts is None else zip(pairs, parts, strict=True))) == len(a)


def _quantities(
    outcomes: pd.Series, a: pd.Series, b: pd.Series, are_no_names: bool
) -> Floats | None:
    """Return outcomes that are all numbers or fractions, and not the names of the winners."""
    numbers = read_fractions(outcomes)
    if not np.isfinite(numbers).all():
        return None
    return numbers if are_no_names or not ((outcomes == a) | (outcomes == b)).all() else None


def _are_shares(numbers: Floats) -> bool:
    """Whether numbers lie from 0 to 1, and are more than wins, ties and losses."""
    return bool(((numbers >= 0) & (numbers <= 1)).all() and (2 * numbers % 1).any())


def _refuse_negative_codes(outcomes: pd.Series, shares: Floats) -> None:
    if shares.min() < 0:
        raise InputError(
            f"The outcome {shares.min():g} in ",
            Row(outcomes.index[shares.argmin()]),
            " stands among probabilities. If it means no result, say so with ",
            Setting("missing", f"{shares.min():g}"),
            "; if all are grades, pass ",
            Setting("scale", "signed"),
            ".",
            column=outcomes.name,
        )


def _are_ratios(numbers: Floats, is_each_pair_once: bool) -> bool:
    """Whether positive numbers are ratios, and not option numbers, points or shares of wins."""
    if numbers.min() <= 0:
        return False
    if {*numbers} <= {1, 2} or {*numbers} <= {0.5, 1}:
        return is_each_pair_once
    return bool(numbers.max() > 1) or np.allclose(numbers, 1 / np.rint(1 / numbers), atol=0.005)


def _read_counts(column: pd.Series) -> Floats:
    counts = read_numbers(column)
    refuse_rows(column, counts < 0, "holds {}", "A count cannot be negative.")
    return counts


def _by_counts(
    X: pd.DataFrame, counts: Mapping[int, Floats], weights: Floats | None, judges: pd.Series | None
) -> Matches:
    """Give each row once for each grade, weighted by how often that grade occurred."""
    rows = np.tile(np.arange(len(X)), len(counts))
    totals = np.concatenate([*counts.values()]) * (1 if weights is None else weights[rows])
    grades = np.repeat([*counts], len(X))
    return Matches(X.iloc[rows], grades, totals, None if judges is None else judges.iloc[rows])


def _from_scores(a: pd.Series, b: pd.Series, named: MatchColumns) -> np.ndarray:
    scores = np.column_stack([read_numbers(a), read_numbers(b)])
    named.refuse_codes(scores, a.index)
    lead = scores[:, 0] - scores[:, 1]
    # Rounding keeps 0.3 - 0.1 from falling short of a margin of 0.2.
    sizes = 1 + np.searchsorted(sorted(named.margin), np.abs(lead).round(10), "right")
    return np.sign(lead) * sizes
