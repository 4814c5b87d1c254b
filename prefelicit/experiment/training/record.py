"""What `prefelicit train` logs to MLflow."""

import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit.experiment.training.config import TrainConfig
from prefelicit.experiment.training.evaluation import BASELINE, FIGURES, Evaluation
from prefelicit.experiment.training.roles import Comparisons
from prefelicit.tracking import start_run

_LOGGED = {"data", "query", "chosen", "outcome", "user", "option", "held_out", "folds", "seed"}


def record(
    model: Any, data: Comparisons, evaluation: Evaluation, config: TrainConfig, report: Path | None
) -> str:
    """Log a run with a child for each candidate, and say where it is. No rows are sent."""
    digest = _digest(data, config)
    params = {
        **config.model_dump(include=_LOGGED, exclude_none=True),
        **evaluation.best.model_dump(),
        "data_sha256": digest,
        "features": ", ".join(data.names),
        "pairs": len(data.y),
    }
    with start_run(config.data.stem, config.experiment) as run:
        run.log(params, _metrics(evaluation.figures))
        run.log_dataset(config.data.name, digest)
        run.log_table("columns.csv", data.roles)
        run.log_table("held_out.csv", evaluation.figures)
        if report:
            run.log_file(report)
        for settings, figures in evaluation.candidates:
            run.log_child(settings.model_dump(include=config.varied), figures)
        uri = run.log_model(model, query=data.query or "query")
    return f"Logged run {run.id} and the model {uri} to MLflow.\n{run.viewing_advice()}"


def _metrics(figures: pd.DataFrame) -> dict[str, float]:
    """Name the figures. The plain names go to the last kind held out: new users, where tested."""
    metrics = {}
    for row in figures.to_dict("records"):
        model = "linear_" if row["model"] == BASELINE else ""
        for name in FIGURES:
            metrics[f"{model}{name}"] = row[name]
            if figures["held_out"].nunique() > 1:
                metrics[f"{model}{name}_{row['held_out'].replace(' ', '_')}"] = row[name]
    return metrics


def _digest(data: Comparisons, config: TrainConfig) -> str:
    if config.data.is_file():
        with config.data.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    # A pipe cannot be read twice, so the comparisons stand for it.
    rows = pd.util.hash_pandas_object(data.X).to_numpy()
    return hashlib.sha256(rows.tobytes() + data.y.tobytes()).hexdigest()
