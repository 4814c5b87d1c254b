"""Leaving out, by name, the columns of a training table that cannot support an answer."""

import warnings
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.pairs import fingerprints
from prefelicit.preference.choices import option_codes
from prefelicit.preference.leaks import LeakJudge
from prefelicit.preference.redundancy import find_redundant
from prefelicit.tables.burdens import burden_kind, is_burden, is_clock_time
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import GAP, Variable, encode
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.wording import first_few

Kind = Literal["redundant", "entangled", "leak", "suspect", "constant"]

_SAMPLE_ROWS, _SAMPLE_QUERIES = 20_000, 2_000
_MESSAGES = {
    "redundant": "{column} is left out: it follows from {sources}, so the data cannot tell their "
    "effects apart. To choose which stays, drop one yourself.",
    "entangled": "{column} follows from {sources}, so the data cannot tell their effects apart. "
    "All are kept; trust no slope or trade-off of theirs.",
    "leak": "{column} is left out: it gives the answer away, since its value or its gap alone "
    "shows which option won. It seems to have been recorded after the choice.",
    "suspect": "{column} may give the answer away: its value alone shows which option won. Drop it "
    "if it was recorded after the choice.",
    "constant": "{column} is left out: it is constant but for rounding.",
}


class ColumnWarning(UserWarning):
    """A fault of `kind` in the training column `column`, which may follow from `sources`."""

    def __init__(self, column: str, kind: Kind, sources: Sequence[str] = ()) -> None:
        super().__init__(column, kind, sources)
        self.column, self.kind, self.sources = column, kind, list(sources)

    def __str__(self) -> str:
        sources = first_few(map(repr, self.sources))
        return _MESSAGES[self.kind].format(column=f"The column {self.column!r}", sources=sources)


def unusable_features(
    variables: list[Variable], layout: PairLayout, data: Comparisons, needed: Collection[str]
) -> set[str]:
    """Return the features to leave out, and warn of each. Those in `needed` stay."""
    if len(data) > _SAMPLE_QUERIES:
        data = data.take(_whole_queries(data.queries))
    features = {v.column: v for v in variables if not (v.is_context or v.marks_gaps)}
    values = {name: _values(variable, layout, data.options) for name, variable in features.items()}
    faults = _leaks(features, values, data, needed)
    leaks = {fault.column for fault in faults if fault.kind == "leak"}
    numbers = [name for name, each in features.items() if not each.levels and name not in leaks]
    faults += _copies({name: values[name] for name in numbers}, needed)
    for fault in faults:
        warnings.warn(fault, stacklevel=4)
    return {fault.column for fault in faults if fault.kind in ("leak", "redundant")}


def _copies(values: dict[str, Floats], needed: Collection[str]) -> list[ColumnWarning]:
    """Name the numbers that follow from others, in every option or within each comparison."""

    def find(columns: dict[str, Floats]) -> list[tuple[str, list[str]]]:
        names = list(columns)
        kept = [index for index, name in enumerate(names) if name in needed]
        found = find_redundant(np.array([*columns.values()]), kept)
        return [(names[index], [names[k] for k in sources]) for index, sources in found.items()]

    copies = find({name: sides.ravel() for name, sides in values.items()})
    # Only differences are learned from, so the minutes behind a query's fastest route are a copy
    # of the time. Indicators are left alone, as those of one category differ oppositely by design.
    differences = {
        name: sides[0] - sides[1]
        for name, sides in values.items()
        if name not in dict(copies) and not np.isin(sides, (0, 1)).all()
    }
    copies += [(name, sources) for name, sources in find(differences) if len(sources) == 1]
    return [_settle(name, sources, needed) for name, sources in copies]


def _settle(name: str, sources: list[str], needed: Collection[str]) -> ColumnWarning:
    """Leave out a copy, unless a dearer or slower option would then score as high."""
    own, kinds = burden_kind(name), {burden_kind(source) for source in sources}
    # An hour of arrival has a curve of its own, even where it moves with the travel time.
    is_moment = {is_clock_time(each) for each in (name, *sources)} == {True, False}
    if (own and own not in kinds and any(kinds)) or (is_moment and len(sources) == 1):
        return ColumnWarning(name, "entangled", sources)
    if own and kinds == {None} and len(sources) == 1 and sources[0] not in needed:
        return ColumnWarning(sources[0], "redundant", [name])
    return ColumnWarning(name, "redundant", sources)


def _whole_queries(queries: pd.Index) -> Ints:
    """Return the rows of a random sample of the queries."""
    random = np.random.default_rng(0)
    if queries.is_unique:
        return random.choice(len(queries), _SAMPLE_QUERIES, replace=False)
    codes = pd.factorize(queries.to_flat_index())[0]
    places = random.permutation(codes.max() + 2)[codes]
    rows = np.flatnonzero(places < _SAMPLE_QUERIES)
    return rows[np.argsort(places[rows], kind="stable")[:_SAMPLE_ROWS]]


def _leaks(
    features: dict[str, Variable],
    values: dict[str, Floats],
    data: Comparisons,
    needed: Collection[str],
) -> list[ColumnWarning]:
    users, ids = data.user_codes()
    rows, queries = np.flatnonzero(data.grades), data.query_codes(users)
    keys = [
        fingerprints(np.nan_to_num([each[side] for each in values.values()])) for side in (0, 1)
    ]
    options = option_codes(keys[0], keys[1], queries)
    winners = (data.grades[rows] < 0).astype(int)
    # With grades of relevance, an option that was clicked still loses to one that was booked.
    never_won = ~np.isin(options[1 - winners, rows], options[winners, rows])
    rows, winners = rows[never_won], winners[never_won]
    if not len(rows):
        return []
    judge, verdicts = LeakJudge(queries[rows], len(ids) == 1), {}
    for name, variable in features.items():
        won, lost = values[name][winners, rows], values[name][1 - winners, rows]
        if variable.levels:
            verdicts[name] = judge.category(won, lost)
        else:
            verdicts[name] = judge.number(won, lost, is_burden(name))
    leaves_nothing = all(verdict == "leak" for verdict in verdicts.values())
    return [
        ColumnWarning(name, "suspect" if leaves_nothing or name in needed else verdict)
        for name, verdict in verdicts.items()
        if verdict
    ]


def _values(variable: Variable, layout: PairLayout, table: pd.DataFrame) -> Floats:
    """Return shape (2, rows): each side's numbers in their own unit, or codes; NaN for a gap."""
    columns = [table[layout.sources([variable.column], side)[0]] for side in (0, 1)]
    if variable.levels is None:
        return np.array([variable.numbers(column) for column in columns])
    codes = encode([variable] * 2, columns)
    if GAP in variable.levels:
        codes[codes == variable.levels.index(GAP)] = np.nan
    return codes
