"""The columns of a training log that the user named, and those that go by their own names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import pandas as pd

from prefelicit.tables.choices import MAX_PAIRS
from prefelicit.tables.errors import InputError, Setting, listed
from prefelicit.tables.headers import find_header, match_headers
from prefelicit.tables.roles import find_roles
from prefelicit.tables.slates import ANSWER_ROLES, find_availability
from prefelicit.tables.twins import spellings
from prefelicit.tables.winner_logs import VERDICTS, find_verdicts

_LONG_ROLES = (*ANSWER_ROLES, "worst", "available", "option")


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

    @property
    def has_answers(self) -> bool:
        """Whether a column of answers is named."""
        return any(getattr(self, role) for role in ("outcome", *ANSWER_ROLES))

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` that keep ids as typed and spare unused columns."""
        labels = [self.query or "query", self.user, self.outcome or "outcome"]
        marks = [*self.alternatives.values()] or self.suffixes
        if marks is None and not self.has_answers:
            marks = [*"ab012", "left", "right", *dict.fromkeys(chain(*VERDICTS)), *"wl"]
        as_text = spellings([self.option or "option", *self.ignore, *self.text], marks)
        roles = [self.chosen, "chosen", self.rank, self.relevance, self.worst, self.available]
        roles += [self.weight, self.position, self.time]
        used = spellings([*self.features, *self.keep, *filter(None, roles)], marks)
        return {"text": [*labels, *as_text], "used": used if self.features else None}


def with_answers(table: pd.DataFrame, named: LogColumns) -> LogColumns:
    """Name the column of answers, where it goes by the name "chosen" or "outcome".

    A log whose headers tell the winner's features from the loser's needs none.
    """
    per_option = [role for role in (*ANSWER_ROLES, "worst") if getattr(named, role)]
    if named.outcome and per_option:
        raise InputError("Give ", Setting(per_option[0]), " or ", Setting("outcome"), ", not both.")
    if named.outcome or {*per_option} - {"worst"}:
        return named
    if named.worst:
        return replace(named, chosen=find_header(table.columns, "best") or "chosen")
    found = find_roles(table.columns, {}, optional=["chosen", "outcome"])
    if not found and find_verdicts(list(table.columns)):
        return named
    if len(found) != 1:
        raise InputError(
            "Say which column holds the answers: ",
            *listed([Setting("rank"), Setting("relevance"), Setting("chosen")]),
            " for one row per option, or ",
            Setting("outcome"),
            f" for several options in a row. The columns are: {', '.join(table)}.",
        )
    return replace(named, **found)


def find_log_roles(table: pd.DataFrame, named: LogColumns) -> dict[str, str]:
    """Return the header of each role that has one column."""
    names = {role: getattr(named, role) for role in ("query", "outcome", "user", "weight", "time")}
    if named.outcome or not named.has_answers:
        if named.available:
            raise needs_alternatives(named.available)
        return find_roles(table.columns, names, optional=["query"])
    names |= {role: getattr(named, role) for role in _LONG_ROLES}
    roles = find_roles(table.columns, names | {"query": named.query or "query"}, ["chosen"])
    claimed = match_headers(table.columns, [*named.keep, *named.features, *named.ignore])
    spare = [header for header in table if header not in (*roles.values(), *claimed.values())]
    if not named.available and (found := find_availability(table, spare)):
        roles["available"] = found
    return roles


def needs_alternatives(available: str) -> InputError:
    return InputError(
        f"For {available!r} to say which options were offered, list the options with ",
        Setting("alternatives"),
        ". If it is a feature, ",
        Setting("keep"),
        " it.",
    )
