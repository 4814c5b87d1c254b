"""Which columns of a file of comparisons hold the items, the results and the judges."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from prefelicit.core.arrays import Floats
from prefelicit.tables.errors import InputError, Setting, Tell, listed
from prefelicit.tables.headers import MAX_NAMES_SHOWN, header_key
from prefelicit.tables.matrix import is_matrix
from prefelicit.tables.missing_codes import gap_words, refuse_codes
from prefelicit.tables.roles import find_roles, suggested_columns, suggested_items
from prefelicit.tables.unusable import MAX_SHARE, leave_out
from prefelicit.tables.vocabulary import (
    ITEM_PAIRS,
    NO_RESULT_WORDS,
    SIDE_PAIRS,
    USUAL_HEADERS,
    WIN_PAIRS,
)
from prefelicit.tables.wording import first_few

NONE = "none"
"""In place of a judge's column, a weight or a missing-value code, says that there is none."""

_LABELS = ("a", "b", "outcome", "winner", "loser")
_NUMBERS = ("score_a", "score_b", "wins_a", "wins_b", "ties", "weight")


@dataclass(frozen=True)
class MatchColumns:
    """The columns that the user named, and how to read the outcomes; docs/ratings.md has each."""

    a: str | None = None
    b: str | None = None
    outcome: str | None = None
    winner: str | None = None
    loser: str | None = None
    judge: str | None = None
    score_a: str | None = None
    score_b: str | None = None
    wins_a: str | None = None
    wins_b: str | None = None
    ties: str | None = None
    weight: str | None = None
    side: Sequence[str] = ()
    margin: Sequence[float] = ()
    options: Sequence[str] | None = None
    scale: str | None = None
    missing: Sequence[str] = ()
    max_left_out: float = MAX_SHARE

    @property
    def names_results(self) -> bool:
        return bool(self.outcome or self.winner or self.score_a or self.wins_a)

    @property
    def has_no_judge(self) -> bool:
        return (self.judge or "").lower() == NONE

    @property
    def weight_header(self) -> str | None:
        return None if (self.weight or "").lower() == NONE else self.weight

    @property
    def judge_headers(self) -> Sequence[str]:
        """The names that the judges' column may have."""
        return [self.judge] if self.judge else USUAL_HEADERS["judge"]

    @property
    def codes(self) -> list[str]:
        """What the user says stands for no result."""
        return [code for code in self.missing if code.lower() != NONE]

    @property
    def gaps(self) -> list[str]:
        """The words that stand for a gap among numbers."""
        return gap_words([*NO_RESULT_WORDS, *self.codes])

    def refuse_codes(self, scores: Floats, rows: pd.Index) -> None:
        """Refuse a code for "no result" among scores, unless the user says that there is none."""
        if NONE not in map(str.lower, self.missing):
            try:
                refuse_codes(scores, ["pass ", Setting("missing", NONE)])
            except InputError as error:
                raise error.located(rows) from None

    def leave_out(
        self,
        table: pd.DataFrame,
        faults: Mapping[str, ArrayLike],
        tell: Tell,
        expected: Collection[str] = (),
    ) -> pd.DataFrame:
        """Return the usable rows, if the others are no more than the user allows."""
        remedy = "Complete or delete them, or allow more with ", Setting("max_left_out"), "."
        return leave_out(
            table, faults, tell, expected=expected, max_share=self.max_left_out, remedy=remedy
        )

    def reading(self) -> dict[str, Any]:
        """Return the arguments of `read_table` that keep ids as typed and spare unused columns."""
        labels = [getattr(self, role) for role in _LABELS]
        numbers = [*(getattr(self, role) for role in _NUMBERS), *self.side]
        if not self.weight and not self.wins_a:
            numbers.append("count")
        usual = [*self.judge_headers]
        if not self.a and not self.loser:
            usual += [*chain(*ITEM_PAIRS, *SIDE_PAIRS), "loser"]
        if not self.names_results:
            usual += [*USUAL_HEADERS["outcome"], *USUAL_HEADERS["match result"]]
            numbers += [*chain(*WIN_PAIRS), *USUAL_HEADERS["ties"]]
        taken = {header_key(name) for name in numbers if name}
        text = [*labels, *(name for name in usual if name not in taken)]
        return {"text": text, "used": [*text, *numbers], "gaps": self.gaps}


