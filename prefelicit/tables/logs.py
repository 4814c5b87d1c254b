"""A training log of either layout as comparisons, with an account of how each column was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables import features
from prefelicit.tables.choices import MAX_PAIRS, pairs_from_choices
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import refuse_infinity
from prefelicit.tables.errors import (
    InputError,
    Setting,
)
from prefelicit.tables.features import Groups, find_groups
from prefelicit.tables.headers import require_header
from prefelicit.tables.outcome_column import describe_outcomes, read_outcome_column
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.roles import find_roles, suggested_columns
from prefelicit.tables.twins import find_sides, spellings

_SUFFIXES = ("_a", "_b")


@dataclass(frozen=True)
class LogColumns:
    """The columns that the user named, and how to read them; docs/training.md has each."""

    query: str | None = None
    chosen: str | None = None
    outcome: str | None = None
    user: str | None = None
    option: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    suffixes: tuple[str, str] | None = None
    answers: Sequence[str] = ()
    scale: str = "auto"
    max_pairs: int = MAX_PAIRS

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` that keep ids as typed and spare unused columns."""
        labels = [self.query or "query", self.user, self.outcome or "outcome"]
        as_text = spellings([self.option or "option", *self.ignore, *self.text], self.suffixes)
        used = [*spellings([*self.features, *self.keep], self.suffixes), self.chosen, "chosen"]
        return {"text": [*labels, *as_text], "used": used if self.features else None}


@dataclass(frozen=True)
class TrainingLog:
    """Comparisons whose twins end in _a and _b, and the columns that they came from.

    Attributes
    ----------
    user, query : the headers of those roles.
    names : of the features and the context.
    account : what each column or pair of twins was read as.
    unused_user : a column that seems to say who chose, where no user was named.
    """

    comparisons: Comparisons
    user: str | None
    query: str | None
    names: list[str]
    account: pd.DataFrame
    unused_user: str | None

    def feature(self, name: str, setting: str) -> str:
        """Return the feature that a setting names, in any letter case."""
        return require_header(self.names, name, Setting(setting))


def read_log(table: pd.DataFrame, named: LogColumns) -> TrainingLog:
    """Read a table of one row per option, or of one row per comparison."""
    roles = _find_columns(table, named)
    read_as: dict[tuple[str, ...], tuple[str, str]]
    read_as = {(header,): (role, "") for role, header in roles.items()}
    rest = [header for header in table.columns if header not in roles.values()]
    user, query = roles.get("user"), roles.get("query")
    if "chosen" in roles:
        groups: Groups = {header: (header,) for header in rest}
    else:
        sides = find_sides(rest, named.suffixes)
        groups = features.group_twins(rest, sides)
        table, skipped = _answered(table, roles["outcome"])

    as_text = find_groups(groups | {each: (each,) for each in roles.values()}, named.text, "text")
    unused = _unused(table, groups, named, _number_queries(table, query, user))
    read_as |= {groups[name]: ("ignored", reason) for name, reason in unused.items()}
    used = {name: headers for name, headers in groups.items() if name not in unused}
    features.require_features(used, unused, n_headers=1 if "chosen" in roles else 2)
    for header in chain(*used.values()):
        if table[header].dtype.kind == "f":
            refuse_infinity(table[header], table[header].to_numpy())
    table = features.with_categories(table, used, as_text)
    if "chosen" in roles:
        # Ignored columns go in too, since one of them may show that the query ids restart.
        log = table[[*roles.values(), *used, *unused]]
        X, y = pairs_from_choices(log, **roles, max_pairs=named.max_pairs)
        X = X.drop(columns=[name + suffix for name in unused for suffix in _SUFFIXES])
    else:
        features.refuse_lone_twins(used, sides, named.keep)
        X = _side_by_side(table, used, user, query)
        outcomes = table[roles["outcome"]]
        y = read_outcome_column(
            outcomes, sides, _option_labels(table, groups, named.option), named.answers, named.scale
        )
        blanks = f"; {skipped:,} blank and skipped" if skipped else ""
        read_as[(roles["outcome"],)] = ("outcome", describe_outcomes(outcomes, y) + blanks)

    context = PairLayout.find(X, _SUFFIXES, skip=[user] if user else []).context
    for name, headers in used.items():
        role = "context" if name in context else "option feature"
        read_as[headers] = (role, features.describe_feature(table, name, headers))
    in_order = sorted(read_as, key=lambda headers: table.columns.get_loc(headers[0]))
    rows = [(" / ".join(headers), *read_as[headers]) for headers in in_order]
    account = pd.DataFrame(rows, columns=["column", "read as", "note"])
    dismissed = find_groups(groups, named.ignore) | set(used)
    unused_user = None if user else _unused_user(table, groups, dismissed, query)
    comparisons = Comparisons.of(X, user).answered(y, scale="signed")
    return TrainingLog(comparisons, user, query, list(used), account, unused_user)


