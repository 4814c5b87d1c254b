"""What `prefelicit train` logs to MLflow."""

import hashlib
from pathlib import Path

import pandas as pd

from prefelicit.evaluation.held_out import BASELINE, FIGURES
from prefelicit.experiment.training.steps import Training
from prefelicit.tables.comparisons import Comparisons
from prefelicit.tracking import start_run

_LOGGED = {
    *("data", "query", "chosen", "outcome", "user", "option", "rank", "relevance", "worst"),
    *("available", "weight", "position", "time", "alternatives", "held_out", "folds", "seed"),
}


def record(training: Training, report: Path | None) -> str:
    """Log a run with a child for each candidate, and say where it is. No rows are sent."""
    config, log, figures = training.config, training.log, training.test.figures
    digest = _digest(None if config.store else config.data, log.comparisons)
    params = {
        **config.model_dump(include=_LOGGED, exclude_none=True),
        **training.settings.model_dump(),
        "data_sha256": digest,
        "features": ", ".join(log.names),
        "directions": training.model.directions_,
        "overruled": ", ".join(training.model.overruled_),
        "pairs": len(log.comparisons),
    }
    with start_run(config.source.stem, config.experiment) as run:
        run.log_new(params)
        run.log(metrics=_metrics(figures))
        run.log_dataset(config.source.name, digest)
        run.log_table("columns.csv", log.account)
        run.log_table("held_out.csv", figures)
        if report:
            run.log_file(report)
        for settings, own_figures in training.searched():
            run.log_child(settings, own_figures)
        uri = run.log_model(training.model, query=log.query or "query")
        experiment = run.client.get_experiment(run.experiment_id).name
    logged = f"Logged run {run.id} and the model {uri} to MLflow, in the experiment {experiment!r}."
    return f"{logged}\n{run.viewing_advice()}"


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


def _digest(path: Path | None, data: Comparisons) -> str:
    if path and path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    # A pipe cannot be read twice, and a store changes, so hash the comparisons instead.
    rows = pd.util.hash_pandas_object(data.options).to_numpy()
    return hashlib.sha256(rows.tobytes() + data.y.tobytes()).hexdigest()
