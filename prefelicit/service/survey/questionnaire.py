"""Each participant's way through the questions.

The stored answers are the only lasting state. A question travels as a signed ticket, which the
answer brings back, so it can be answered after a restart, and only once.
"""

import secrets
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from itertools import takewhile
from urllib.parse import quote

from prefelicit.service.answers import Answer, user_name
from prefelicit.service.learning import Learner
from prefelicit.service.store import ConflictError, Store
from prefelicit.service.survey.cards import Card, CardMaker
from prefelicit.service.survey.choosers import (
    Chooser,
    Pair,
    PersonalChooser,
    PooledChooser,
    Told,
    as_told,
)
from prefelicit.service.survey.design import SurveyDesign
from prefelicit.service.survey.findings import Finding
from prefelicit.service.survey.items import SurveyItems
from prefelicit.service.survey.keys import register

_MOST_SEATS = 20_000
_PENDING_SECONDS = 300  # a question that is open for longer counts as a closed tab


@dataclass(frozen=True)
class Ticket:
    """A question, after `number` answers. It holds aliases, and none on the last page."""

    number: int
    aliases: list[str]
    issued: int


@dataclass(frozen=True)
class Screen:
    """What a participant sees: the welcome without a ticket, and the end without cards."""

    user: str = ""
    number: int = 0
    ticket: str = ""
    cards: list[Card] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    was_stale: bool = False


@dataclass
class _Seat:
    """What is worth knowing of a participant only while this process lives."""

    ticket: Ticket | None = None
    undone: int = 0
    seen: float = 0.0


class Questionnaire:
    """A study or, with a `learner`, onboarding. Only one thread may make its screens."""

    def __init__(
        self, design: SurveyDesign, items: SurveyItems, store: Store, learner: Learner | None = None
    ) -> None:
        self.design, self.items, self.store, self.learner = design, items, store, learner
        count = len(items.labels)
        self.length = min(design.questions, count * (count - 1) // 2)
        personal = PersonalChooser(items, learner) if learner else None
        fixed = {
            "the options or their files": items.digest(),
            "the question": design.question,
            "the answers allowed": design.answers,
            "whether names are shown": str(items.shows_names),
            "whether there is a model": str(learner is not None),
        }
        self.keys = register(store, design.name, fixed)
        self.cards = CardMaker(items, self.keys)
        self._chooser: Chooser = personal or PooledChooser(items, store.answers(design.name))
        self._aliases = {label: self.keys.alias(label) for label in items.labels}
        self._labels = {alias: label for label, alias in self._aliases.items()}
        # A trial's tickets must not answer a design that was changed after it.
        self._edition = self.keys.alias(*fixed.values())
        self._seats: OrderedDict[str, _Seat] = OrderedDict()

    def new_user(self) -> str:
        return f"p-{secrets.token_hex(6)}"

    def user_named(self, text: str) -> str:
        """Return an id as `serve` spells it."""
        return self.learner.name(text) if self.learner else user_name(text)

    def show(self, user: str, start: bool = False) -> Screen:
        """Return the open question, or the welcome for somebody who is yet to `start`."""
        told = self._told(user)
        if start or told or self._seat(user).ticket:
            return self._screen(user, told)
        return Screen(user)

    def answer(self, user: str, token: str, grade: int | None, seconds: float | None) -> Screen:
        """Store an answer before returning. A repeat, or an outdated ticket, changes nothing."""
        told, ticket = self._told(user), self._ticket(user, token)
        if not (ticket and ticket.aliases):
            return self._screen(user, told, was_stale=True)
        a, b = self._pair(ticket)
        if ticket.number == len(told) < self.length:
            options, context = ([{}, {}], {}) if grade is None else self._chooser.features((a, b))
            notes = {"a": a, "b": b, "seconds": seconds}
            id, study = self._id(user, ticket.number), self.design.name
            with suppress(ConflictError):  # another process took another answer first
                self.store.add(Answer(id, user, options, context, None, grade, study, notes))
            told = self._told(user)
        is_stored = told[ticket.number : ticket.number + 1] == [(a, b, grade)]
        return self._screen(user, told, was_stale=not is_stored)

    def undo(self, user: str, token: str) -> Screen:
        """Take back the answer before this ticket's question, and put its pair again."""
        told, ticket = self._told(user), self._ticket(user, token)
        if ticket and ticket.number == len(told) > 0:
            a, b, _ = told[-1]
            self.store.retract(user, self._id(user, len(told) - 1))
            seat = self._seat(user)
            seat.undone, seat.ticket = time.time_ns(), self._issue(len(told) - 1, (a, b))
            told = self._told(user)
        return self._screen(user, told)

    def _told(self, user: str) -> list[Told]:
        """Read a participant's answers, which the service may have erased meanwhile."""
        answers = self.store.answers_of(user)
        told = [as_told(answer) for answer in answers if answer.study == self.design.name]
        self._chooser.follow(user, told)
        return told

    def _screen(self, user: str, told: list[Told], was_stale: bool = False) -> Screen:
        seat, number = self._seat(user), len(told)
        is_over = number >= self.length
        if seat.ticket is None or seat.ticket.number != number:
            seat.ticket = None
            pair = () if is_over else self._chooser.ask(user, told, self._pending())
            seat.ticket = self._issue(number, pair)
        token = self.keys.sign(self._purpose(user), astuple(seat.ticket))
        cards = [] if is_over else self.cards.pair(*self._pair(seat.ticket))
        findings = self._chooser.findings(user, told) if is_over else []
        return Screen(user, number, token, cards, findings, was_stale)

    def _ticket(self, user: str, token: str) -> Ticket | None:
        """Return this user's ticket, unless it predates an undo, which it could reverse."""
        if (fields := self.keys.read(self._purpose(user), token)) is None:
            return None
        ticket, seat = Ticket(*fields), self._seat(user)
        return ticket if ticket == seat.ticket or ticket.issued > seat.undone else None

    def _seat(self, user: str) -> _Seat:
        seat = self._seats[user] = self._seats.pop(user, _Seat())
        seat.seen = time.monotonic()
        if len(self._seats) > _MOST_SEATS:
            self._seats.popitem(last=False)
        return seat

    def _pending(self) -> list[Pair]:
        since = time.monotonic() - _PENDING_SECONDS
        recent = takewhile(lambda seat: seat.seen > since, reversed(self._seats.values()))
        return [self._pair(seat.ticket) for seat in recent if seat.ticket and seat.ticket.aliases]

    def _issue(self, number: int, pair: tuple[str, ...]) -> Ticket:
        return Ticket(number, [self._aliases[label] for label in pair], time.time_ns())

    def _pair(self, ticket: Ticket) -> Pair:
        return self._labels[ticket.aliases[0]], self._labels[ticket.aliases[1]]

    def _purpose(self, user: str) -> str:
        return f"ticket {self._edition} {user}"

    def _id(self, user: str, number: int) -> str:
        return f"survey/{quote(self.design.name, safe='')}/{number + 1}/{user}"
