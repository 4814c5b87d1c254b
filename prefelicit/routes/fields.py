"""Typed access to a router's JSON. An absent or null field is None, and a wrong type an error."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Any

from prefelicit.tables.errors import InputError

Json = dict[str, Any]

_LARGEST = 1e14  # in milliseconds, the year 5138
_LONGEST_QUOTE = 300


class RouterAnswerError(InputError):
    """A router reported an error, with its own `code` if it has one, or its answer is malformed."""

    code: Any = None


def reported(router: str, message: Any, code: Any = None) -> RouterAnswerError:
    """Return the exception for an error that the router itself reported."""
    label = "" if code is None else f" ({str(code)[:_LONGEST_QUOTE]})"
    detail = f": {str(message)[:_LONGEST_QUOTE].rstrip('.')}" if message else ""
    error = RouterAnswerError(f"{router} answered with an error{label}{detail}.")
    error.code = code
    return error


def field(parent: Json, name: str) -> Any:
    """Return a field by its name, or by the snake_case alias that GraphQL clients often give it."""
    value = parent.get(name)
    return parent.get(_snake_case(name)) if value is None else value


def number(parent: Json, name: str) -> float | None:
    value = field(parent, name)
    if value is None or (type(value) in (int, float) and abs(value) < _LARGEST):
        return value
    raise malformed(name, "a number")


def amount(parent: Json, name: str) -> float | None:
    """Return a duration, a length or a count. Routers write -1 for one that they do not know."""
    value = number(parent, name)
    return None if value is None or value < 0 else value


def text(parent: Json, *names: str) -> str | None:
    """Return the first of these fields that is not empty."""
    for name in names:
        if value := field(parent, name):
            if not isinstance(value, str | int):
                raise malformed(name, "text")
            return str(value)
    return None


def child(parent: Json, name: str) -> Json:
    value = field(parent, name)
    if value is None or isinstance(value, dict):
        return value or {}
    raise malformed(name, "an object")


def items(parent: Json, name: str) -> list[Any]:
    value = field(parent, name)
    if value is None or isinstance(value, list):
        return value or []
    raise malformed(name, "a list")


def children(parent: Json, name: str) -> list[Json]:
    """Return a list of objects, without the nulls that GraphQL puts where one has failed."""
    return objects(items(parent, name), name)


def objects(values: list[Any], name: str) -> list[Json]:
    found = [value for value in values if isinstance(value, dict)]
    if len(found) < len(values) and len(found) + values.count(None) < len(values):
        raise malformed(name, "a list of objects")
    return found


def moment(parent: Json, name: str) -> datetime | None:
    """Return a time given in ISO 8601 or in milliseconds since 1970."""
    value = field(parent, name)
    if value is None:
        return None
    try:
        if isinstance(value, str) and not value.isdecimal():
            parsed = datetime.fromisoformat(value)
            return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        return datetime.fromtimestamp(float(value) / 1000, UTC)
    except (OSError, OverflowError, TypeError, ValueError):
        raise malformed(name, "a time, in ISO 8601 or epoch milliseconds") from None


def malformed(name: str, expected: str) -> RouterAnswerError:
    # The value is not quoted: it may say where somebody travels, and errors get logged.
    return RouterAnswerError(f"In the router's answer, {name!r} must be {expected}.", column=name)


@cache
def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", r"_\g<0>", name).lower()
