import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa

from prefelicit.service import database, schema
from prefelicit.service.answers import Answer, text_key
from prefelicit.service.database import StoreError
from prefelicit.service.store import ConflictError, Store
from tests.service.stored.make import ANSWERS


def answer(id, user="ann", chosen=0, time=1):
    return Answer(str(id), user, [{"time": time}, {"time": 2}], chosen=chosen)


@pytest.mark.parametrize("dump", sorted(Path(__file__).parent.glob("stored/*.sql")), ids=str)
def test_a_store_of_each_format_still_opens(dump, open_store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(dump.read_text(encoding="utf-8"))
    store = open_store(tmp_path / "old.db")
    assert store.answers_of("zoë") == list(store.answers()) == ANSWERS
    assert list(store.answers("s")) == ANSWERS[1:]
    assert list(store.erasures()) == [text_key("gone")]
    assert store.record("zoë").belief == b"belief "
    # This fails if the recipe of the digests changes, which model files rely on.
    assert not any(map(store.add, ANSWERS))
    assert store.add(answer(3))
    for table in schema.metadata.sorted_tables:
        with store.database.reading() as connection:
            connection.execute(table.select()).all()


def test_migrations_run_once_and_a_newer_store_is_refused(open_store, store_url, monkeypatch):
    open_store(store_url)
    runs = []
    with monkeypatch.context() as later_release:
        later_release.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, runs.append])
        open_store(store_url), open_store(store_url)
    assert len(runs) == 1
    with pytest.raises(ValueError, match="newer format"):
        Store.open(store_url)


def test_racing_writers_store_each_id_once(open_store, store_url):
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(open_store, [store_url] * 4))
        new = pool.map(lambda store: [store.add(answer(k)) for k in range(15)], stores)
        assert np.sum(list(new), axis=0).tolist() == [1] * 15
    store = stores[0]
    assert not store.add(answer(0, time=1.0))
    with pytest.raises(ConflictError):
        store.add(answer(0, "bob"))
    assert [each.id for each in store.answers_of("ann")] == [str(k) for k in range(15)]
    assert (store.record("ann").revision, store.record("bob").revision) == (15, 0)


def test_an_answer_waits_for_the_disk_and_a_cached_belief_does_not(open_store, store_url):
    store, waits = open_store(store_url), []
    setting = "PRAGMA synchronous" if store.database.path else "SHOW synchronous_commit"

    @sa.event.listens_for(store.database.engine, "commit")
    def note(connection):
        waits.append(connection.exec_driver_sql(setting).scalar() in (2, "on"))

    store.add(answer(1)), store.keep_belief("ann", 1, b"model", b"belief"), store.add(answer(2))
    assert waits == [True, False, True]


def test_a_belief_is_dropped_with_the_answers_behind_it(open_store, store_url):
    store = open_store(store_url)
    store.add(answer(1)), store.add(answer(2))
    for belief in (b"short \n", b"a longer belief", b"tiny", b""):
        store.keep_belief("ann", 2, b"model", belief)
        assert store.record("ann").belief == belief
    store.keep_belief("ann", 2, b"model", b"both")
    assert not store.retract("bob", "2") and store.retract("ann", "2")
    store.keep_belief("ann", 2, b"model", b"from a slow worker")
    assert store.record("ann")[2:] == (None, None, b"")
    assert store.add(answer(2, chosen=1))


def test_erasing_leaves_nothing_in_sqlites_files(open_store, tmp_path, monkeypatch):
    store, random = open_store(tmp_path / "answers.db"), np.random.default_rng(0)
    monkeypatch.setitem(database._SQLITE_BEGIN, True, database._SQLITE_BEGIN[False])  # for speed
    users = [f"<user {number}>" for number in range(80)]
    for number, size in enumerate(random.choice([2, 5, 30], 800)):
        user = users[random.integers(80)]
        store.add(Answer(f"{user}{number}", user, [{"time": 1 / 3}] * size, chosen=0))
        if number % 4 == 0:
            store.keep_belief(user, store.record(user).revision, b"", user.encode() * size)
    # Closing a file in this process would drop SQLite's locks on it, so another one reads it.
    code = (
        "import pathlib, sys\n"
        "for user in sys.stdin:\n"
        "    files = pathlib.Path().iterdir()\n"
        "    print(sum(f.read_bytes().count(user.strip().encode()) for f in files), flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as reader:

        def traces(user):
            print(user, file=reader.stdin, flush=True)
            return int(reader.stdout.readline())

        for user in users:
            assert traces(user)
            store.erase(user)
            assert not traces(user)


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:secret@127.0.0.1:{port}/answers",
        "postgres://127.0.0.1:{port}/answers?password=secret",
        "postgresql://ann:my@secret@127.0.0.1:{port}/answers",
        "postgresql://ann:secret",
        "mysql://ann:secret@127.0.0.1:{port}/answers",
        "host=127.0.0.1 password=secret",
        "sqlite://",
    ],
)
def test_no_message_holds_a_password(address, closed_port):
    with pytest.raises((StoreError, ValueError)) as caught:
        Store.open(address.format(port=closed_port))
    assert "secret" not in str(caught.value)
