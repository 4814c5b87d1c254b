"""What a model believes of a user: its own training, then each stored answer that it lacks.

The answers are the truth, and a stored belief is only a cache of replaying them. So a worker may
die at any moment, and any model may be swapped in: whoever next needs a belief updates it.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from prefelicit import __version__
from prefelicit.core.pairs import EncodedPairs
from prefelicit.files import load
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.belief import Belief
from prefelicit.preference.choices import in_choices
from prefelicit.preference.model import UtilityModel
from prefelicit.preference.one_user import view_for
from prefelicit.preference.personal import NEW_USER, People
from prefelicit.preference.voting import VotingModel
from prefelicit.service.answers import Answer, user_name
from prefelicit.service.database import StoreError
from prefelicit.service.fields import FieldError, SlateReader
from prefelicit.service.store import Store, UserRecord
from prefelicit.tables.grades import GradeScale
from prefelicit.tables.ids import id_text


@dataclass(frozen=True)
class UserView:
    """A fitted utility, and the code under which it holds one user's tastes."""

    fitted: UtilityModel | VotingModel
    code: int

    @property
    def is_known(self) -> bool:
        return self.code != NEW_USER


class Learner:
    """One model on one store. The model is never changed, so threads may share this.

    `version` tells this model's cached beliefs from any other's.
    """

    def __init__(self, model: PreferenceClassifier, version: bytes, store: Store) -> None:
        self.model, self.version, self.store = model, version, store
        self.reader = SlateReader(model)
        self.learns = isinstance(model.model_, UtilityModel) and model.reader_.user is not None
        self.stranger = UserView(model.model_, NEW_USER)
        self._scale = GradeScale.of(model.classes_, model.scale)
        self._trained_on = np.sort(getattr(model, "trained_on_", np.empty(0, dtype=np.int64)))
        exact = {text: code for code, text in enumerate(model.users_.tolist())}
        # Where training kept both "7" and "7.0", they stay two users.
        self._codes = {
            text if user_name(text) in exact else user_name(text): code
            for text, code in exact.items()
        }

    @classmethod
    def load(cls, path: str | Path, store: Store, trusted: tuple[str, ...] = ()) -> Self:
        version = _file_version(Path(path))
        saved = load(path, trusted=trusted)
        model = getattr(saved, "best_estimator_", saved)
        if not (isinstance(model, PreferenceClassifier) and hasattr(model, "classes_")):
            kind = type(model).__name__
            raise ValueError(f"{path} holds a {kind}, not a fitted PreferenceClassifier.")
        if version != _file_version(Path(path)):
            raise ValueError(f"{path} changed while it was being read. Try again.")
        return cls(model, version, store)

    def name(self, user: Any) -> str:
        """Return the spelling under which an id is stored; "" for nobody."""
        text = "" if user is None else id_text(user)
        text = text if text in self._codes else text.strip()
        return text if text in self._codes else user_name(text)

    def is_current(self, record: UserRecord) -> bool:
        is_learned = record.model == self.version and record.learned == record.revision
        return is_learned or not record.revision or not self.learns

    def current(self, user: str, record: UserRecord | None = None) -> UserRecord:
        """Return a user's record, after learning from the answers that its belief lacks."""
        record = record or self.store.record(user)
        if self.is_current(record):
            return record
        data, learned = (
            (record.belief, record.learned) if record.model == self.version else (b"", 0)
        )
        code = self._own_code(user, record)
        for answer in self.store.answers_of(user, learned or 0, record.revision):
            # An answer is in the model only by way of the tastes that training gave its user.
            if code == NEW_USER or not self._was_trained_on(answer.digest()):
                data = self._learn(data, code, answer)
        if not self.store.database.write_fault:
            with suppress(StoreError):
                self.store.keep_belief(user, record.revision, self.version, data)
        return record._replace(model=self.version, learned=record.revision, belief=data)

    def view(self, user: str, record: UserRecord) -> UserView:
        """Return the tastes of a user whose record is current."""
        if not (self.learns and record.belief):
            return UserView(self.model.model_, self._own_code(user, record))
        # `view_for` would take a tenth of a request's time, to build what only updates need.
        belief = Belief.from_bytes(record.belief)
        people = People.without_rivals(np.zeros(1, dtype=int), belief.means, belief.covariances)
        return UserView(self._fitted.with_people(people), 0)

    def model_for(self, user: str, record: UserRecord | None = None) -> PreferenceClassifier:
        """Return a model that knows only this user, as they are now. It needs `learns`."""
        record = self.current(user, record)
        return view_for(self.model, user, self._belief(record.belief, self._own_code(user, record)))

    def _own_code(self, user: str, record: UserRecord) -> int:
        """Return the user's code in the model, unless they were erased since it was trained."""
        is_erased = record.erasure is not None and not self._was_trained_on(record.erasure)
        return NEW_USER if is_erased or not self.learns else self._codes.get(user, NEW_USER)

    def _was_trained_on(self, number: int) -> bool:
        place = self._trained_on.searchsorted(number)
        return bool(place < len(self._trained_on) and self._trained_on[place] == number)

    def _belief(self, data: bytes, code: int) -> Belief:
        return Belief.from_bytes(data) if data else self._fitted.people.belief(code)

    @property
    def _fitted(self) -> UtilityModel:
        assert isinstance(self.model.model_, UtilityModel)
        return self.model.model_

    def _learn(self, data: bytes, code: int, answer: Answer) -> bytes:
        """Return the belief after an answer. One that this model cannot read changes nothing."""
        *options, context = map(self.reader.respell, [*answer.options, answer.context])
        if answer.is_skipped or set().union(*options).isdisjoint(self.reader.features):
            return data
        answer = replace(answer, options=options, context=context)
        try:
            belief = self._fitted.learn(self._belief(data, code), self._pairs(answer))[0]
        except (FieldError, np.linalg.LinAlgError):
            return data
        learned = belief.to_bytes()
        return learned if np.isfinite(np.frombuffer(learned)).all() else data

    def _pairs(self, answer: Answer) -> EncodedPairs:
        """Return what `update` makes of this answer's rows."""
        encoded = self.reader.encode(answer.options, answer.context).options
        encoded = np.vstack([encoded, self.reader.offsets(answer.options)])
        first, weights = answer.chosen or 0, None
        others = [place for place in range(len(answer.options)) if place != first]
        levels = self._scale.levels(
            np.full(len(others), 1 if answer.grade is None else answer.grade)
        )
        if answer.grade == 0 and not self._scale.ties:
            others, levels, weights = [1, 1], np.array([1, -1]), np.full(2, 0.5)
        pairs = EncodedPairs(
            encoded[:, [first] * len(others)],
            encoded[:, others],
            levels,
            weights,
            queries=np.zeros(len(others), dtype=int) if len(others) > 1 else None,
        )
        return in_choices(pairs)


def _file_version(path: Path) -> bytes:
    """A new release may learn in another way, so it counts as another model."""
    with path.expanduser().open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(__version__.encode())
    return digest.digest()[:16]
