"""Users' answers, their erasures, and a cache of what a model has learned from them."""

import json
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from prefelicit.service import schema, slots
from prefelicit.service.answers import Answer, text_key
from prefelicit.service.database import DEFAULT_STORE, Database, StoreError
from prefelicit.service.schema import answers, users

_PAGE = 5_000
_LAST_REVISION = 2**63 - 1
_PROBE_BYTES = 16_000


class ConflictError(ValueError):
    """The store holds another answer with this id."""


class UserRecord(NamedTuple):
    """A row of `schema.users`. The default is that of a user whom the store has never met."""

    revision: int = 0
    erasure: int | None = None
    model: bytes | None = None
    learned: int | None = None
    belief: bytes = b""


_DATA, _SLOT = schema.slots.c.data, schema.slots.c.slot
_RECORD = (
    sa.select(users.c.revision, users.c.erasure, users.c.model, users.c.learned, _DATA)
    .outerjoin_from(users, schema.slots, users.c.slot == _SLOT)
    .where(users.c.user_key == sa.bindparam("key"))
)
_ANSWERS = sa.select(_SLOT, _DATA).join_from(answers, schema.slots, answers.c.slot == _SLOT)
# Each choice runs these, and building a statement takes longer than running it.
_OWN_ANSWERS = _ANSWERS.where(
    answers.c.user_key == sa.bindparam("key"),
    answers.c.revision > sa.bindparam("after"),
    answers.c.revision <= sa.bindparam("up_to"),
).order_by(answers.c.revision)
_CHANGE_USER = (
    users.update()
    .where(users.c.user_key == sa.bindparam("key"), users.c.revision == sa.bindparam("at"))
    .returning(users.c.slot)
)


class Store:
    """Any number of threads, processes and machines may share one. Faults raise `StoreError`."""

    def __init__(self, address: str | Path = DEFAULT_STORE) -> None:
        self.database = Database(address)
        insert = sqlite.insert if self.database.path else postgresql.insert
        self._record = str(_RECORD.compile(self.database.engine))
        self._add = insert(answers).on_conflict_do_nothing().returning(answers.c.slot)
        self._revise = (
            insert(users)
            .on_conflict_do_update(
                index_elements=["user_key"], set_={"revision": users.c.revision + 1}
            )
            .returning(users.c.revision)
        )

    @classmethod
    def open(cls, address: str | Path = DEFAULT_STORE, *, create: bool = True) -> Self:
        """Return a store whose tables exist and are up to date."""
        store = cls(address)
        database = store.database
        try:
            if database.path and create and not database.path.exists():
                database.path.touch(mode=0o600)
            elif database.path and not database.path.exists():
                raise ValueError(f"There is no store at {database.name}.")
            with database.reading() as connection:
                is_current = schema.is_current(connection)
            if not is_current:
                with database.writing() as connection:
                    schema.upgrade(connection)
        except (StoreError, ValueError) as error:
            store.close()
            if isinstance(error, StoreError):
                raise StoreError(f"{database.name}: {error}") from None
            raise
        return store

    def add(self, answer: Answer) -> bool:
        """Commit an answer. Return False if it was there, and raise if its id is another's."""
        id_key, user_key, digest = text_key(answer.id), text_key(answer.user), answer.digest()
        fields = {name: value for name, value in vars(answer).items() if value not in (None, {})}
        row = {"id_key": id_key, "user_key": user_key, "digest": digest, "study": answer.study}
        content = json.dumps(fields, separators=(",", ":"), allow_nan=False).encode()
        with self.database.writing() as connection:
            row["revision"] = self._next_revision(connection, user_key)
            row["slot"] = slots.write(connection, content)
            if connection.execute(self._add, row).first():
                return True
            stored = sa.select(answers.c.digest).where(answers.c.id_key == id_key)
            if connection.execute(stored).scalar() != digest:
                raise ConflictError("This id already belongs to another answer.")
            connection.rollback()
        return False

    def retract(self, user: str, id: str) -> bool:
        """Take back one of a user's answers, and return whether there was one."""
        with self.database.writing() as connection:
            return self._remove(connection, user, answers.c.id_key == text_key(id)) > 0

    def erase(self, user: str) -> int:
        """Remove a user's answers and tastes, and return the number of answers."""
        with self.database.writing() as connection:
            count = self._remove(connection, user, sa.true(), erasure=secrets.randbits(63))
        self.database.purge()
        return count

    def record(self, user: str) -> UserRecord:
        row = self.database.first_row(self._record, text_key(user))
        return UserRecord._make([*row[:-1], slots.read(row[-1])]) if row else UserRecord()

    def answers_of(self, user: str, after: int = 0, up_to: int | None = None) -> list[Answer]:
        """Return a user's answers in order: all, or those between two revisions."""
        last = _LAST_REVISION if up_to is None else up_to
        rows = self._rows(_OWN_ANSWERS, key=text_key(user), after=after, up_to=last)
        return [Answer(**json.loads(row.data)) for row in rows]

    def answers(self, study: str | None = None) -> Iterator[Answer]:
        """Yield every answer, or one study's, oldest first. Those added meanwhile may be missed."""
        query = _ANSWERS.order_by(answers.c.slot).limit(_PAGE)
        if study is not None:
            query = query.where(answers.c.study == study)
        last = 0
        # By pages, since one long read would hold up `erase`.
        while page := self._rows(query.where(answers.c.slot > last)):
            yield from (Answer(**json.loads(row.data)) for row in page)
            last = page[-1].slot

    def erasures(self) -> dict[bytes, int]:
        """Return each erased user's `text_key`, with the number of their latest erasure."""
        query = sa.select(users.c.user_key, users.c.erasure).where(users.c.erasure.is_not(None))
        return {row.user_key: row.erasure for row in self._rows(query)}

    def keep_belief(self, user: str, revision: int, model: bytes, belief: bytes) -> None:
        """Cache what `model` believes at a revision, unless the user has changed since."""
        unchanged = {"key": text_key(user), "at": revision}
        with self.database.writing(durable=False) as connection:
            marks = {"model": model, "learned": revision}
            row = connection.execute(_CHANGE_USER, unchanged | marks).first()
            if row and (slot := slots.write(connection, belief, row.slot)) != row.slot:
                connection.execute(_CHANGE_USER, unchanged | {"slot": slot}).all()

    def check(self) -> None:
        """Raise unless the store can be read, and takes writes again if it lately refused one."""
        self._rows(sa.select(schema.versions))
        if self.database.write_fault:
            with self.database.writing() as connection:
                self._next_revision(connection, text_key(""))  # no user has a blank id
                # As large as an answer, since a full disk may still take a small change.
                slots.write(connection, bytes(_PROBE_BYTES))

    def close(self) -> None:
        self.database.close()

    def _rows(self, query: sa.Select, **values: Any) -> list[sa.Row]:
        with self.database.reading() as connection:
            return list(connection.execute(query, values))

    def _next_revision(self, connection: sa.Connection, user_key: bytes) -> int:
        return connection.execute(self._revise, {"user_key": user_key, "revision": 1}).scalar_one()

    def _remove(self, connection: sa.Connection, user: str, which: Any, **marks: int) -> int:
        key = text_key(user)
        self._next_revision(connection, key)
        own, removed = users.c.user_key == key, (answers.c.user_key == key) & which
        connection.execute(users.update().where(own), {"model": None, "learned": None} | marks)
        slots.wipe(connection, sa.select(users.c.slot).where(own))
        slots.wipe(connection, sa.select(answers.c.slot).where(removed))
        return connection.execute(answers.delete().where(removed)).rowcount
