"""A training log of any layout as comparisons, with an account of how each column was read."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables import features
from prefelicit.tables.account import AS_ASKED, Account, unused_roles, unused_user
from prefelicit.tables.choices import pair_slates
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import refuse_infinity
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.features import Groups, find_groups
from prefelicit.tables.headers import require_header
from prefelicit.tables.log_columns import (
    LogColumns,
    find_log_roles,
    needs_alternatives,
    with_answers,
)
from prefelicit.tables.outcome_column import check_direction, describe_outcomes, read_outcome_column
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.slates import Slates, read_slates, warn
from prefelicit.tables.survey_exports import survey_records
from prefelicit.tables.twin_logs import find_twins, option_headers, usable_comparisons
from prefelicit.tables.values import holds_flags, read_moments, read_row_weights, require_constant
from prefelicit.tables.vocabulary import is_availability_header
from prefelicit.tables.wide_logs import as_long_log, is_wide

_SUFFIXES = ("_a", "_b")


@dataclass(frozen=True)
class TrainingLog:
    """Comparisons whose twins end in _a and _b, and the columns that they came from.

    Attributes
    ----------
    user, query : the headers of those roles.
    names : of the features and the context.
    account : what each column or pair of twins was read as.
    unused_user : a column that seems to say who chose, where no user was named.
    unused_roles : the features whose headers suggest another role, by that role.
    position : the one of `names` that holds each option's place in the list shown.
    slates : the offered options, unless the log has one row per comparison.
    pair_queries : each comparison's query, numbered as in `slates`.
    """

    comparisons: Comparisons
    user: str | None
    query: str | None
    names: list[str]
    account: pd.DataFrame
    unused_user: str | None
    unused_roles: dict[str, str]
    position: str | None
    slates: Slates | None
    pair_queries: Ints

    def feature(self, name: str, setting: str) -> str:
        """Return the feature that a setting names, in any letter case."""
        return require_header(self.names, name, Setting(setting))


def read_log(table: pd.DataFrame, named: LogColumns, tell: Tell = warn) -> TrainingLog:
    """Read a table of one row per option, comparison or query, and `tell` of rows left out."""
    account = Account(list(table.columns))
    named = with_answers(table, named)
    if is_wide(table, named):
        table, named = as_long_log(table, named, account, tell)
    roles = find_log_roles(table, named)
    rest = [header for header in table.columns if header not in roles.values()]
    user, query = roles.get("user"), roles.get("query")
    if named.outcome or not named.has_answers:
        slates = None
        sides, groups = find_twins(rest, named)
        labels = option_headers(groups, named.option)
        table = usable_comparisons(table, roles.get("outcome"), groups, labels, tell)
        queries = _number_queries(table, query, user)
    else:
        slates = _read_slates(table, roles, account, tell)
        groups = {header: (header,) for header in rest}
        table, queries = slates.rows, slates.queries

    position = min(find_groups(groups, [named.position], "position")) if named.position else None
    unused = _unused(table, groups, named, queries, position)
    as_text = find_groups(groups | {each: (each,) for each in roles.values()}, named.text, "text")
    if slates:
        candidates = [name for name in groups if unused.get(name) != AS_ASKED and name != position]
        constants = features.find_alternatives(slates, candidates)
        as_text |= constants
        unused = {name: reason for name, reason in unused.items() if name not in constants}
    used = {name: headers for name, headers in groups.items() if name not in unused}
    proper = {name: headers for name, headers in used.items() if name != position}
    features.require_features(proper, unused, n_headers=1 if slates else 2)
    for header in chain(*used.values()):
        if table[header].dtype.kind == "f":
            refuse_infinity(table[header], table[header].to_numpy())
    table = features.with_categories(table, used, as_text)

    if slates:
        slates = replace(slates, rows=table)
        X, y, rows = pair_slates(slates, list(used), named.max_pairs)
    else:
        features.refuse_lone_twins(used, sides, named.keep)
        _refuse_twin_availability(table, used, named)
        X, rows = _side_by_side(table, used, user, query), np.arange(len(table))
        y = np.ones(len(table), dtype=np.int64)  # unless a column says who won, a is the winner
        if named.outcome:
            outcomes, names = table[roles["outcome"]], [table[header] for header in labels]
            y = read_outcome_column(outcomes, sides, names, named.answers, named.scale)
            if not named.answers and named.scale == "auto":
                twins = {name: [table[each] for each in pair] for name, pair in proper.items()}
                check_direction(outcomes, y, twins)
            account.note([roles["outcome"]], "outcome", describe_outcomes(outcomes, y))
    comparisons = Comparisons.of(X, user)
    if "time" in roles:
        moments = read_moments(table[roles["time"]])
        require_constant(moments, ordered_codes(moments), queries if slates else rows)
        comparisons = replace(comparisons, time=moments.take(rows).set_axis(X.index))
    weights = read_row_weights(table[roles["weight"]])[rows] if "weight" in roles else None

    context = PairLayout.find(X, _SUFFIXES, skip=[user] if user else []).context
    if position in context:
        raise InputError(Setting("position"), f" needs {position!r} to differ between options.")
    for role, header in roles.items():
        account.note([header], role)
    for name, reason in unused.items():
        account.note(groups[name], "ignored", reason)
    for name, headers in used.items():
        role = "context" if name in context else "option feature" if name in proper else "position"
        account.note_feature(name, [table[header] for header in headers], role)
    dismissed = find_groups(groups, named.ignore) | set(used)
    unasked = set(proper) - find_groups(groups, [*named.keep, *named.features])
    return TrainingLog(
        comparisons.answered(y, weights, scale="signed"),
        user,
        query,
        names=list(used),
        account=account.table(),
        unused_user=None if user else unused_user(table, groups, dismissed, query),
        unused_roles=unused_roles(unasked, context, named),
        position=position,
        slates=slates,
        pair_queries=queries[rows if weights is None else rows[weights > 0]],
    )


def _read_slates(
    table: pd.DataFrame, roles: dict[str, str], account: Account, tell: Tell
) -> Slates:
    arguments: dict[str, Any] = {"available": False} | roles
    arguments.pop("time", None)
    slates = read_slates(table, **arguments, tell=tell)
    if "chosen" in roles and slates.answer != "chosen":
        account.note([roles["chosen"]], "ignored", "another answer")
    if "available" in roles:
        absent = f"{slates.n_unavailable:,} options were not offered"
        account.note([roles["available"]], "available", absent)
    return replace(slates, roles=slates.roles | roles)


def _refuse_twin_availability(table: pd.DataFrame, used: Groups, named: LogColumns) -> None:
    kept = find_groups(used, [*named.keep, *named.features])
    for name in used.keys() - kept:
        first, *twin = used[name]
        if twin and is_availability_header(name) and holds_flags(table[first]):
            raise needs_alternatives(name)


def _unused(
    table: pd.DataFrame, groups: Groups, named: LogColumns, queries: Ints, position: str | None
) -> dict[str, str]:
    """Return the reason for each group that is no feature."""
    ignored = find_groups(groups, named.ignore, "ignore")
    if position in ignored:
        raise InputError("A column cannot be both ", Setting("position"), " and ignored.")
    labels = find_groups(groups, [named.option] if named.option else [])
    wanted = find_groups(groups, named.features, "features")
    wanted |= find_groups(groups, named.keep, "keep")
    wanted |= {position} if position else set()
    records, reasons = survey_records(groups), {}
    for name, headers in groups.items():
        if name in ignored or (named.features and name not in wanted):
            reasons[name] = AS_ASKED
        elif name in wanted:
            continue
        elif name in labels:
            reasons[name] = "an id or label"
        elif name in records:
            reasons[name] = "the survey tool's own record"
        elif reason := features.why_no_feature(name, [table[each] for each in headers], queries):
            reasons[name] = reason
    return reasons


def _number_queries(table: pd.DataFrame, query: str | None, user: str | None) -> Ints:
    if query is None:
        return np.arange(len(table))
    ids = [pd.factorize(table[header])[0] for header in (query, user or query)]
    return combine_codes(*ids)


def _side_by_side(
    table: pd.DataFrame, used: Groups, user: str | None, query: str | None
) -> pd.DataFrame:
    names = {user: user} if user else {}
    twins = {name: headers for name, headers in used.items() if len(headers) == 2}
    for side, suffix in enumerate(_SUFFIXES):
        names |= {headers[side]: name + suffix for name, headers in twins.items()}
    names |= {headers[0]: name for name, headers in used.items() if name not in twins}
    X = table[list(names)].rename(columns=names)
    if query is None:
        return X
    # A row without a query gets an id of its own.
    codes = ordered_codes(table[query])
    return X.set_axis(np.where(codes < 0, -1 - np.arange(len(X)), codes))
