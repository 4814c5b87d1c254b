"""A short cut for one small slate, where pandas' cost for each column outweighs the model's.

It takes only tables that need no care: exact headers, one user and query, plain numbers and known
labels, and nothing to guess. `TableReader` reads all others, and would read these alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats
from prefelicit.preference.guesses import has_far_values
from prefelicit.tables.encoding import Variable
from prefelicit.tables.vocabulary import is_availability_header

_MOST_CELLS = 10_000


class PlainSlate(NamedTuple):
    options: Floats  # (variables, n)
    ids: dict[str, str]  # the one value of each column of ids that the table has


class PlainSlates:
    def __init__(self, variables: list[Variable], context: Sequence[str]) -> None:
        self.variables = variables
        self._idle_context = set(context) - {each.column for each in variables}
        self._numbers = [at for at, each in enumerate(variables) if each.levels is None]
        numbers = [variables[at] for at in self._numbers]
        self._lows = np.array([each.low for each in numbers])[:, None]
        self._spans = np.array([each.span for each in numbers])[:, None]
        self._gap_markers = [at for at, each in enumerate(variables) if each.marks_gaps]
        self._codes = {
            at: {level: code for code, level in enumerate(each.levels) if level.strip()}
            for at, each in enumerate(variables)
            if each.levels is not None
        }

    def read(self, table: pd.DataFrame, ids: Sequence[str]) -> PlainSlate | None:
        """Return the slate, if the table is a plain one, with one value in each column of `ids`."""
        places = {header: place for place, header in enumerate(table.columns.tolist())}
        wanted = [places.get(each.column) for each in self.variables]
        is_small = len(table) * len(places) <= _MOST_CELLS
        if not is_small or None in wanted or any(map(is_availability_header, places)):
            return None
        cells = table.to_numpy(dtype=object).T
        found = {name: _texts(cells[places[name]]) for name in ids if name in places}
        if any(len(set(texts)) != 1 or not texts[0].strip() for texts in found.values()):
            return None
        # `rank` fills in the blanks even of context that the model does not use.
        if any(len(set(cells[places[name]])) > 1 for name in self._idle_context & places.keys()):
            return None
        options = self._encode(cells[wanted])
        if not np.isfinite(options).all() or has_far_values(self.variables, options):
            return None
        return PlainSlate(options, {name: texts[0] for name, texts in found.items()})

    def _encode(self, cells: np.ndarray) -> Floats:
        """Return the encoded options, with NaN where a cell is not plain."""
        options, numbers = np.full(cells.shape, np.nan), cells[self._numbers]
        if set(map(type, numbers.flat)) <= {int, float, bool}:
            options[self._numbers] = (numbers.astype(float) - self._lows) / self._spans
            options[self._gap_markers] = 0
        for at, codes in self._codes.items():
            options[at] = [codes.get(text, np.nan) for text in _texts(cells[at])]
        return options


def _texts(cells: np.ndarray) -> list[str]:
    """Spell a column of labels. They count as blank unless all have one plain type."""
    values = cells.tolist()
    is_plain = set(map(type, values)) in ({str}, {int}, {bool})
    return list(map(str, values)) if is_plain else [""] * len(values)
