import os
import socket

import pytest

from prefelicit.tracking import TrackingError, start_run
from prefelicit.tracking.store import import_mlflow, redact, viewing_advice


def test_names_that_mlflow_refuses_are_respelled(store):
    with start_run() as run:
        run.log({"time (min)": 1}, {"hits@1": 0.5})
    (logged,) = store.runs()
    assert (logged.data.params, logged.data.metrics) == ({"time _min_": "1"}, {"hits_1": 0.5})
    assert logged.info.status == "FINISHED"


def test_a_failure_leaves_no_run_open(store):
    with pytest.raises(TrackingError, match="absent"), start_run() as run:
        run.log_file("absent.csv")
    assert store.runs()[0].info.status == "FAILED"


@pytest.mark.parametrize(("given", "expected"), [(None, "true"), ("false", "false")])
def test_telemetry_is_off_unless_the_user_decided(monkeypatch, given, expected):
    import_mlflow()
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    if given:
        monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", given)
    import_mlflow()
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == expected


def test_a_dead_server_is_reported_without_its_password(monkeypatch, capfd):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:s3cret@{address}")
        with pytest.raises(TrackingError, match=address) as caught, start_run():
            pass
    assert "s3cret" not in str(caught.value) + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "uri",
    [
        "https://ann:s3cret@host/path",
        "https://s3cret@host",
        "postgresql://ann:s3cret@x/y@host/db",
        "postgresql://host/db?password=s3cret",
    ],
)
def test_credentials_are_never_shown(uri):
    for text in (viewing_advice(uri, "1", "2"), redact(f"cannot reach {uri}", uri)):
        assert "host" in text
        assert "s3cret" not in text


def test_a_run_that_the_environment_names_is_used(store, monkeypatch):
    with start_run() as given:
        monkeypatch.setenv("MLFLOW_RUN_ID", given.id)
    with start_run() as run:
        run.log({"basis": "linear"})
    assert [each.data.params for each in store.runs()] == [{"basis": "linear"}]
