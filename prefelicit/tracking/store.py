"""Reaching the MLflow store: quietly, without telemetry, and without showing its credentials."""

import logging
import os
import re
import shlex
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from prefelicit.files import atomic_write
from prefelicit.tracking.moves import follow_move

DEFAULT_EXPERIMENT = "prefelicit"

_SQLITE = "sqlite:///"
# Each applies while we talk to MLflow, unless the user has set it.
_PATIENCE_AND_NOISE = {
    # MLflow's own defaults retry a dead server for four minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    # Standard output holds results, and these links would repeat the address's password.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # A project's uv.lock would name prefelicit among the model's requirements.
    "MLFLOW_UV_AUTO_DETECT": "false",
}


def import_mlflow() -> Any:
    """Return the mlflow module, with telemetry off unless the user has set its variable."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    return mlflow


@contextmanager
def quiet_mlflow() -> Iterator[None]:
    """Silence MLflow, whose logs can quote the store's address, and shorten its retries."""
    import_mlflow()
    added = {name: value for name, value in _PATIENCE_AND_NOISE.items() if name not in os.environ}
    levels = {log: log.level for log in map(logging.getLogger, ("mlflow", "alembic"))}
    os.environ.update(added)
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for name in added:
            os.environ.pop(name, None)
        for log, level in levels.items():
            log.setLevel(level)


def tracking_uri() -> str:
    """Return the store that the user chose, or else `mlflow.db` in the working directory."""
    mlflow = import_mlflow()
    uri = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else f"{_SQLITE}mlflow.db"
    database = _database(uri)
    # MLflow caches stores by address, so a relative one would outlive a change of directory.
    return _sqlite_uri(database) if database else uri


def connect(uri: str) -> Any:
    """Return an MlflowClient, first creating a SQLite store that does not exist yet."""
    from filelock import FileLock  # a served model imports this module, and needs no lock

    mlflow = import_mlflow()
    if database := _database(uri):
        database.parent.mkdir(parents=True, exist_ok=True)
        # MLflow's migrations fail when two processes run them, and cannot recover from Ctrl-C.
        # So run them on a temporary file, which takes the database's name when it is complete.
        with FileLock(f"{database}.lock"):
            if not database.exists():
                with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                    draft = Path(folder, "mlflow.db")
                    with _without_flushes(draft):
                        mlflow.MlflowClient(_sqlite_uri(draft))
                    with atomic_write(database) as file:
                        file.write(draft.read_bytes())
    if re.match("sqlite|postgresql|mysql|mssql", uri):
        _try_database(uri)
    client = mlflow.MlflowClient(uri)
    if database:
        follow_move(database)
    return client


@contextmanager
def _without_flushes(draft: Path) -> Iterator[None]:
    """Spare the migrations of a temporary file their many waits for the disk."""
    from sqlalchemy import Engine, event

    def relax(connection: Any) -> None:
        if connection.engine.url.database == draft.as_posix():
            connection.connection.execute("PRAGMA synchronous=OFF")

    event.listen(Engine, "engine_connect", relax)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", relax)


def _try_database(uri: str) -> None:
    """Fail at once on a database that is down or damaged, which MLflow retries for minutes."""
    import sqlalchemy

    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    sqlalchemy.inspect(engine).get_table_names()


def experiment_id(client: Any, name: str | None) -> str:
    """Return the named experiment, else the one that MLflow's variables name, else our own."""
    name = name or os.environ.get("MLFLOW_EXPERIMENT_NAME")
    if name:
        found = _find_or_create(client, name)
    elif number := os.environ.get("MLFLOW_EXPERIMENT_ID"):
        found = client.get_experiment(number)
    else:
        # A deleted experiment keeps its name, and restoring it would bring its runs back.
        names = chain([DEFAULT_EXPERIMENT], (f"{DEFAULT_EXPERIMENT}-{n}" for n in count(2)))
        experiments = (_find_or_create(client, each) for each in names)
        found = next(each for each in experiments if each.lifecycle_stage == "active")
    if found.lifecycle_stage != "active":
        raise ValueError(
            f"the experiment {found.name!r} was deleted. Name another, or restore it with "
            f"`mlflow experiments restore -x {found.experiment_id}`."
        )
    return found.experiment_id


def _find_or_create(client: Any, name: str) -> Any:
    if found := client.get_experiment_by_name(name):
        return found
    database = _database(client.tracking_uri)
    location = (database.parent / "mlartifacts").as_uri() if database else None
    try:
        return client.get_experiment(client.create_experiment(name, artifact_location=location))
    except import_mlflow().MlflowException:
        # Another process may have created it since we looked.
        if found := client.get_experiment_by_name(name):
            return found
        raise


def viewing_advice(uri: str, experiment: str, run: str) -> str:
    """Say how to open a run in MLflow's UI."""
    shown = redact(uri, uri)
    if re.match("https?://", uri):
        address = re.sub(r"\*\*\*@|\?.*", "", shown).rstrip("/")
        return f"See it at {address}/#/experiments/{experiment}/runs/{run}"
    return f"See it with: mlflow ui --backend-store-uri {shlex.quote(shown)}"


def redact(text: str, uri: str) -> str:
    """Return `text` without the credentials or the query string of `uri`.

    >>> redact("no answer from https://ann:s3cret@host/api", "https://ann:s3cret@host")
    'no answer from https://***@host/api'
    """
    if uri.startswith(_SQLITE):
        return text
    login = re.search("://(.*)@", uri)
    query = uri[login.end() if login else 0 :].partition("?")[2]
    secrets = [login[1], login[1].rpartition(":")[2]] if login else []
    for secret in filter(None, [*secrets, query]):
        for spelling in (secret, unquote(secret), quote(secret, safe="")):
            text = text.replace(spelling, "***")
    return text


def _database(uri: str) -> Path | None:
    """Return the file of a plain SQLite store."""
    from sqlalchemy import make_url

    if not uri.startswith(_SQLITE):
        return None
    url = make_url(uri)
    is_plain = url.database not in (None, "", ":memory:") and not url.query
    return Path(str(url.database)).resolve() if is_plain else None


def _sqlite_uri(database: Path) -> str:
    """Return the address of a file, with any % or ? in its path escaped as SQLAlchemy reads it."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=database.as_posix()).render_as_string()
