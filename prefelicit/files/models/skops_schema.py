"""Reading the schema of a skops archive as data, without importing anything that it names."""

import io
import json
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import numpy as np

from prefelicit.files.models.archive import read_array

Node = dict[str, Any]

_PACKED = "prefelicit.files.packing.Packed"  # format 1's long collections, as JSON
_SEQUENCES = {"builtins.list": list, "builtins.tuple": tuple}
_KEYS: dict[str, Callable[[str], Any]] = {"str": str, "str_": str, "int": int, "float": float}


class Opaque:
    """A node that is no plain data: an object, a function or a class.

    Indexing gives an attribute's value, and notes that it was read.
    """

    def __init__(self, node: Node, members: dict[str, bytes]) -> None:
        self.node, self.members = node, members
        self.name = full_name(node)
        self.is_instance = node["__loader__"] not in ("FunctionNode", "TypeNode", "MethodNode")
        content = node.get("content") if node["__loader__"] in ("ObjectNode", "TreeNode") else None
        self._content = content
        has_names = content is not None and content["__loader__"] == "DictNode"
        self._attributes: dict[str, Node] = content["content"] if content and has_names else {}
        self._read = {"_sklearn_version"}

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def __getitem__(self, name: str) -> Any:
        self._read.add(name)
        return as_data(self._attributes[name], self.members)

    def get(self, name: str) -> Any:
        return self[name] if name in self._attributes else None

    def skip(self, *names: str) -> None:
        self._read.update(names)

    def unread(self) -> dict[str, Any]:
        return {name: self[name] for name in self._attributes if name not in self._read}

    def state(self) -> Any:
        """Return what `__getstate__` gave, for an object where that is no dictionary."""
        return self._content and as_data(self._content, self.members)


def full_name(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def as_data(node: Node, members: dict[str, bytes]) -> Any:
    """Return a node's scalars, arrays and containers, with an `Opaque` for anything else."""
    loader, name = node["__loader__"], full_name(node)
    if loader == "JsonNode":
        return json.loads(node["content"])
    if name in _SEQUENCES and loader in ("ListNode", "TupleNode"):
        return _SEQUENCES[name](as_data(item, members) for item in node["content"])
    if name == "builtins.dict" and loader == "DictNode":
        kinds = [each["__class__"] for each in node["key_types"]["content"]]
        if _KEYS.keys() >= set(kinds):
            items = zip(kinds, node["content"].items(), strict=True)
            return {_KEYS[kind](key): as_data(item, members) for kind, (key, item) in items}
    if loader == "NdArrayNode" and node["__module__"] == "numpy":
        if node["type"] == "numpy":
            array = read_array(members[node["file"]])
            return array if name == "numpy.ndarray" else array[()]
        if len(node["shape"]["content"]) == 1:
            return np.fromiter((as_data(item, members) for item in node["content"]), dtype=object)
    if name == _PACKED:
        kind, content = node["content"]["content"]
        items = json.loads(members[content["file"]])
        builders: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}
        kind = as_data(kind, members)
        return np.fromiter(items, dtype=object) if kind == "array" else builders[kind](items)
    return Opaque(node, members)


def cut_out(
    root: Opaque, protocol: int, is_part: Callable[[Opaque], bool]
) -> tuple[bytes, list[Any]]:
    """Return a node as a skops archive of its own with markers for its parts, and the parts."""
    parts: dict[int, Any] = {}
    files: set[str] = set()

    def hollow(entry: Any) -> Any:
        if isinstance(entry, list):
            return [hollow(item) for item in entry]
        if not isinstance(entry, dict):
            return entry
        if isinstance(entry.get("__loader__"), str):
            if entry is not root.node and is_part(Opaque(entry, root.members)):
                key = entry.get("__id__", id(entry))
                parts.setdefault(key, as_data(entry, root.members))
                return {"__part__": list(parts).index(key)}
            if "file" in entry:
                files.add(entry["file"])
        return {name: hollow(item) for name, item in entry.items()}

    archive = io.BytesIO()
    with ZipFile(archive, "w") as members:
        members.writestr("schema.json", json.dumps(hollow(root.node) | {"protocol": protocol}))
        for name in sorted(files):
            members.writestr(name, root.members[name])
    return archive.getvalue(), list(parts.values())
