"""Settings from YAML, checked against a pydantic model."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import pydantic
import yaml


class RunSettings(pydantic.BaseModel):
    """Where work runs and whether it is tracked. Subclasses add settings; unknown keys are refused.

    `n_jobs` counts local processes, as in joblib. `scheduler` is the address of a Dask scheduler,
    and takes their place.
    """

    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    seed: pydantic.NonNegativeInt = 0
    n_jobs: int = 1
    scheduler: str | None = None
    track: bool = True
    experiment: str | None = None

    @pydantic.field_validator("n_jobs")
    @classmethod
    def _some_jobs(cls, n_jobs: int) -> int:
        if n_jobs == 0:
            raise ValueError("Give a number of processes, or -1 for one a core")
        return n_jobs

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """Return the settings, or raise a ValueError of one line that names the faulty key."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            cause = fault.get("ctx", {}).get("error")
            if isinstance(cause, ValueError) and not fault["loc"]:
                raise cause from None
            raise ValueError(_describe(fault, cls)) from None


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the mapping in a YAML file. A key that is given twice is an error."""
    try:
        values = yaml.load(Path(path).read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{path}{line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise ValueError(f"{path} is not YAML in UTF-8.") from None
    if not isinstance(values, dict | None):
        raise ValueError(f"{path} must hold settings, one `key: value` a line.")
    return values or {}


def read_value(text: str) -> Any:
    """Return one YAML value, read as in a config file.

    >>> read_value("[7, 2.5, .inf, null, yes, 1:0, 010, +1, 1.10, 2024-03-31]")
    [7, 2.5, inf, None, 'yes', '1:0', '010', '+1', '1.10', '2024-03-31']
    """
    return yaml.load(text, _Loader)


class _Loader(yaml.SafeLoader):
    """Leaves as text whatever YAML would respell. Each setting's own type then converts it."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or tag.endswith((":null", ":merge")):
            return tag
        return tag if _is_plain_number(value) else self.DEFAULT_SCALAR_TAG

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key {key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                key.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def _is_plain_number(text: str) -> bool:
    """Whether Python writes this number as it was typed, so that a label loses nothing."""
    if re.fullmatch(r"-?\d+\.\d+", text):
        return str(float(text)) == text
    return bool(re.fullmatch(r"0|-?[1-9]\d*|[-+]?\.(inf|Inf|INF)", text))


def _describe(fault: Mapping[str, Any], schema: Any) -> str:
    keys = []
    for key in fault["loc"]:
        fields = getattr(schema, "model_fields", None)
        if fields is None:
            break
        keys.append(str(key))
        if key not in fields:
            close = get_close_matches(str(key), fields, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(fields)}."
            return f"Unknown setting {'.'.join(keys)!r}. {advice}"
        schema = fields[key].annotation
    problem = str(fault.get("ctx", {}).get("error", fault["msg"]))
    if not keys:
        return problem
    if fault["type"] == "missing":
        return f"The setting {'.'.join(keys)!r} is missing."
    return f"The setting {'.'.join(keys)!r} cannot be {fault['input']!r}. {problem}."
