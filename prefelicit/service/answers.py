"""One answer of one user, as it is stored, and the digests that stand for users and answers."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Cells = dict[str, Any]
"""JSON's numbers, text, booleans and null, by column."""

_WHOLE_FLOAT = re.compile(r"(-?(?:0|[1-9]\d*))\.0")


@dataclass(frozen=True)
class Answer:
    """A choice of one among `options`, or a grade between two.

    Attributes
    ----------
    id : the caller's name for this answer, unique in a store.
    user : as `user_name` spells it.
    options, context : the features, under a model's own names.
    chosen : the chosen option's position, from 0.
    grade : in place of `chosen`; positive prefers the first option, and 0 is a tie.
    study : the questionnaire that asked, if any.
    notes : whatever else the caller keeps. No model reads it.
    time : when it was given, in UTC.
    """

    id: str
    user: str
    options: list[Cells]
    context: Cells = field(default_factory=dict)
    chosen: int | None = None
    grade: float | None = None
    study: str | None = None
    notes: Cells = field(default_factory=dict)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="milliseconds"))

    @property
    def is_skipped(self) -> bool:
        return self.chosen is None and self.grade is None

    def digest(self) -> int:
        """Return the same number for the same answer, whenever and wherever it is stored.

        Model files hold these numbers, so the recipe must never change.
        """
        rows = [_as_floats(cells) for cells in (self.context, *self.options)]
        grade = None if self.grade is None else float(self.grade)
        content = json.dumps([self.id, self.user, self.chosen, grade, rows], sort_keys=True)
        return int.from_bytes(text_key(content)[:8], signed=True)


def user_name(text: str) -> str:
    """Return one spelling for all the ids that a model takes for the same user.

    >>> user_name(" 7.0"), user_name("007")
    ('7', '007')
    """
    text = text.strip()
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def text_key(text: str) -> bytes:
    """Return what the store's indexes hold in place of a user's or an answer's id."""
    return hashlib.sha256(text.encode()).digest()[:16]


def _as_floats(cells: Cells) -> Cells:
    """JSON does not tell 5 from 5.0, so a client may resend one as the other."""
    return {name: float(value) if type(value) is int else value for name, value in cells.items()}
