"""A training log with one row per comparison: its twin columns, and the rows that can be used."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Mask
from prefelicit.tables.errors import InputError, Tell
from prefelicit.tables.features import Groups, find_groups, group_twins
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.outcomes import ANSWER_WORDS
from prefelicit.tables.twins import Sides, find_sides
from prefelicit.tables.unusable import leave_out
from prefelicit.tables.winner_logs import find_verdicts


def find_twins(headers: list[str], named: LogColumns) -> tuple[Sides, Groups]:
    """Return how the sides are marked, and the one or two headers of each possible feature."""
    ways = [find_sides(headers, named.suffixes)] if named.outcome else find_verdicts(headers)
    groups = group_twins(headers, ways[0])
    for sides in ways[1:]:
        twins = {name: each for name, each in sides.twins(headers).items() if name not in groups}
        paired = {header for each in twins.values() for header in each}
        groups = {name: each for name, each in groups.items() if name not in paired} | twins
    if not named.outcome:
        # Plain `winner` and `loser` columns name the options.
        marks = ways[0].a, ways[0].b
        names = tuple(name for mark in marks for name in find_groups(groups, [mark]))
        if len(names) == 2 and "option" not in groups:
            groups = {name: each for name, each in groups.items() if name not in names}
            groups["option"] = names
    return ways[0], groups


def option_headers(groups: Groups, option: str | None) -> list[str]:
    """Return the two columns that name option a and option b, or none."""
    found = find_groups(groups, [option or "option"], option and "option")
    headers = [header for name in found for header in groups[name]]
    return headers if len(headers) == 2 else []


def usable_comparisons(
    table: pd.DataFrame, outcome: str | None, groups: Groups, labels: list[str], tell: Tell
) -> pd.DataFrame:
    """Leave out the rows that have no outcome or no options, or set an option against itself."""
    twins = [each for each in groups.values() if len(each) == 2]
    faults: dict[str, Mask] = {}
    expected = []
    if outcome is not None:
        faults["no outcome"] = blank = table[outcome].isna().to_numpy()
        if blank.all():
            raise InputError(f"The column {outcome!r} is blank in every row.", column=outcome)
        if labels and blank.any() and table[outcome][~blank].isin(ANSWER_WORDS.values()).all():
            expected.append("no outcome")  # `prefelicit ask` writes a skipped question as a blank
    if len(twins) > 1:  # a gap in the only feature is just a gap
        cells = table[[header for each in twins for header in each]]
        faults["no options"] = cells.isna().all(axis=1).to_numpy()
    if labels:
        faults["an option against itself"] = _alike(table, twins) & table[labels[0]].notna()
    return leave_out(table, faults, tell, expected=expected)


def _alike(table: pd.DataFrame, twins: Sequence[tuple[str, ...]]) -> Mask:
    alike = np.ones(len(table), dtype=bool)
    for headers in twins:
        a, b = pd.factorize(pd.concat([table[each][alike] for each in headers]))[0].reshape(2, -1)
        alike[alike] = a == b
    return alike
