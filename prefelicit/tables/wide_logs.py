"""Recognising a wide training log, and reading it as one with a row per option."""

from dataclasses import replace

import pandas as pd

from prefelicit.tables.account import AS_ASKED, Account
from prefelicit.tables.alternatives import find_attributes, guess_alternatives
from prefelicit.tables.errors import InputError, Setting, Tell
from prefelicit.tables.headers import header_key, match_headers, require_header
from prefelicit.tables.log_columns import LogColumns
from prefelicit.tables.roles import find_roles
from prefelicit.tables.twins import has_lettered_twins, has_twins
from prefelicit.tables.vocabulary import OPT_OUTS
from prefelicit.tables.wide import ALTERNATIVE, Reshaped, labels_of, reshape
from prefelicit.tables.wording import first_few


def is_wide(table: pd.DataFrame, named: LogColumns) -> bool:
    """Whether the options are listed, or the outcomes and headers show more than usual twins."""
    if named.alternatives:
        return True
    if not named.outcome or named.suffixes or named.answers or named.scale != "auto":
        return False
    outcome = require_header(table.columns, named.outcome, Setting("outcome"))
    left_out = [outcome, *match_headers(table.columns, [*named.ignore, *named.keep]).values()]
    headers = [header for header in table.columns if header not in left_out]
    if has_lettered_twins(headers):
        return False
    labels = labels_of(table[outcome])
    if not labels:
        raise InputError(f"The column {outcome!r} is blank in every row.", column=outcome)
    codes = guess_alternatives(labels, headers)
    names = [name for name in codes.values() if header_key(name) not in OPT_OUTS]
    if not has_twins(headers):
        return bool(names)
    n_chosen = sum(code in labels and name in names for code, name in codes.items())
    # Beside tt1 and tt2, a q3 makes no third option, unless that is chosen or has every feature.
    sizes = {len(each) for each in find_attributes(headers, names).values()} - {1}
    return n_chosen > 2 or (len(names) > 2 and sizes == {len(names)})


def as_long_log(
    table: pd.DataFrame, named: LogColumns, account: Account, tell: Tell
) -> tuple[pd.DataFrame, LogColumns]:
    """Return a wide log with one row per option, and the settings that read it."""
    roles = find_roles(table.columns, {"outcome": named.outcome, "query": named.query}, ["query"])
    outcome, query = roles.get("outcome"), roles.get("query")
    ignored = match_headers(table.columns, named.ignore)
    for header in ignored.values():
        account.note([header], "ignored", AS_ASKED)
    if query:
        account.note([query], "ignored", "each row is a query")
    table = table.drop(columns=[*{*ignored.values(), query} - {None, outcome}])
    singles = filter(None, [named.user, named.weight, named.time, *named.keep, *named.features])
    plain = list(match_headers(table.columns, singles).values())
    wide = reshape(table, outcome, named.alternatives, named.available, plain, tell)
    if not named.alternatives:
        _refuse_unread_numbers(wide, named)
    _describe(wide, outcome, account)
    return wide.rows, replace(
        named,
        query="query",
        chosen="chosen" if outcome else named.chosen,
        outcome=None,
        available=None,
        ignore=[name for name in named.ignore if name not in ignored],
        keep=[*named.keep, ALTERNATIVE] if ALTERNATIVE in wide.rows else named.keep,
    )


def _refuse_unread_numbers(wide: Reshaped, named: LogColumns) -> None:
    """Refuse numbers that stayed text, since the reader did not know that their headers matter."""
    wanted = match_headers(wide.attributes, named.features).values()
    for stem in {*wanted} - {wide.available, *match_headers(wide.attributes, named.text).values()}:
        column = wide.rows[stem].dropna()
        if column.dtype.kind == "O" and column.astype(str).str.fullmatch(r"[-\d.,]+").mean() > 0.5:
            raise InputError(
                f"Some numbers of {stem!r} are unclear. To see which, list the options with ",
                Setting("alternatives"),
                ".",
            )


def _describe(wide: Reshaped, outcome: str | None, account: Account) -> None:
    account.sources = {stem: tuple(each.values()) for stem, each in wide.attributes.items()}
    account.sources["query"] = ()
    absent = f"{wide.n_unavailable:,} options were not offered"
    if wide.available:
        account.note([wide.available], "available", absent)
    if outcome:
        meanings = [c if c == name else f"{c} = {name}" for c, name in wide.alternatives.items()]
        notes = [first_few(meanings, 10)]
        if wide.n_unavailable and not wide.available:
            notes.append(f"{absent}, being blank")
        account.note([outcome], "outcome", "; ".join(notes))
        account.sources["chosen"] = ()
