"""The options on offer: their labels, their features, and which of them are the same thing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.tables.encoding import Variable, fit_variables
from prefelicit.tables.frames import as_pandas, has_names, refuse_repeated_headers
from prefelicit.tables.headers import take_columns
from prefelicit.tables.ids import id_text
from prefelicit.tables.times import holds_times
from prefelicit.tables.vocabulary import is_id_header

UNKNOWN = -1


def as_table(options: Any, array_columns: list[str]) -> pd.DataFrame:
    """Return options as a table. A plain list of names becomes the index of an empty one."""
    options = as_pandas(options)
    is_unnamed = not isinstance(options, pd.Series) and not has_names(options)
    if isinstance(options, pd.Series):
        options = options.to_frame()
    elif not isinstance(options, pd.DataFrame):
        if np.ndim(options) not in (1, 2):
            raise ValueError("options must be a table with one row an option, or a list of names.")
        if np.ndim(options) == 1:
            return pd.DataFrame(index=pd.Index(options))
        options = pd.DataFrame(options).add_prefix("x")
    if array_columns and is_unnamed and options.shape[1] == len(array_columns):
        options = options.set_axis(array_columns, axis=1)
    refuse_repeated_headers(options)
    return options.rename(columns=str)


def own_variables(table: pd.DataFrame) -> list[Variable]:
    """Return how to encode the columns that are features: all but ids, names and constants."""
    variables = []
    for name, column in table.items():
        count = column.nunique(dropna=False)
        # Nearly unique text, such as a title or an address, does not generalise to other options.
        is_text = (
            column.dtype.kind == "O" and _share_of_numbers(column) < 0.5 and not holds_times(column)
        )
        is_name = is_text and (count > 0.9 * len(column) or column.nunique() > 2_000)
        if count > 1 and not is_name and not is_id_header(name):
            variables += fit_variables(
                name, [column, column], False, None, np.zeros(len(column), dtype=int)
            )
    return variables


@dataclass
class Catalogue:
    """Options are one item if they have the same features and, where they have names, name."""

    labels: list[Any]
    texts: np.ndarray  # the labels' spellings, sorted
    positions: Ints  # of each of `texts`
    by_index: bool
    name_columns: list[str]
    keys: Ints  # each item's hash, sorted
    items: Ints  # each option's item

    @classmethod
    def of(cls, table: pd.DataFrame, features: Floats, names: list[str]) -> "Catalogue":
        """`names` lists the columns that tell options apart but are no features."""
        if len(table) < 2:
            raise ValueError(f"A question needs at least 2 options, but there are {len(table)}.")
        labels = table.index.tolist()
        texts = _spellings(labels)
        positions = np.argsort(texts, kind="stable")
        if len(twice := np.flatnonzero(texts[positions][1:] == texts[positions][:-1])):
            raise ValueError(
                f"The label {labels[positions[twice[0]]]!r} names two options. Each needs its "
                "own; reset_index(drop=True) numbers them."
            )
        # An index of integers only numbers the rows, so it identifies nothing in another table.
        by_index = table.index.dtype.kind not in "iu" or not (len(features) or names)
        names = [] if by_index else names
        catalogue = cls(labels, texts[positions], positions, by_index, names, positions, positions)
        hashes = catalogue._hashes(table, features)
        catalogue.keys, catalogue.items = np.unique(hashes, return_inverse=True)
        return catalogue

    def position(self, label: Any) -> int:
        text = _spellings([label])[0]
        place = min(int(np.searchsorted(self.texts, text)), len(self.texts) - 1)
        if self.texts[place] != text:
            raise ValueError(f"{label!r} is not a label in the options' index.")
        return int(self.positions[place])

    def find(self, table: pd.DataFrame, features: Floats) -> Ints:
        """Return the item of each row of another table, or UNKNOWN."""
        if not len(features):
            take_columns(table, self.name_columns)
        return pd.Index(self.keys).get_indexer(self._hashes(table, features))

    def _hashes(self, table: pd.DataFrame, features: Floats) -> Ints:
        names = [table[name] for name in self.name_columns if name in table]
        spelled = [_spellings(each.tolist()) for each in [table.index] * self.by_index + names]
        columns = pd.DataFrame(dict(enumerate([*features, *spelled])), index=range(len(table)))
        if not columns.shape[1]:
            return np.zeros(len(table), dtype=np.uint64)
        return pd.util.hash_pandas_object(columns, index=False).to_numpy()


def _share_of_numbers(column: pd.Series) -> float:
    return pd.to_numeric(column.dropna().astype(object), errors="coerce").notna().mean()


def _spellings(labels: list[Any]) -> np.ndarray:
    return np.array(
        [
            repr([*map(id_text, label)]) if isinstance(label, tuple) else id_text(label)
            for label in labels
        ],
        dtype=str,
    )
