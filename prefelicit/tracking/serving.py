"""What runs inside a served MLflow model. MLflow calls `_load_pyfunc` with its data folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit.files import load
from prefelicit.tables.roles import find_ids

MODEL_FILE = "model.skops"
SETTINGS_FILE = "serving.json"


@dataclass(frozen=True)
class ServedModel:
    model: Any
    query: str

    def predict(self, options: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """Return each row's `utility`, and with a query column its `rank` and `probability`."""
        from mlflow.exceptions import MlflowException

        try:
            return self._answer(options)
        except ValueError as error:
            # MLflow's server passes only its own exception's message on to the client.
            raise MlflowException.invalid_parameter_value(str(error)) from error

    def _answer(self, options: pd.DataFrame) -> pd.DataFrame:
        if find_ids(options, self.query) is None:
            return pd.DataFrame({"utility": self.model.utility(options)}, index=options.index)
        ranked = self.model.rank(options, query=self.query)
        return ranked[["utility", "rank", "probability"]]

    def get_raw_model(self) -> Any:
        return self.model


def _load_pyfunc(path: str) -> ServedModel:
    settings = json.loads(Path(path, SETTINGS_FILE).read_bytes())
    return ServedModel(load(Path(path, MODEL_FILE), trusted=settings["trusted"]), settings["query"])