def _find_columns(table: pd.DataFrame, named: LogColumns) -> dict[str, str]:
    """Return the header of each role. Query, chosen and outcome may go by those names."""
    names = {
        role: getattr(named, role) for role in ("query", "chosen", "outcome", "user", "option")
    }
    if not named.chosen and not named.outcome:
        found = find_roles(table.columns, {}, optional=["chosen", "outcome"])
        if len(found) != 1:
            raise InputError(
                "Say which column holds the answers: ",
                Setting("chosen"),
                " for one row per option, or ",
                Setting("outcome"),
                f" for one row per comparison. The columns are: {', '.join(table)}.",
            )
        names |= found
    if names["chosen"]:
        names["query"] = names["query"] or "query"
    else:
        del names["option"]  # a pair of columns, which is found with the other twins
    return find_roles(table.columns, names, optional=["query"])


def _unused(
    table: pd.DataFrame, groups: Groups, named: LogColumns, queries: Ints
) -> dict[str, str]:
    """Return the reason for each group that is no feature."""
    ignored = find_groups(groups, named.ignore, "ignore")
    labels = find_groups(groups, [named.option] if named.option else [])
    wanted = find_groups(groups, named.features, "features")
    wanted |= find_groups(groups, named.keep, "keep")
    reasons = {}
    for name, headers in groups.items():
        if name in ignored or (named.features and name not in wanted):
            reasons[name] = "as asked"
        elif name in wanted:
            continue
        elif name in labels:
            reasons[name] = "an id or label"
        elif reason := features.why_no_feature(name, [table[each] for each in headers], queries):
            reasons[name] = reason
    return reasons


def _unused_user(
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


def _option_labels(table: pd.DataFrame, groups: Groups, option: str | None) -> list[pd.Series]:
    """Return the two columns that name option a and option b, or none."""
    found = find_groups(groups, [option or "option"], option and "option")
    labels = [table[header] for name in found for header in groups[name]]
    return labels if len(labels) == 2 else []


def _answered(table: pd.DataFrame, outcome: str) -> tuple[pd.DataFrame, int]:
    blank = table[outcome].isna()
    if blank.all():
        raise InputError(f"The column {outcome!r} is blank in every row.", column=outcome)
    return table[~blank], int(blank.sum())


def _number_queries(table: pd.DataFrame, query: str | None, user: str | None) -> Ints:
    if query is None:
        return np.arange(len(table))
    ids = [pd.factorize(table[header])[0] for header in (query, user or query)]
    return combine_codes(*ids)


def _side_by_side(
    table: pd.DataFrame, used: Groups, user: str | None, query: str | None
) -> pd.DataFrame:
    names = {user: user} if user else {}
    for name, headers in used.items():
        suffixes = _SUFFIXES if len(headers) == 2 else ("",)
        names |= {header: name + suffix for header, suffix in zip(headers, suffixes, strict=True)}
    X = table[list(names)].rename(columns=names)
    if query is None:
        return X
    # A row without a query gets an id of its own.
    codes = ordered_codes(table[query])
    return X.set_axis(np.where(codes < 0, -1 - np.arange(len(X)), codes))
