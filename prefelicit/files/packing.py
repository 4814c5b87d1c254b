"""Storing long lists and dicts in one piece. skops would describe every element on its own."""

import copy
import json
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

_LONG = 64
_SCALARS = {str, int, float, bool, type(None)}  # what JSON gives back unchanged
_PLAIN_STATE = (object.__getstate__, BaseEstimator.__getstate__)


class Packed:
    """A collection as JSON, in a model file. Calling the class gives the collection itself.

    skops stores the call that `__reduce__` names, so a loaded model holds no trace of this class.
    """

    arguments: tuple[str, bytes]

    def __new__(cls, kind: str, content: bytes) -> Any:
        items = json.loads(content)
        if kind == "array":
            return np.array(items, dtype=object)
        return {"list": list, "tuple": tuple, "dict": dict}[kind](items)

    def __reduce__(self) -> tuple[type, tuple[str, bytes]]:
        return Packed, self.arguments


def packed(value: Any, copies: dict[int, Any] | None = None) -> Any:
    """Return `value` with its long collections packed. `value` itself is not changed."""
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    kind = type(value)
    if kind is dict:
        if _is_long_and_plain([*value, *value.values()]):
            return _pack("dict", list(value.items()))
        return {key: packed(item, copies) for key, item in value.items()}
    if kind in (list, tuple):
        if _is_long_and_plain(value):
            return _pack(kind.__name__, value)
        return kind(packed(item, copies) for item in value)
    if kind is np.ndarray and value.dtype == object and value.ndim == 1:
        return _pack("array", value.tolist()) if _is_long_and_plain(value) else value
    is_estimator = isinstance(value, BaseEstimator) or kind.__module__.startswith("prefelicit.")
    if is_estimator and kind.__getstate__ in _PLAIN_STATE and hasattr(value, "__dict__"):
        twin = copies[id(value)] = copy.copy(value)
        vars(twin).update({name: packed(item, copies) for name, item in vars(value).items()})
        return twin
    return value


def _is_long_and_plain(items: Any) -> bool:
    return len(items) >= _LONG and set(map(type, items)) <= _SCALARS


def _pack(kind: str, items: Any) -> Packed:
    pack = object.__new__(Packed)
    pack.arguments = (kind, json.dumps(items).encode())
    return pack
