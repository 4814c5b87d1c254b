"""Any model or value as a document of plain values, and back.

A document holds None, booleans, numbers, text, bytes, arrays, lists and dictionaries. A dictionary
with a "type" stands for an object, and any other for the fields of a `State`.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import SplineTransformer

from prefelicit.bases.difference import PairDifference
from prefelicit.bases.named import FourierBasis, HaarBasis, PolynomialBasis, SplineBasis
from prefelicit.elicitation import Elicitor
from prefelicit.evaluation.metrics import kendall_distance, kendall_scorer
from prefelicit.evaluation.splitters import KnownUserSplit, NewUserSplit
from prefelicit.files.models import bases, elicitors, foreign, panels, preferences, ratings, splines
from prefelicit.files.models.state import State
from prefelicit.panel import ExpertPanelModel
from prefelicit.preference import PreferenceClassifier
from prefelicit.rating import PairedComparisonModel

_SCALARS = {type(None), bool, int, float, str, bytes}
# Settings that older files lack. The default of each is how those models were fitted.
_LATER_SETTINGS = {"weigh_judges", "advantage"}


class Family(NamedTuple):
    """How the instances of one class are stored."""

    cls: type
    write: Callable[[Any], State]
    read: Callable[[State], Any]


def _estimator(
    cls: type,
    write_fit: Callable[[Any], State | None] = lambda _: None,
    read_fit: Callable[[Any, State], None] = lambda *_: None,
) -> Family:
    """Store the constructor's arguments as `settings`, and what was learned, if any, as `fit`."""
    names = list(signature(cls).parameters)

    def write(model: Any) -> State:
        settings = State(**{name: getattr(model, name) for name in names})
        return State(settings=settings, fit=write_fit(model))

    def read(state: State) -> Any:
        settings = state.part("settings")
        stored = [name for name in names if name in settings.fields or name not in _LATER_SETTINGS]
        model = cls(**{name: settings.value(name) for name in stored})
        if state.has("fit"):
            read_fit(model, state.part("fit"))
        return model

    return Family(cls, write, read)


FAMILIES = {
    "preference_classifier": _estimator(PreferenceClassifier, preferences.write, preferences.read),
    "ratings": _estimator(PairedComparisonModel, ratings.write, ratings.read),
    "panel": _estimator(ExpertPanelModel, panels.write, panels.read),
    "elicitor": Family(Elicitor, elicitors.write, elicitors.read),
    "polynomial_basis": _estimator(PolynomialBasis, bases.write_named, bases.read_named),
    "fourier_basis": _estimator(FourierBasis, bases.write_named, bases.read_named),
    "haar_basis": _estimator(HaarBasis, bases.write_named, bases.read_named),
    "spline_basis": _estimator(SplineBasis, bases.write_named, bases.read_named),
    "pair_difference": _estimator(PairDifference, bases.write_difference, bases.read_difference),
    "known_user_split": _estimator(KnownUserSplit),
    "new_user_split": _estimator(NewUserSplit),
}
# Functions and classes, which are stored by name alone.
_NAMED: dict[str, Any] = {"kendall_distance": kendall_distance, "kendall_scorer": kendall_scorer}
_NAMED |= {name: family.cls for name, family in FAMILIES.items()}
_NAMES = {id(named): name for name, named in _NAMED.items()}
_CLASSES = tuple(family.cls for family in FAMILIES.values())


def encode(value: Any) -> Any:
    """Return the document of `value`."""
    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
        kind = type(value)
    if kind in _SCALARS or (kind is np.ndarray and not value.dtype.hasobject):
        return value
    if kind is State:
        return {name: encode(item) for name, item in value.fields.items()}
    if kind is list:
        return [item if type(item) in _SCALARS else encode(item) for item in value]
    if kind is tuple:
        return {"type": "tuple", "items": encode(list(value))}
    if kind is dict:
        return {"type": "dict", "keys": encode(list(value)), "values": encode([*value.values()])}
    if kind is np.ndarray and value.dtype == object and value.ndim == 1:
        return {"type": "object_array", "items": encode(value.tolist())}
    if id(value) in _NAMES:
        return {"type": "name", "name": _NAMES[id(value)]}
    if kind is SplineTransformer:
        return {"type": "spline_transformer", **encode(splines.write(value))}
    if isinstance(value, _CLASSES):
        return _encode_ours(value)
    return {"type": "foreign", **encode(foreign.write(value, _has_own_entry))}


def decode(document: Any, path: str = "model") -> Any:
    """Return the value that a document stands for. Its foreign types must have been checked."""
    if isinstance(document, list):
        return [
            decode(item, f"{path}[{place}]") if isinstance(item, dict | list) else item
            for place, item in enumerate(document)
        ]
    if not isinstance(document, dict):
        return document
    state = State(**{name: decode(item, f"{path}.{name}") for name, item in document.items()})
    state.path = path
    if "type" not in document:
        return state
    name = state.choice("type", [*FAMILIES, *_READERS])
    return _READERS[name](state) if name in _READERS else _read_ours(FAMILIES[name], state)


def _has_own_entry(value: Any) -> bool:
    return isinstance(value, _CLASSES) or type(value) is SplineTransformer or id(value) in _NAMES


def _encode_ours(model: Any) -> dict[str, Any]:
    """Return the model's state, with its class if that is the user's, and attributes they added."""
    name, family = next(item for item in FAMILIES.items() if isinstance(model, item[1].cls))
    document = encode(family.write(model))
    # Reading it back shows that it will load, and which attributes are ours.
    ours = vars(family.read(decode(document)))
    extras = {key: value for key, value in vars(model).items() if key not in ours}
    subclass = None if type(model) is family.cls else type(model)
    return {"type": name, **document, "subclass": encode(subclass), "extras": encode(extras)}


def _read_ours(family: Family, state: State) -> Any:
    model = family.read(state)
    if state.has("subclass"):
        subclass = state.one("subclass", type)
        state.require(issubclass(subclass, family.cls), "subclass", f"a {family.cls.__name__}")
        model.__class__ = subclass
    extras = state.one("extras", dict)
    state.require(extras.keys().isdisjoint(vars(model)), "extras", "other than the model's own")
    vars(model).update(extras)
    return model


_READERS: dict[str, Callable[[State], Any]] = {
    "tuple": lambda state: tuple(state.one("items", list)),
    "dict": lambda state: dict(
        zip(state.one("keys", list), state.one("values", list), strict=True)
    ),
    "object_array": lambda state: np.fromiter(state.one("items", list), dtype=object),
    "name": lambda state: _NAMED[state.choice("name", _NAMED)],
    "spline_transformer": splines.read,
    "foreign": foreign.read,
}
