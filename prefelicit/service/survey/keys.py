"""A questionnaire's one secret, which the store keeps, and all that is derived from it."""

import base64
import hashlib
import hmac
import json
import secrets
from typing import Any

import sqlalchemy as sa

from prefelicit.service.schema import answers, surveys
from prefelicit.service.store import Store
from prefelicit.tables.errors import InputError, Setting


class SurveyKeys:
    """No key tells anything of another, and all are the same after a restart."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.participants = self._tag("participants")[:16]
        self.organiser = self._tag("organiser")

    def alias(self, *names: str) -> str:
        """Return a stand-in for a hidden name."""
        return self._tag("alias", *names)[:20]

    def sign(self, purpose: str, content: Any) -> str:
        """Return a token that its holder can read, but not alter."""
        text = _encode(json.dumps(content, separators=(",", ":"), ensure_ascii=False).encode())
        return f"{text}.{self._tag('token', purpose, text)}"

    def read(self, purpose: str, token: str) -> Any:
        """Return what was signed for this purpose, or else None."""
        text, _, tag = token.partition(".")
        if not is_key(tag, self._tag("token", purpose, text)):
            return None
        return json.loads(base64.urlsafe_b64decode(text + "=="))

    def _tag(self, *parts: str) -> str:
        return hmac.digest(self._secret, json.dumps(parts).encode(), "sha256")[:16].hex()


def is_key(given: str, key: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, key)


def register(store: Store, name: str, design: dict[str, str]) -> SurveyKeys:
    """Return a study's keys. Once it has answers, raise if any part of `design` has changed."""
    digests = {part: hashlib.sha256(text.encode()).hexdigest() for part, text in design.items()}
    is_this = surveys.c.name == name
    with store.database.writing() as connection:
        row = connection.execute(sa.select(surveys).where(is_this)).first()
        if row is None:
            secret = secrets.token_bytes(32)
            connection.execute(surveys.insert().values(name=name, secret=secret, design=digests))
            return SurveyKeys(secret)
        if changed := [part for part in digests if row.design.get(part) != digests[part]]:
            count = sa.select(sa.func.count()).where(answers.c.study == name)
            if n_answers := connection.execute(count).scalar_one():
                raise InputError(
                    f"The study {name!r} has {n_answers:,} answer{'s' * (n_answers > 1)} in "
                    f"{store.database.name}, and since then this has changed: "
                    f"{', '.join(changed)}. Change it back, or start another study with ",
                    Setting("name"),
                    ".",
                )
            connection.execute(surveys.update().where(is_this).values(design=digests))
        return SurveyKeys(row.secret)


def _encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
