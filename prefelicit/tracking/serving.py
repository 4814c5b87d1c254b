"""What runs inside a served MLflow model. MLflow calls `_load_pyfunc` with its data folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit.files import load, match_columns, read_table
from prefelicit.tables.roles import find_ids
from prefelicit.tracking.csv_requests import read_csv_requests

MODEL_FILE = "model.skops"
SETTINGS_FILE = "serving.json"
_AVAILABILITY = ("av", "avail", "available", "availability", "offered", "is_available")


@dataclass(frozen=True)
class ServedModel:
    model: Any
    query: str

    def predict(self, options: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Return each row's `utility`, and with a query column its `rank` and `probability`."""
        guesses = "refuse" if (params or {}).get("strict") else "warn"
        with _told_to_client():
            query = None if find_ids(options, self.query) is None else self.query
            ranked = self.model.rank(options, query=query, guesses=guesses)
        return ranked[["utility", "rank", "probability"] if query else ["utility"]]

    def inputs(self) -> list[str]:
        """Return the headers that a request may have. MLflow drops any other."""
        names = [*self.model.features_, *self.model.context_]
        return list(dict.fromkeys([*names, *(h for role in self._roles for h in _spellings(role))]))

    def read_csv(self, request: BytesIO) -> pd.DataFrame:
        names = [*self.model.features_, *self.model.context_]
        labels = [self.query, self.model.user, *self.model.categories_]
        with _told_to_client():
            table = read_table(request, text=labels, used=names, unused_as_text=True)
            return match_columns(table, [*names, *self._roles])

    def get_raw_model(self) -> Any:
        return self.model

    @property
    def _roles(self) -> list[str]:
        roles = [self.query, self.model.user, *_AVAILABILITY]
        return [role for role in roles if role is not None]


@contextmanager
def _told_to_client() -> Iterator[None]:
    """MLflow's server passes on only the message of its own exception."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from error


def _spellings(name: str) -> list[str]:
    """Return the usual ways to write a header.

    >>> {"user id", "User_Id", "User ID", "USER_ID"} < set(_spellings("user_id"))
    True
    """
    words = name.replace("_", " ").split()
    cases = [[word.lower(), word.capitalize(), word.upper()] for word in words]
    mixed = product(*cases) if len(words) <= 2 else zip(*cases, strict=True)
    return [name, *(gap.join(each) for each in mixed for gap in "_ ")]


def load_served(folder: Path) -> ServedModel:
    settings = json.loads((folder / SETTINGS_FILE).read_bytes())
    return ServedModel(load(folder / MODEL_FILE, trusted=settings["trusted"]), settings["query"])


def _load_pyfunc(path: str) -> ServedModel:
    served = load_served(Path(path))
    read_csv_requests(served.inputs(), served.read_csv)
    return served
