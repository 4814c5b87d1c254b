"""Fixtures for tests that log to MLflow or run on Dask. Everything stays on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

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


@pytest.fixture
def serve(tmp_path):
    """Start an `mlflow` command that listens on a free loopback port, and return its address."""
    started = []

    def start(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        log = tmp_path / f"server-{port}.log"
        environment = os.environ | {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        listen = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "mlflow", *arguments, *listen],
                cwd=tmp_path,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        started.append(process)
        deadline = time.monotonic() + 180
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                return f"http://127.0.0.1:{port}"
            time.sleep(0.2)
        pytest.fail(log.read_text())

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
