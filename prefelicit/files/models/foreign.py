"""What users bring, such as their own classifiers, pipelines and searches, stored by skops.

Our models inside such an object are cut out and stored as its `parts`, through their own state.
In the skops schema, {"__part__": k} stands where part k belongs.
"""

import io
import json
import pickle
import zlib
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile, ZipFile

import sklearn

from prefelicit.files.models.state import State, entries_of_type
from prefelicit.files.models.trust import TRUSTED_TYPES, check_trees

_SCHEMA = "schema.json"
_parts: ContextVar[list[Any]] = ContextVar("parts")


def write(value: Any, is_part: Callable[[Any], bool]) -> State:
    import skops.io

    hollow, parts = _without_parts(value, is_part)
    archive = _with_nodes(skops.io.dumps(hollow), _marker_for_placeholder)
    state = State(skops=archive, parts=parts)
    read(state)  # only a trial shows that it comes back
    return state


def read(state: State) -> Any:
    """Build the object. The caller has checked `untrusted_types`."""
    import skops.io

    archive = _with_nodes(state.one("skops", bytes), _call_for_marker)
    token = _parts.set(state.one("parts", list))
    try:
        value = skops.io.loads(archive, trusted=skops.io.get_untrusted_types(data=archive))
    except (AttributeError, ImportError, TypeError, ValueError) as error:
        if versions := _scikit_learn_versions(archive) - {sklearn.__version__}:
            raise ValueError(
                f"it holds an estimator of scikit-learn {min(versions)}, which "
                f"{sklearn.__version__} cannot rebuild ({error}). Install that version, or train "
                "the model again."
            ) from error
        raise
    finally:
        _parts.reset(token)
    check_trees(value)
    return value


def untrusted_types(document: Any) -> set[str]:
    """Return the names of the classes and functions that only the user can vouch for."""
    found: set[str] = set()
    for entry in entries_of_type(document, "foreign"):
        import skops.io

        archive = _with_nodes(entry["skops"], _call_for_marker)
        found.update(skops.io.get_untrusted_types(data=archive))
    return found - TRUSTED_TYPES - {f"{__name__}.{_part.__name__}"}


@dataclass
class _Placeholder:
    index: int


def _without_parts(value: Any, is_part: Callable[[Any], bool]) -> tuple[Any, list[Any]]:
    """Return a copy of `value` with a placeholder for each part, and the parts.

    The copy is made in memory by pickle, which reaches places that `deepcopy` cannot be told
    about, such as the masked arrays in a search's `cv_results_`.
    """
    parts: list[Any] = []

    class Copier(pickle.Pickler):
        def reducer_override(self, item: Any) -> Any:
            if not is_part(item):
                return NotImplemented
            parts.append(item)
            return _Placeholder, (len(parts) - 1,)

    copy = io.BytesIO()
    try:
        Copier(copy).dump(value)
    except pickle.PicklingError as error:
        raise ValueError(str(error)) from error
    return pickle.loads(copy.getbuffer()), parts


def _with_nodes(archive: bytes, replace: Callable[[dict[str, Any]], Any]) -> bytes:
    """Return a skops archive with `replace` applied to every node of its schema."""
    changed = io.BytesIO()
    try:
        with ZipFile(io.BytesIO(archive)) as old, ZipFile(changed, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                if name == _SCHEMA:
                    content = json.dumps(json.loads(content, object_hook=replace)).encode()
                new.writestr(name, content)
    except (BadZipFile, EOFError, zlib.error) as error:
        raise ValueError("a part that skops stored is damaged.") from error
    return changed.getvalue()


def _scikit_learn_versions(archive: bytes) -> set[str]:
    versions = set()

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if "_sklearn_version" in node:
            versions.add(json.loads(node["_sklearn_version"]["content"]))
        return node

    _with_nodes(archive, note)
    return versions


def _marker_for_placeholder(node: dict[str, Any]) -> dict[str, Any]:
    if (node.get("__module__"), node.get("__class__")) != (__name__, _Placeholder.__name__):
        return node
    return {"__part__": int(node["content"]["content"]["index"]["content"])}


def _call_for_marker(node: dict[str, Any]) -> dict[str, Any]:
    """Return, for a marker, the node that makes skops call `_part`."""
    if not isinstance(node.get("__part__"), int):
        return node
    arguments = {"__loader__": "JsonNode", "__module__": "builtins", "__class__": "str"}
    return {
        "__loader__": "ConstructorFromReduceNode",
        "__module__": __name__,
        "__class__": _part.__name__,
        "content": arguments | {"content": json.dumps([node["__part__"]])},
    }


def _part(index: int) -> Any:
    return _parts.get()[index]
