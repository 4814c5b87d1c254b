"""A fitted preference model as an MLflow model that runs where prefelicit is not installed."""

import io
import json
import tempfile
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from prefelicit.files import save
from prefelicit.tables.ids import id_text
from prefelicit.tracking import serving
from prefelicit.tracking.store import import_mlflow

# What loading and ranking import. Our own code travels with the model, since the name
# "prefelicit" on a package index is not ours.
REQUIREMENTS = (
    "mlflow",
    "narwhals",
    "numpy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "skops",
)


def check_servable(model: Any) -> None:
    if not hasattr(model, "utility") or not hasattr(model, "rank"):
        raise ValueError(
            f"Only a PreferenceClassifier can be served, not a {type(model).__name__}."
        )
    check_is_fitted(model)


def write_mlflow_model(
    model: Any,
    folder: Path,
    *,
    query: str = "query",
    trusted: Iterable[type | str] = (),
    requirements: Iterable[str] = (),
    code_paths: Iterable[str] = (),
    **identity: str,
) -> None:
    """Write the model to `folder`. `identity` holds the ids of its run and its logged model."""
    mlflow = import_mlflow()
    names = [
        kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}" for kind in trusted
    ]
    # Drop local version labels, as in 2.1+cpu, which no package index serves.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in REQUIREMENTS]
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "preferences")
        save(model, data / serving.MODEL_FILE)
        (data / serving.SETTINGS_FILE).write_text(json.dumps({"query": query, "trusted": names}))
        # A class that the server would refuse to load is better refused now.
        serving._load_pyfunc(str(data))
        mlflow.pyfunc.save_model(
            folder,
            loader_module=serving.__name__,
            data_path=str(data),
            code_paths=[str(Path(__file__).parent.parent), *code_paths],
            pip_requirements=[*pins, *requirements],
            signature=_signature(model, query),
            input_example=_example(model, query),
            mlflow_model=mlflow.models.Model(**identity),
        )


def _signature(model: Any, query: str) -> Any:
    """Name the columns. MLflow's "double" refuses whole numbers and its "long" refuses fractions
    and gaps, so a column takes any type unless its labels must be protected as text."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, Schema

    def column(name: str, labels: Iterable[str] = (), required: bool = True) -> Any:
        return ColSpec("string" if _fragile(list(map(str, labels))) else AnyType(), name, required)

    names = [*model.features_, *model.context_]
    inputs = [
        column(name, model.categories_.get(name, ()), name in model.features_) for name in names
    ]
    # MLflow drops a column that the signature does not spell exactly. Without a word, a request
    # that lost its user would get the population's ranking, and one that lost its query no ranks.
    optional = {query: (), "av": (), "avail": (), "available": (), model.user: model.users_}
    for name, labels in optional.items():
        for header in _spellings(name) if name is not None else ():
            if header not in names:
                names.append(header)
                inputs.append(column(header, labels, required=False))
    outputs: list[Any] = [
        ColSpec("double", "utility"),
        ColSpec("long", "rank", required=False),
        ColSpec("double", "probability", required=False),
    ]
    return ModelSignature(Schema(inputs), Schema(outputs))


def _spellings(name: str) -> list[str]:
    return [name, name.lower(), name.capitalize(), name.title(), name.upper()]


def _fragile(labels: list[str]) -> bool:
    """Whether MLflow, left to guess the type of a CSV column, could respell a label (007, NA)."""
    if not labels:
        return False
    texts = pd.Series(labels, dtype=object)
    guessed = pd.read_csv(io.StringIO(texts.to_csv(index=False)), skip_blank_lines=False)
    numeric = texts[pd.to_numeric(texts, errors="coerce").notna()]
    return bool(
        guessed.isna().any(axis=None)
        or texts.isin(["true", "false", "TRUE", "FALSE"]).any()
        or any(id_text(float(text)) != text for text in numeric)
    )


def _example(model: Any, query: str) -> pd.DataFrame:
    """Make up two options. Rows of real data would show a person's trips to every reader."""
    columns: dict[str, Any] = {query: ["example", "example"]}
    if model.user is not None:
        columns[model.user] = "new-user"
    for name in [*model.features_, *model.context_]:
        levels = list(model.categories_.get(name, ()))
        columns[name] = levels[0] if levels else [1.0, 2.0 if name in model.features_ else 1.0]
    return pd.DataFrame(columns)