def holds_matrix(table: pd.DataFrame, named: MatchColumns) -> bool:
    """Whether a table is a matrix, with nothing to suggest a row for each comparison."""
    if named != MatchColumns(missing=named.missing):
        return False
    results = [
        suggested_columns(table.columns, role) for role in ("outcome", "match result", "loser")
    ]
    return not any([*results, suggested_items(table.columns, WIN_PAIRS)]) and is_matrix(table)


def find_match_roles(
    headers: Collection[Any], named: MatchColumns
) -> tuple[dict[str, str], list[str]]:
    """Return the header of each role, and those of the side effects. No column may have two.

    A role that is not named is guessed, if only one guess fits.
    """
    roles = {role: getattr(named, role) for role in (*_LABELS, *_NUMBERS)}
    roles["weight"] = named.weight_header
    if not named.loser:
        roles |= _guess(headers, named)
    has_results = any(roles[role] for role in ("outcome", "winner", "score_a", "wins_a"))
    if not (roles["a"] or roles["loser"]) or not has_results:
        raise InputError(
            "Name the columns with ",
            *listed([Setting("a"), Setting("b"), Setting("outcome")], "and"),
            " (or ",
            *listed([Setting("score_a"), Setting("score_b")], "and"),
            ", or ",
            *listed([Setting("wins_a"), Setting("wins_b")], "and"),
            "), or with ",
            *listed([Setting("winner"), Setting("loser")], "and"),
            ", or for rankings with ",
            *listed([Setting("query"), Setting("item"), Setting("rank")], "and"),
            f"; a matrix must be square. The columns are: {first_few(headers, MAX_NAMES_SHOWN)}.",
        )
    found = find_roles(headers, roles)
    sides = find_sides(headers, found, named.side)
    if named.judge is None:
        spare = [header for header in headers if header not in (*found.values(), *sides)]
        found |= dict(zip(["judge"], suggested_columns(spare, "judge"), strict=False))
    elif not named.has_no_judge:
        # The judge may be an item too: errors can be clustered by item a.
        results = {role: header for role, header in found.items() if role not in ("a", "b")}
        found |= find_roles(headers, results | {"judge": named.judge})
    return found, sides


def find_sides(headers: Collection[Any], roles: dict[str, Any], names: Sequence[Any]) -> list[Any]:
    """Return the headers of the side effects, which may have none of the other `roles`."""
    sides = [find_roles(headers, roles | {"side": name})["side"] for name in names]
    if repeated := [side for side in sides if sides.count(side) > 1]:
        column = repeated[0]
        raise InputError(Setting("side"), f" names {column!r} twice.", column=column)
    return sides


def _guess(headers: Collection[Any], named: MatchColumns) -> dict[str, str]:
    roles: dict[str, str] = {}
    outcomes = suggested_columns(headers, "outcome") or suggested_columns(headers, "match result")
    if not named.a:
        pairs = suggested_items(headers)
        has_winner = named.winner or outcomes == suggested_columns(headers, "winner") != []
        is_told = named.outcome or named.score_a or named.wins_a
        if len(pairs) != 1 and has_winner and not is_told and suggested_columns(headers, "loser"):
            return {"winner": named.winner or "winner", "loser": "loser"}
        if len(pairs := pairs or suggested_items(headers, SIDE_PAIRS)) == 1:
            roles["a"], roles["b"] = pairs[0]
    if named.names_results:
        return roles
    if len(outcomes) == 1:
        roles["outcome"] = outcomes[0]
    elif not outcomes and not named.a and len(wins := suggested_items(headers, WIN_PAIRS)) == 1:
        roles["wins_a"], roles["wins_b"] = wins[0]
        roles |= dict(zip(["ties"], suggested_columns(headers, "ties"), strict=False))
    return roles
