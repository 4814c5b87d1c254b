"""Telling the user how each column of a training log was read, and what may have been meant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import pandas as pd

from prefelicit.tables import features
from prefelicit.tables.features import Groups
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.roles import suggested_columns

AS_ASKED = "as asked"


@dataclass
class Account:
    """What each column was read as. A reshaped column stands for its `sources` in the file."""

    headers: list[str]
    sources: Groups = field(default_factory=dict)
    lines: dict[tuple[str, ...], tuple[str, str]] = field(default_factory=dict)

    def note(self, columns: Sequence[str], role: str, note: str = "") -> None:
        headers = tuple(chain(*(self.sources.get(name, (name,)) for name in columns)))
        if headers:
            self.lines.setdefault(headers, (role, note))

    def note_feature(self, name: str, columns: list[pd.Series], role: str) -> None:
        headers = [str(column.name) for column in columns]
        called = f", called {name}" if self.sources.get(name, tuple(headers)) != (name,) else ""
        self.note(headers, role, features.describe_feature(columns) + called)

    def table(self) -> pd.DataFrame:
        places = {header: place for place, header in enumerate(self.headers)}
        in_order = sorted(self.lines, key=lambda headers: places.get(headers[0], len(places)))
        rows = [
            (" / ".join(each if len(each) <= 3 else [*each[:2], "..."]), *self.lines[each])
            for each in in_order
        ]
        return pd.DataFrame(rows, columns=["column", "read as", "note"])


def unused_roles(names: set[str], context: list[str], named: LogColumns) -> dict[str, str]:
    """Return the features that are named like a weight, a position or a further answer."""
    varying = sorted(names - {*context})
    found = {
        "weight": suggested_columns(sorted(names & {*context}), "sample weight"),
        "position": suggested_columns(varying, "position"),
        "worst": suggested_columns(varying, "worst"),
        "rank": suggested_columns(varying, "rank"),
    }
    return {role: each[0] for role, each in found.items() if each and not getattr(named, role)}


def unused_user(
    table: pd.DataFrame, groups: Groups, dismissed: set[str], query: str | None
) -> str | None:
    """Return a column named like a user's id, if it shows several people and repeated choices."""
    for name in suggested_columns([name for name in groups if name not in dismissed], "user"):
        header = groups[name][0]
        choices = table[[header, query]].drop_duplicates() if query else table
        counts = choices[header].value_counts()
        if len(counts) > 1 and counts.max() > 1:
            return header
    return None
