"""An MLflow run with its parameters, metrics, files and children."""

import io
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit import __version__
from prefelicit.files import write_csv
from prefelicit.tracking import store
from prefelicit.tracking.packaging import write_mlflow_model

_LONGEST_PARAMETER = 6000
_OPEN_RUN: ContextVar["Run | None"] = ContextVar("open_run", default=None)


class TrackingError(RuntimeError):
    """MLflow could not be reached, or refused something. The message holds no credentials."""


@dataclass(frozen=True)
class Run:
    """A run that is being logged. `client` is its MlflowClient, for anything not offered here."""

    client: Any
    experiment_id: str
    id: str

    def log(
        self, params: Mapping[str, Any] | None = None, metrics: Mapping[str, float] | None = None
    ) -> None:
        """Log parameters and metrics. A character that MLflow refuses in a name becomes `_`."""
        entities, now = store.import_mlflow().entities, int(time.time() * 1000)
        self.client.log_batch(
            self.id,
            params=[
                entities.Param(_legal(name), str(value)[:_LONGEST_PARAMETER])
                for name, value in (params or {}).items()
            ],
            metrics=[
                entities.Metric(_legal(name), float(value), now, 0)
                for name, value in (metrics or {}).items()
            ],
            synchronous=True,
        )

    def log_new(self, params: Mapping[str, Any]) -> None:
        """Log the parameters that the run lacks. MLflow refuses a second value for one."""
        logged = self.client.get_run(self.id).data.params
        self.log({name: value for name, value in params.items() if _legal(name) not in logged})

    def log_dataset(self, name: str, digest: str) -> None:
        """Name the data, and send none of it."""
        entities = store.import_mlflow().entities
        dataset = entities.Dataset(name, digest[:32], "local", json.dumps({"uri": name}))
        self.client.log_inputs(self.id, [entities.DatasetInput(dataset)])

    def log_table(self, name: str, table: pd.DataFrame) -> None:
        """Log a table as the CSV file `name`."""
        file = io.BytesIO()
        write_csv(table, file)
        self.client.log_text(self.id, file.getvalue().decode(), name)

    def log_model(self, model: Any, **serving: Any) -> str:
        """Log a servable model under the name "model", with the run's metrics. Return its URI."""
        settings = model.get_params(deep=False).items()
        params = {name: str(value)[:_LONGEST_PARAMETER] for name, value in settings}
        logged = self.client.create_logged_model(
            self.experiment_id, "model", self.id, params=params
        )
        status = "FAILED"
        try:
            with tempfile.TemporaryDirectory() as folder:
                ids = {"run_id": self.id, "model_id": logged.model_id}
                write_mlflow_model(model, Path(folder), **serving, **ids)
                self.client.log_model_artifacts(logged.model_id, folder)
            output = store.import_mlflow().entities.LoggedModelOutput(logged.model_id, step=0)
            self.client.log_outputs(self.id, [output])
            self._link_metrics(logged.model_id)
            status = "READY"
        finally:
            self.client.finalize_logged_model(logged.model_id, status)
        return logged.model_uri

    def log_file(self, path: str | os.PathLike[str]) -> None:
        """Log a table, a plot or a page as an artifact."""
        self.client.log_artifact(self.id, os.fspath(path))

    def log_child(self, params: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
        """Log a finished run under this one, named after its parameters."""
        name = ", ".join(f"{key}={value}" for key, value in params.items())[:250]
        tags = {"mlflow.parentRunId": self.id}
        with _opened(_create(self.client, self.experiment_id, name, tags)) as child:
            child.log(params, metrics)

    def viewing_advice(self) -> str:
        """Say how to open this run in MLflow's UI."""
        return store.viewing_advice(self.client.tracking_uri, self.experiment_id, self.id)

    def _link_metrics(self, model_id: str) -> None:
        """Log each metric's latest entry again, for the model. The run keeps one copy of it."""
        entities, linked = store.import_mlflow().entities, []
        for name in self.client.get_run(self.id).data.metrics:
            history = self.client.get_metric_history(self.id, name)
            last = max(history, key=lambda entry: (entry.step, entry.timestamp))
            linked.append(
                entities.Metric(name, last.value, last.timestamp, last.step, model_id=model_id)
            )
        self.client.log_batch(self.id, metrics=linked, synchronous=True)


@contextmanager
def start_run(name: str | None = None, experiment: str | None = None) -> Iterator[Run]:
    """Yield a new run, unless one is open already or `MLFLOW_RUN_ID` names one.

    The store is the one that `MLFLOW_TRACKING_URI` or `mlflow.set_tracking_uri` names, or else
    `mlflow.db` in the working directory. Any failure in the block is raised as a TrackingError,
    so keep other work outside it.
    """
    with store.quiet_mlflow():
        uri = store.tracking_uri()
        try:
            client = store.connect(uri)
            if active := store.import_mlflow().active_run():
                yield Run(client, active.info.experiment_id, active.info.run_id)
            elif run := _OPEN_RUN.get():
                yield run
            else:
                with _opened(_resume_or_create(client, name, experiment)) as run:
                    yield run
        except TrackingError:
            raise
        except Exception as error:
            cause = store.redact(f"{uri}: {error}", uri).splitlines()[0][:400]
            raise TrackingError(f"Could not log to MLflow at {cause}") from None


def _resume_or_create(client: Any, name: str | None, experiment: str | None) -> Run:
    if run_id := os.environ.get("MLFLOW_RUN_ID"):
        return Run(client, client.get_run(run_id).info.experiment_id, run_id)
    tags = {"prefelicit.version": __version__}
    return _create(client, store.experiment_id(client, experiment), name, tags)


def _create(client: Any, experiment_id: str, name: str | None, tags: dict[str, str]) -> Run:
    created = client.create_run(experiment_id, tags=tags, run_name=name or None)
    return Run(client, experiment_id, created.info.run_id)


@contextmanager
def _opened(run: Run) -> Iterator[Run]:
    """Make `run` the open one for a block, and then end it."""
    token = _OPEN_RUN.set(run)
    try:
        yield run
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        with suppress(Exception):
            run.client.set_terminated(run.id, status)
        raise
    finally:
        _OPEN_RUN.reset(token)
    run.client.set_terminated(run.id)


def _legal(name: str) -> str:
    return re.sub(r"[^\w\-. ]", "_", str(name))[:250]
