"""The named fields in which a model is stored, and the checks on reading them."""

import math
from collections.abc import Collection, Iterator
from typing import Any, TypeVar

import numpy as np

from prefelicit.core.arrays import Ints

T = TypeVar("T")
Size = int | None  # None is any size


class State:
    """Named fields. Each getter checks its field, and names it in the error if it is wrong.

    >>> State(coef=np.zeros(3)).floats("coef", 2)
    Traceback (most recent call last):
    ValueError: model.coef must be an array of numbers of shape (2).
    """

    def __init__(self, /, **fields: Any) -> None:
        self.fields = fields
        self.path = "model"

    def require(self, holds: Any, name: str, what: str) -> None:
        if not holds:
            raise ValueError(f"{self.path}.{name} must be {what}.")

    def value(self, name: str) -> Any:
        self.require(name in self.fields, name, "present")
        return self.fields[name]

    def has(self, name: str) -> bool:
        """Return whether a field that may be null holds something."""
        return self.value(name) is not None

    def one(self, name: str, kind: type[T]) -> T:
        self.require(isinstance(self.value(name), kind), name, f"a {kind.__name__}")
        return self.fields[name]

    def many(self, name: str, kind: type[T], size: Size = None) -> list[T]:
        items = self.one(name, list)
        self.require(all(isinstance(item, kind) for item in items), name, f"{kind.__name__}s")
        self.require(size in (None, len(items)), name, f"a list of {size}")
        return items

    def part(self, name: str) -> "State":
        self.require(isinstance(self.value(name), State), name, "a set of named fields")
        return self.fields[name]

    def parts(self, name: str, at_least: int = 0) -> list["State"]:
        parts = self.many(name, State)
        self.require(len(parts) >= at_least, name, f"a list of at least {at_least}")
        return parts

    def choice(self, name: str, choices: Collection[T]) -> T:
        self.require(self.value(name) in list(choices), name, f"one of {list(choices)}")
        return self.fields[name]

    def number(self, name: str) -> float:
        value = self.value(name)
        self.require(isinstance(value, int | float) and not math.isnan(value), name, "a number")
        return float(self.fields[name])

    def positive(self, name: str) -> float:
        self.require(self.number(name) > 0, name, "positive")
        return self.number(name)

    def index(self, name: str, count: int) -> int:
        self.require(0 <= self.one(name, int) < count, name, f"from 0 to {count - 1}")
        return self.fields[name]

    def array(self, name: str, kinds: str, *shape: Size) -> np.ndarray:
        """`kinds` lists the allowed values of NumPy's `dtype.kind`."""
        array = self.value(name)
        fits = (
            isinstance(array, np.ndarray)
            and array.dtype.kind in kinds
            and array.ndim == len(shape)
            and all(size in (None, found) for size, found in zip(shape, array.shape, strict=True))
        )
        what = "numbers" if "f" in kinds else "whole numbers" if kinds == "iu" else "labels"
        sizes = ", ".join("any" if size is None else str(size) for size in shape)
        self.require(fits, name, f"an array of {what} of shape ({sizes})")
        return array

    def floats(self, name: str, *shape: Size) -> np.ndarray:
        array = self.array(name, "fiu", *shape)
        self.require(not np.isnan(array).any(), name, "free of NaN")
        return array

    def indices(self, name: str, count: int, *shape: Size, lowest: int = 0) -> Ints:
        array = self.array(name, "iu", *shape)
        inside = (array >= lowest) & (array < count)
        self.require(inside.all(), name, f"from {lowest} to {count - 1}")
        return array


def restored(cls: type[T], /, **attributes: Any) -> T:
    """Return an instance with these attributes, for a class whose constructor would fit it."""
    instance = object.__new__(cls)
    vars(instance).update(attributes)
    return instance


def entries_of_type(document: Any, name: str) -> Iterator[dict[str, Any]]:
    """Yield every entry of a document whose "type" is `name`, however deeply it is nested."""
    if isinstance(document, dict):
        if document.get("type") == name:
            yield document
        document = list(document.values())
    if isinstance(document, list):
        for item in document:
            if isinstance(item, dict | list):
                yield from entries_of_type(item, name)
