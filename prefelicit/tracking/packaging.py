"""A fitted preference model as an MLflow model that runs where prefelicit is not installed."""

import json
import math
import tempfile
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from prefelicit.files import save
from prefelicit.tables.encoding import Variable
from prefelicit.tracking import serving
from prefelicit.tracking.store import import_mlflow

# What loading and ranking import. Our own code travels with the model, since the name
# "prefelicit" on a package index is not ours.
REQUIREMENTS = (
    "charset-normalizer",
    "mlflow",
    "narwhals",
    "numpy",
    "pandas",
    "pyarrow",
    "python-calamine",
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
        served = serving.load_served(data)
        mlflow.pyfunc.save_model(
            folder,
            loader_module=serving.__name__,
            data_path=str(data),
            code_paths=[str(Path(__file__).parent.parent), *code_paths],
            pip_requirements=[*pins, *requirements],
            signature=_signature(served),
            input_example=_example(model, query),
            mlflow_model=mlflow.models.Model(**identity),
        )


def _signature(served: serving.ServedModel) -> Any:
    """Name the columns, of any type: MLflow's "double" refuses whole numbers, its "long" refuses
    fractions and gaps, and its "string" refuses ids that are numbers."""
    from mlflow.models import ModelSignature
    from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

    inputs: list[Any] = [
        ColSpec(AnyType(), name, required=name in served.model.features_)
        for name in served.inputs()
    ]
    outputs: list[Any] = [
        ColSpec("double", "utility"),
        ColSpec("long", "rank", required=False),
        ColSpec("double", "probability", required=False),
    ]
    params = ParamSchema([ParamSpec("strict", "boolean", default=False)])
    return ModelSignature(Schema(inputs), Schema(outputs), params)


def _example(model: Any, query: str) -> pd.DataFrame:
    """Make up two options. Rows of real data would show a person's trips to every reader."""
    columns: dict[str, Any] = {query: ["example", "example"]}
    if model.user is not None:
        columns[model.user] = "new-user"
    variables = {each.column: each for each in model.reader_.variables if not each.marks_gaps}
    for name in [*model.features_, *model.context_]:
        shares = [0.25, 0.75] if name in model.features_ else [0.5, 0.5]
        columns[name] = [_made_up(variables.get(name), share) for share in shares]
    return pd.DataFrame(columns)


def _made_up(variable: Variable | None, share: float) -> Any:
    """Return the commonest level, or a round value about `share` of the way through the range."""
    if variable is None:
        return 1.0  # context that the model does not use
    if variable.levels:
        return variable.levels[0]
    value = variable.low + share * variable.span
    if variable.reads_dates:
        return pd.Timestamp(value, unit="s").date().isoformat()
    return round(value, 1 - math.floor(math.log10(variable.span)))
