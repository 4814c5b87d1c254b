"""An MLflow run with its parameters, metrics, files and children."""

import io
import json
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from prefelicit import __version__
from prefelicit.files import write_csv
from prefelicit.tracking import store
from prefelicit.tracking.packaging import write_mlflow_model

_LONGEST_PARAMETER = 6000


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
        """Log a servable model under the name "model", and return its URI."""
        logged = self.client.create_logged_model(self.experiment_id, "model", self.id)
        status = "FAILED"
        try:
            with tempfile.TemporaryDirectory() as folder:
                ids = {"run_id": self.id, "model_id": logged.model_id}
                write_mlflow_model(model, Path(folder), **serving, **ids)
                self.client.log_model_artifacts(logged.model_id, folder)
            output = store.import_mlflow().entities.LoggedModelOutput(logged.model_id, step=0)
            self.client.log_outputs(self.id, [output])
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
        with _running(self.client, self.experiment_id, name, parent=self.id) as child:
            child.log(params, metrics)

    def viewing_advice(self) -> str:
        """Say how to open this run in MLflow's UI."""
        return store.viewing_advice(self.client.tracking_uri, self.experiment_id, self.id)


@contextmanager
def start_run(name: str | None = None, experiment: str | None = None) -> Iterator[Run]:
    """Yield a new run, or the one that `mlflow.start_run()` has made active.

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
            else:
                with _running(client, store.experiment_id(client, experiment), name) as run:
                    yield run
        except TrackingError:
            raise
        except Exception as error:
            cause = store.redact(f"{uri}: {error}", uri).splitlines()[0][:400]
            raise TrackingError(f"Could not log to MLflow at {cause}") from None


@contextmanager
def _running(
    client: Any, experiment_id: str, name: str | None, parent: str | None = None
) -> Iterator[Run]:
    tags = {"mlflow.parentRunId": parent} if parent else {"prefelicit.version": __version__}
    run_id = client.create_run(experiment_id, tags=tags, run_name=name or None).info.run_id
    try:
        yield Run(client, experiment_id, run_id)
    except BaseException as error:
        with suppress(Exception):
            client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run_id)


def _legal(name: str) -> str:
    return re.sub(r"[^\w\-. ]", "_", str(name))[:250]
