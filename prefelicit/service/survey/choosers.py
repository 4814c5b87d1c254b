"""Choosing a participant's next pair: for a study's scale, or to learn that one person."""

import json
import zlib
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Protocol

from prefelicit.elicitation import Elicitor, Study
from prefelicit.service.answers import Answer, Cells
from prefelicit.service.fields import FieldError
from prefelicit.service.learning import Learner
from prefelicit.service.survey.findings import Finding, describe_tastes
from prefelicit.service.survey.items import SurveyItems

_KEPT_ELICITORS, _KEPT_OPTIONS = 300, 300_000

Pair = tuple[str, str]
Told = tuple[str, str, int | None]
"""The labels on the left and the right, and the grade, which is None for a skip."""


def as_told(answer: Answer) -> Told:
    return answer.notes["a"], answer.notes["b"], None if answer.grade is None else int(answer.grade)


class Chooser(Protocol):
    """`told` is always all that the store holds of this participant in this study."""

    def follow(self, user: str, told: list[Told]) -> None:
        """Take note of a participant's answers."""

    def ask(self, user: str, told: list[Told], pending: Iterable[Pair]) -> Pair:
        """Return the next pair, given those that others are looking at."""

    def features(self, pair: Pair) -> tuple[list[Cells], Cells]:
        """Return the options and the context from which the service may learn."""

    def findings(self, user: str, told: list[Told]) -> list[Finding]:
        """Return what the last page says was learned."""


class PooledChooser:
    """For a study. Its answers are to the organiser's question, so no user's tastes follow them."""

    def __init__(self, items: SurveyItems, answers: Iterable[Answer]) -> None:
        self._study = Study(items.labels)
        self._told: dict[str, list[Told]] = {}
        for answer in answers:
            self._told.setdefault(answer.user, []).append(as_told(answer))
            self._study.tell(answer.user, *as_told(answer))
        self._study.ask("")  # the first fit is the slow one

    def follow(self, user: str, told: list[Told]) -> None:
        known = self._told.pop(user, [])
        _catch_up(known, told, partial(self._study.tell, user), partial(self._study.undo, user))
        if known:
            self._told[user] = known

    def ask(self, user: str, told: list[Told], pending: Iterable[Pair]) -> Pair:
        return self._study.ask(user, pending)

    def features(self, pair: Pair) -> tuple[list[Cells], Cells]:
        return [{}, {}], {}

    def findings(self, user: str, told: list[Told]) -> list[Finding]:
        return []


class PersonalChooser:
    """For onboarding. Answers hold the model's features, so `serve` learns from them."""

    def __init__(self, items: SurveyItems, learner: Learner) -> None:
        self._learner, model = learner, learner.model
        self._options = items.known.filter([*model.features_, *model.context_])
        Elicitor(self._options, model).ask()  # which names any fault in the options
        rows = json.loads(
            self._options.to_json(orient="records", date_format="iso", double_precision=15)
        )
        try:
            options, self._context = learner.reader.check(rows, {})
            learner.reader.encode(options, self._context)
        except FieldError as error:
            raise ValueError(f"In the options' column {error.path[-1]!r}: {error}") from None
        self._cells = dict(zip(items.labels, options, strict=True))
        # Making an elicitor takes longer than asking it, so the latest are kept.
        self._kept = lru_cache(min(_KEPT_OPTIONS // len(options), _KEPT_ELICITORS))(self._start)

    def follow(self, user: str, told: list[Told]) -> None:
        pass

    def ask(self, user: str, told: list[Told], pending: Iterable[Pair]) -> Pair:
        return self._elicitor(user, told).ask()

    def features(self, pair: Pair) -> tuple[list[Cells], Cells]:
        return [self._cells[label] for label in pair], self._context

    def findings(self, user: str, told: list[Told]) -> list[Finding]:
        model, learner = self._learner.model, self._learner
        usual = partial(model.utility, guesses="average")
        if not learner.learns:
            own = self._elicitor(user, told).utility
            return describe_tastes(self._options, model.features_, own, usual)
        personal = learner.model_for(user)  # as `serve` will rank
        return describe_tastes(
            self._options,
            model.features_,
            lambda rows: personal.utility(
                rows.assign(**{str(model.user): user}), guesses="average"
            ),
            usual,
        )

    def _elicitor(self, user: str, told: list[Told]) -> Elicitor:
        # Start from training alone: the stored belief already holds the answers in `told`.
        record = self._learner.store.record(user)._replace(belief=b"")
        elicitor, known = self._kept(user, self._learner.view(user, record).is_known)
        _catch_up(known, told, elicitor.tell, elicitor.undo)
        return elicitor

    def _start(self, user: str, is_in_model: bool) -> tuple[Elicitor, list[Told]]:
        model, options = self._learner.model, self._options
        if is_in_model:
            options = options.assign(**{str(model.user): user})
        return Elicitor(options, model, zlib.crc32(user.encode())), []


def _catch_up(
    known: list[Told], told: list[Told], tell: Callable[..., None], undo: Callable[[], object]
) -> None:
    """Undo and tell answers until `known`, those told so far, equals `told`."""
    while known != told[: len(known)]:
        undo()
        known.pop()
    for each in told[len(known) :]:
        tell(*each)
        known.append(each)
