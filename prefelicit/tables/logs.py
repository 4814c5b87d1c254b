"""A training log of any layout as comparisons, with an account of how each column was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Ints
from prefelicit.tables import features
from prefelicit.tables.alternatives import guess_alternatives
from prefelicit.tables.choices import MAX_PAIRS, pair_slates
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tables.encoding import refuse_infinity
from prefelicit.tables.errors import InputError, Setting, listed
from prefelicit.tables.features import Groups, find_groups
from prefelicit.tables.headers import find_header, header_key, match_headers, require_header
from prefelicit.tables.outcome_column import describe_outcomes, read_outcome_column
from prefelicit.tables.pairs import PairLayout
from prefelicit.tables.queries import combine_codes, ordered_codes
from prefelicit.tables.roles import find_roles, suggested_columns
from prefelicit.tables.slates import ANSWER_ROLES, Slates, find_availability, read_slates
from prefelicit.tables.twins import find_sides, has_lettered_twins, spellings
from prefelicit.tables.values import holds_flags, read_moments, read_row_weights, require_constant
from prefelicit.tables.vocabulary import OPT_OUTS, is_availability_header
from prefelicit.tables.wide import ALTERNATIVE, labels_of, reshape
from prefelicit.tables.wording import first_few

_LONG_ROLES = (*ANSWER_ROLES, "worst", "available", "option")
_SUFFIXES = ("_a", "_b")
_AS_ASKED = "as asked"


@dataclass(frozen=True)
class LogColumns:
    """The columns that the user named, and how to read them; docs/training.md has each."""

    query: str | None = None
    chosen: str | None = None
    outcome: str | None = None
    user: str | None = None
    option: str | None = None
    rank: str | None = None
    relevance: str | None = None
    worst: str | None = None
    available: str | None = None
    weight: str | None = None
    position: str | None = None
    time: str | None = None
    alternatives: Mapping[str, str] = field(default_factory=dict)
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
        marks = [*self.alternatives.values()] or self.suffixes
        as_text = spellings([self.option or "option", *self.ignore, *self.text], marks)
        roles = [self.chosen, "chosen", self.rank, self.relevance, self.worst, self.available]
        roles += [self.weight, self.position, self.time]
        used = spellings([*self.features, *self.keep, *filter(None, roles)], marks)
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


@dataclass
class _Account:
    """What each column was read as. A reshaped column stands for its `sources` in the file."""

    headers: list[str]
    sources: Groups = field(default_factory=dict)
    lines: dict[tuple[str, ...], tuple[str, str]] = field(default_factory=dict)

    def note(self, columns: Sequence[str], role: str, note: str = "") -> None:
        headers = tuple(chain(*(self.sources.get(name, (name,)) for name in columns)))
        if headers:
            self.lines.setdefault(headers, (role, note))

    def table(self) -> pd.DataFrame:
        places = {header: place for place, header in enumerate(self.headers)}
        in_order = sorted(self.lines, key=lambda headers: places.get(headers[0], len(places)))
        rows = [
            (" / ".join(each if len(each) <= 3 else [*each[:2], "..."]), *self.lines[each])
            for each in in_order
        ]
        return pd.DataFrame(rows, columns=["column", "read as", "note"])


def read_log(table: pd.DataFrame, named: LogColumns) -> TrainingLog:
    """Read a table of one row per option, per comparison, or per query."""
    account = _Account(list(table.columns))
    named = _with_answers(table, named)
    if _is_wide(table, named):
        table, named = _reshaped(table, named, account)
    roles = _find_columns(table, named)
    rest = [header for header in table.columns if header not in roles.values()]
    user, query = roles.get("user"), roles.get("query")
    if named.outcome:
        slates, sides = None, find_sides(rest, named.suffixes)
        groups = features.group_twins(rest, sides)
        table, skipped = _answered(table, roles["outcome"])
        queries = _number_queries(table, query, user)
    else:
        slates = _read_slates(table, roles, account)
        groups = {header: (header,) for header in rest}
        table, queries = slates.rows, slates.queries

    as_text = find_groups(groups | {each: (each,) for each in roles.values()}, named.text, "text")
    position = min(find_groups(groups, [named.position], "position")) if named.position else None
    unused = _unused(table, groups, named, queries)
    if slates:
        asked_out = {name for name, reason in unused.items() if reason == _AS_ASKED}
        candidates = set(groups) - asked_out - {position}
        as_text |= (constants := features.find_alternatives(slates, candidates))
        unused = {name: reason for name, reason in unused.items() if name not in constants}
    used = {name: headers for name, headers in groups.items() if name not in unused}
    described = {name: headers for name, headers in used.items() if name != position}
    features.require_features(described, unused, n_headers=1 if slates else 2)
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
        outcomes = table[roles["outcome"]]
        y = read_outcome_column(
            outcomes, sides, _option_labels(table, groups, named.option), named.answers, named.scale
        )
        blanks = f"; {skipped:,} blank and skipped" if skipped else ""
        account.note([roles["outcome"]], "outcome", describe_outcomes(outcomes, y) + blanks)

    weights = read_row_weights(table[roles["weight"]])[rows] if "weight" in roles else None
    comparisons = Comparisons.of(X, user)
    if "time" in roles:
        moments = read_moments(table[roles["time"]])
        if slates:
            require_constant(moments, ordered_codes(moments), queries)
        comparisons = replace(comparisons, time=moments.take(rows).set_axis(X.index))
    comparisons = comparisons.answered(y, weights, scale="signed")

    context = PairLayout.find(X, _SUFFIXES, skip=[user] if user else []).context
    if position in context:
        raise InputError(Setting("position"), f" needs {position!r} to differ between options.")
    for role, header in roles.items():
        account.note([header], role)
    for name, reason in unused.items():
        account.note(groups[name], "ignored", reason)
    for name, headers in used.items():
        role = (
            "position" if name == position else "context" if name in context else "option feature"
        )
        called = f", called {name}" * (len(account.sources.get(name, headers)) > 1)
        account.note(headers, role, features.describe_feature([table[h] for h in headers]) + called)
    dismissed = find_groups(groups, named.ignore) | set(used)
    unasked = set(described) - find_groups(groups, [*named.keep, *named.features])
    return TrainingLog(
        comparisons,
        user,
        query,
        names=list(used),
        account=account.table(),
        unused_user=None if user else _unused_user(table, groups, dismissed, query),
        unused_roles=_unused_roles(unasked, context, named),
        position=position,
        slates=slates,
        pair_queries=queries[rows if weights is None else rows[weights > 0]],
    )


def _with_answers(table: pd.DataFrame, named: LogColumns) -> LogColumns:
    """Name the column of answers, where it goes by the name "chosen" or "outcome"."""
    per_option = [role for role in (*ANSWER_ROLES, "worst") if getattr(named, role)]
    if named.outcome and per_option:
        raise InputError("Give ", Setting(per_option[0]), " or ", Setting("outcome"), ", not both.")
    if named.outcome or {*per_option} - {"worst"}:
        return named
    if named.worst:
        return replace(named, chosen=find_header(table.columns, "best") or "chosen")
    found = find_roles(table.columns, {}, optional=["chosen", "outcome"])
    if len(found) != 1:
        raise InputError(
            "Say which column holds the answers: ",
            *listed([Setting("rank"), Setting("relevance"), Setting("chosen")]),
            " for one row per option, or ",
            Setting("outcome"),
            f" for several options in a row. The columns are: {', '.join(table)}.",
        )
    return replace(named, **found)


def _is_wide(table: pd.DataFrame, named: LogColumns) -> bool:
    """Whether the options are listed, or the outcomes and headers show three or more in a row."""
    if named.alternatives:
        return True
    if not named.outcome or named.suffixes or named.answers or named.scale != "auto":
        return False
    outcome = require_header(table.columns, named.outcome, Setting("outcome"))
    left_out = [outcome, *match_headers(table.columns, [*named.ignore, *named.keep]).values()]
    headers = [header for header in table.columns if header not in left_out]
    names = guess_alternatives(labels_of(table[outcome]), headers).values()
    # Beside time_a and time_b, q1 to q3 are context, whatever numbers the outcomes are.
    if all(name.isdigit() for name in names) and has_lettered_twins(headers):
        return False
    return sum(header_key(name) not in OPT_OUTS for name in names) > 2


def _reshaped(
    table: pd.DataFrame, named: LogColumns, account: _Account
) -> tuple[pd.DataFrame, LogColumns]:
    """Return a wide log with one row per option, and the settings that read it."""
    outcome = find_roles(table.columns, {"outcome": named.outcome}).get("outcome")
    ignored = match_headers(table.columns, named.ignore)
    query = find_roles(table.columns, {"query": named.query}, ["query"]).get("query")
    for header in ignored.values():
        account.note([header], "ignored", _AS_ASKED)
    if query:
        account.note([query], "ignored", "each row is a query")
    table = table.drop(columns=[*{*ignored.values(), query} - {None, outcome}])
    singles = filter(None, [named.user, named.weight, named.time, *named.keep, *named.features])
    plain = list(match_headers(table.columns, singles).values())
    wide = reshape(table, outcome, named.alternatives, named.available, plain)

    account.sources = {stem: tuple(each.values()) for stem, each in wide.attributes.items()}
    account.sources |= {"query": ()} | ({"chosen": ()} if outcome else {})
    absent = f"{wide.n_unavailable:,} options were not offered"
    if wide.available:
        account.note([wide.available], "available", absent)
    if outcome:
        meanings = [c if c == name else f"{c} = {name}" for c, name in wide.alternatives.items()]
        notes = [first_few(meanings, 10)]
        notes += [f"{wide.n_unanswered:,} rows name no option and are left out"] * (
            wide.n_unanswered > 0
        )
        notes += [f"{absent}, being blank"] * (wide.n_unavailable > 0 and not wide.available)
        account.note([outcome], "outcome", "; ".join(notes))
    constants = [ALTERNATIVE] * (ALTERNATIVE in wide.rows)
    return wide.rows, replace(
        named,
        query="query",
        chosen="chosen" if outcome else named.chosen,
        outcome=None,
        available=None,
        ignore=[name for name in named.ignore if name not in ignored],
        keep=[*named.keep, *constants],
    )


def _find_columns(table: pd.DataFrame, named: LogColumns) -> dict[str, str]:
    """Return the header of each role that has one column."""
    names = {role: getattr(named, role) for role in ("query", "outcome", "user", "weight", "time")}
    if named.outcome:
        if named.available:
            raise _needs_alternatives(named.available)
        return find_roles(table.columns, names, optional=["query"])
    names |= {role: getattr(named, role) for role in _LONG_ROLES}
    roles = find_roles(table.columns, names | {"query": named.query or "query"}, ["chosen"])
    claimed = match_headers(table.columns, [*named.keep, *named.features, *named.ignore])
    spare = [header for header in table if header not in (*roles.values(), *claimed.values())]
    if not named.available and (found := find_availability(table, spare)):
        roles["available"] = found
    return roles


def _read_slates(table: pd.DataFrame, roles: dict[str, str], account: _Account) -> Slates:
    arguments: dict[str, Any] = {"available": False} | roles
    arguments.pop("time", None)
    if (
        "chosen" in roles
        and {"rank", "relevance"} & {*roles}
        and header_key(roles["chosen"]) == "chosen"
    ):
        account.note([arguments.pop("chosen")], "ignored", "another answer")
    slates = read_slates(table, **arguments)
    if "available" in roles:
        absent = f"{slates.n_unavailable:,} options were not offered"
        account.note([roles["available"]], "available", absent)
    return replace(slates, roles=slates.roles | roles)


def _refuse_twin_availability(table: pd.DataFrame, used: Groups, named: LogColumns) -> None:
    kept = find_groups(used, [*named.keep, *named.features])
    for name, (header, *twin) in used.items():
        if (
            twin
            and name not in kept
            and is_availability_header(name)
            and holds_flags(table[header])
        ):
            raise _needs_alternatives(name)


def _needs_alternatives(available: str) -> InputError:
    return InputError(
        f"For {available!r} to say which options were offered, list the options with ",
        Setting("alternatives"),
        ". If it is a feature, ",
        Setting("keep"),
        " it.",
    )


def _unused_roles(names: set[str], context: list[str], named: LogColumns) -> dict[str, str]:
    """Return the features that are named like a weight, a position or a further answer."""
    varying = sorted(names - {*context})
    found = {
        "weight": suggested_columns(sorted(names & {*context}), "sample weight"),
        "position": suggested_columns(varying, "position"),
        "worst": suggested_columns(varying, "worst"),
        "rank": suggested_columns(varying, "rank"),
    }
    return {role: each[0] for role, each in found.items() if each and not getattr(named, role)}


def _unused(
    table: pd.DataFrame, groups: Groups, named: LogColumns, queries: Ints
) -> dict[str, str]:
    """Return the reason for each group that is no feature."""
    ignored = find_groups(groups, named.ignore, "ignore")
    if named.position and ignored & find_groups(groups, [named.position]):
        raise InputError("A column cannot be both ", Setting("position"), " and ignored.")
    labels = find_groups(groups, [named.option] if named.option else [])
    wanted = find_groups(groups, named.features, "features")
    wanted |= find_groups(groups, named.keep, "keep")
    wanted |= find_groups(groups, [named.position] if named.position else [])
    reasons = {}
    for name, headers in groups.items():
        if name in ignored or (named.features and name not in wanted):
            reasons[name] = _AS_ASKED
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
