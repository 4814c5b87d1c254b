"""A request's options and context: checking their keys and values, and encoding them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Mask
from prefelicit.preference import PreferenceClassifier
from prefelicit.preference.guesses import GuessWarning, find_guesses, unforeseen_gaps
from prefelicit.preference.positions import read_positions
from prefelicit.service.answers import Cells
from prefelicit.tables.encoding import UNSEEN, Variable, find_levels
from prefelicit.tables.errors import InputError, Row
from prefelicit.tables.headers import match_headers
from prefelicit.tables.wording import first_few

LABEL = "id"  # the key by which a caller may name an option
MAX_TEXT = 256
_LARGEST = 1e18
_MOST_RANGES = 1e6  # further from the training range, learning would overflow
_NUMBERS = {int, float, bool}


class FieldError(ValueError):
    """A fault at a path in a request's body, such as ("options", 2, "time")."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class EncodedSlate:
    """The n options as (variables, n) numbers, their unforeseen gaps, and what was guessed."""

    options: Floats
    gaps: dict[int, Mask]
    level_warnings: list[str]
    value_warnings: list[str]

    @property
    def warnings(self) -> list[str]:
        return self.level_warnings + self.value_warnings


class SlateReader:
    """Reads JSON as the model reads a table of the same values."""

    def __init__(self, model: PreferenceClassifier) -> None:
        self.variables, layout = model.reader_.variables, model.reader_.layout
        self.positions, self.position = model.positions_, model.position
        self.features = layout.features
        self.context = list(dict.fromkeys(v.column for v in self.variables if v.is_context))
        # Columns that training left out may still be sent.
        self._context_keys = dict.fromkeys(layout.context)
        spare = [name for name in (self.position, LABEL) if name is not None]
        self._option_keys = dict.fromkeys([*layout.twins, *layout.context, *spare])

    def check(self, options: list[Cells], context: Cells) -> tuple[list[Cells], Cells]:
        """Return both under the model's own names, with any context moved out of the options."""
        context = _checked(context, self._context_keys, "context")
        options = [
            _checked(cells, self._option_keys, "options", place)
            for place, cells in enumerate(options)
        ]
        given = set().union(*options)
        for name in given.intersection(self._context_keys):
            values = [context.get(name), *(cells.pop(name, None) for cells in options)]
            known = {value for value in values if value is not None and str(value).strip()}
            if len(known) > 1:
                raise FieldError(f"{name!r} is context, and takes one value.", "context", name)
            context[name] = next(iter(known), None)
        for name in self.features:
            if name not in given:
                raise FieldError(_needed(name), "options", 0, name)
        for name in self.context:
            if name not in context:
                raise FieldError(_needed(name), "context", name)
        return options, context

    def optional_context(self, context: Cells) -> Cells:
        """Check context of which any part may be left out, as beside a router's answer."""
        return dict.fromkeys(self.context) | _checked(context, self._context_keys, "context")

    def respell(self, cells: Cells) -> Cells:
        """Return the stored cells that this model knows. An earlier one may have named them."""
        if cells.keys() <= self._option_keys.keys():
            return cells
        return {name: cells[key] for name, key in match_headers(cells, self._option_keys).items()}

    def encode(self, options: list[Cells], context: Cells) -> EncodedSlate:
        """Encode checked or stored values. A key that is absent is a gap."""
        columns = _JsonColumns(self.variables, options, context)
        encoded, warnings = np.empty((len(self.variables), len(options))), []
        for index, (variable, out) in enumerate(zip(self.variables, encoded, strict=True)):
            values = columns.values[index]
            try:
                _encode(variable, columns, index, out)
            except ValueError as error:
                rows = error.rows if isinstance(error, InputError) else []
                place = next((row.label for row in rows if isinstance(row, Row)), 0)
                raise FieldError(str(error), *_path(variable, place)) from None
            if variable.levels and UNSEEN in (codes := out.tolist()):
                found = zip(values, codes, strict=True)
                if new := {
                    str(text) for text, code in found if code == UNSEEN and text is not None
                }:
                    warnings.append(
                        f"New levels of {variable.column!r} count as its average: "
                        f"{first_few(sorted(new))}."
                    )
        if (sizes := np.abs(encoded)).max() > _MOST_RANGES:
            index, place = divmod(int(sizes.argmax()), len(options))
            message = "This is over a million times the range that the model was trained on."
            raise FieldError(message, *_path(self.variables[index], place))
        gaps = unforeseen_gaps(self.variables, columns, encoded)
        guesses = find_guesses(self.variables, columns, encoded, gaps)
        return EncodedSlate(
            encoded, gaps, warnings, [str(GuessWarning(guesses))] if guesses else []
        )

    def offsets(self, options: list[Cells]) -> Floats:
        """Return the pull of each option's place in the list shown, where that is given."""
        if self.positions is None or self.position is None:
            return np.zeros(len(options))
        column = pd.Series([cells.get(self.position) for cells in options], name=self.position)
        try:
            return self.positions.offsets(read_positions([column]))[0]
        except InputError as error:
            raise FieldError(str(error), "options", self.position) from None


class _JsonColumns(Sequence[pd.Series]):
    """Each variable's values. Few requests need them as Series, which are slow to make."""

    def __init__(self, variables: list[Variable], options: list[Cells], context: Cells) -> None:
        self.variables = variables
        self.values: list[list[Any]] = [
            [context[name]] * len(options)
            if name in context
            else [cells.get(name) for cells in options]
            for name in (variable.column for variable in variables)
        ]

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        rows = pd.RangeIndex(len(self.values[index]), name="option")
        return pd.Series(self.values[index], rows, name=self.variables[index].column)


def _encode(variable: Variable, columns: _JsonColumns, index: int, out: Floats) -> None:
    """As `Variable.encode`, with short cuts for plain labels and plain numbers."""
    values = columns.values[index]
    kinds = set(map(type, values))
    if variable.levels is not None and kinds == {str}:
        out[:] = find_levels(values, variable.levels)
    elif variable.levels is None and kinds <= _NUMBERS and not variable.marks_gaps:
        out[:] = [(value - variable.low) / variable.span for value in values]
    else:
        variable.encode(columns[index], out)


def _checked(cells: Cells, keys: dict[str, None], *path: str | int) -> Cells:
    for key, value in cells.items():
        if type(value) in _NUMBERS:
            if not abs(value) <= _LARGEST:
                raise FieldError(f"A number must be finite, and within {_LARGEST:g}.", *path, key)
        elif not (value is None or _is_short_text(value)):
            message = f"Give a number, a boolean, null, or text of up to {MAX_TEXT} characters."
            raise FieldError(message, *path, key)
    if cells.keys() <= keys.keys():
        return dict(cells)
    try:
        names = {key: name for name, key in match_headers(cells, keys).items()}
    except InputError as error:
        raise FieldError(str(error), *path, str(error.column)) from None
    for key in cells:
        if key not in names:
            known = first_few(keys, 30) or "none"
            raise FieldError(f"The model has no such key here. It has: {known}.", *path, key)
    return {names[key]: value for key, value in cells.items()}


def _is_short_text(value: Any) -> bool:
    # JSON can spell half of a surrogate pair, which is no text.
    is_short = isinstance(value, str) and len(value) <= MAX_TEXT
    return is_short and value.encode(errors="replace").decode() == value


def _needed(name: str) -> str:
    return f"The model needs {name!r}. Send null where it is not known."


def _path(variable: Variable, place: Any) -> tuple[str | int, ...]:
    name = variable.column
    return ("context", name) if variable.is_context else ("options", place, name)
