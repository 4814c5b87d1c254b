"""Fixtures for tests that log to MLflow or run on Dask. Everything stays on loopback."""

import os
import uuid
from dataclasses import dataclass
from typing import Any

import pytest

from prefelicit.tracking.store import connect


@dataclass
class Store:
    client: Any
    experiment: str

    def runs(self):
        experiment = self.client.get_experiment_by_name(self.experiment)
        return self.client.search_runs([experiment.experiment_id])

    def family(self):
        """Return the one parent run and its children."""
        runs = self.runs()
        (parent,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
        link = parent.info.run_id
        return parent, [run for run in runs if run.data.tags.get("mlflow.parentRunId") == link]


@pytest.fixture(scope="session")
def _store_uri(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('store')}/mlflow.db"


@pytest.fixture
def store(_store_uri, monkeypatch):
    """A new experiment, which runs go to, in one store that is created once."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", _store_uri)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", uuid.uuid4().hex)
    return Store(connect(_store_uri), os.environ["MLFLOW_EXPERIMENT_NAME"])


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster of two worker processes."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster.scheduler_address
