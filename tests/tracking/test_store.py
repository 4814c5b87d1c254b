"""The default store, in a project's folder that has an odd name, moves or loses an experiment."""

import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa

from prefelicit.tracking import TrackingError, start_run
from prefelicit.tracking.store import _without_flushes, connect


@pytest.fixture(scope="module")
def empty_store(tmp_path_factory):
    database = tmp_path_factory.mktemp("empty") / "mlflow.db"
    connect(f"sqlite:///{database}")
    return database


@pytest.fixture
def project(empty_store, tmp_path, monkeypatch):
    """Enter a new folder, and give it a store without the time that migrations take."""
    for name in ("TRACKING_URI", "EXPERIMENT_NAME", "EXPERIMENT_ID"):
        monkeypatch.delenv(f"MLFLOW_{name}", raising=False)

    def enter(name):
        (folder := tmp_path / name).mkdir()
        shutil.copy(empty_store, folder)
        monkeypatch.chdir(folder)
        return folder

    return enter


def test_only_the_draft_of_a_store_skips_the_disk(tmp_path):
    def flushes(name):
        engine = sa.create_engine(f"sqlite:///{tmp_path / name}", poolclass=sa.NullPool)
        with engine.connect() as connection:
            return bool(connection.exec_driver_sql("PRAGMA synchronous").scalar())

    with _without_flushes(tmp_path / "draft"):
        assert (flushes("draft"), flushes("other")) == (False, True)
    assert flushes("draft")


def log_note(experiment=None):
    with start_run(experiment=experiment) as run:
        run.client.log_text(run.id, "a note", "note.txt")
    return run


def notes(folder):
    return len(list(folder.rglob("note.txt")))


@pytest.mark.parametrize("name", ["50%25 off%41", "why? #1"])
def test_the_store_stays_in_a_folder_of_any_name(project, tmp_path, name):
    folder = project(name)
    run = log_note()
    assert list(tmp_path.iterdir()) == [folder]
    assert notes(folder / "mlartifacts") == 1
    assert Path(run.client.download_artifacts(run.id, "note.txt")).read_text() == "a note"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_artifacts_follow_their_project(project, tmp_path, monkeypatch, move):
    old, new = project("old name"), tmp_path / "new"
    first = log_note()
    move(old, new)
    monkeypatch.chdir(new)
    client = log_note().client
    assert (notes(new), notes(old)) == (2, int(move is shutil.copytree))
    assert client.get_run(first.id).info.artifact_uri.startswith(new.as_uri())


def test_artifacts_that_were_put_elsewhere_stay_there(project, tmp_path):
    project("project")
    log_note().client.create_experiment("shared", (tmp_path / "mlartifacts").as_uri())
    log_note("shared")
    assert notes(tmp_path / "mlartifacts") == 1


def test_a_deleted_experiment_is_replaced_unless_it_was_named(project):
    project("project")
    run = log_note()
    run.client.delete_experiment(run.experiment_id)
    assert run.client.get_experiment(log_note().experiment_id).name == "prefelicit-2"
    with pytest.raises(TrackingError, match=f"experiments restore -x {run.experiment_id}"):
        log_note("prefelicit")
