"""Killed workers, and stores that are down, silent, locked or full."""

import multiprocessing
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from http.client import HTTPException
from itertools import cycle, islice, product

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from prefelicit import save
from prefelicit.cli.main import main
from prefelicit.service import database, replays, server
from prefelicit.service.answers import Answer
from prefelicit.service.app import create_app
from prefelicit.service.learning import Learner
from prefelicit.service.store import Store
from tests.service.travellers import assert_ranks_as, choice, demo_model, replay, slate
from tests.service_fixtures import Client


@pytest.fixture
def serve(serve_app):
    return lambda store: serve_app(create_app(Learner(demo_model(), b"demo", store)))


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def insist(calls, *request):
    """Send a request again and again, as a client should, until some worker answers it."""
    for call in islice(cycle(calls), 6000):
        with suppress(OSError, HTTPException):
            if (response := call(*request))[0] != 503:
                return response
        time.sleep(0.02)
    raise TimeoutError


@pytest.mark.skipif(sys.platform == "win32", reason="needs forkserver")
def test_killing_workers_loses_and_doubles_nothing(store_url, open_store, tmp_path):
    save(demo_model(), path := tmp_path / "model.skops")
    store, users, acknowledged = open_store(store_url), ["u01", "newcomer"], []
    bodies = {each["id"]: each for k in range(30) for each in (choice(user, k) for user in users)}
    calls, chance = [Client(spare_port()), Client(spare_port())], random.Random(0)
    # Workers that are forked after the imports start at once.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        [server.__name__, "prefelicit.files.models.values", "scipy.stats"]
    )

    def start(call):
        settings = (str(path), store_url, "127.0.0.1", call.port, 1, (), print)
        worker = processes.Process(target=server.serve, args=settings)
        worker.start()
        return worker

    def send(number, body):
        assert insist(calls[:: 1 if number % 3 else -1], "POST", "/choices", body)[0] == 200
        acknowledged.append(body["id"])

    workers = [start(call) for call in calls]
    try:
        with ThreadPoolExecutor(6) as pool:
            sent = [pool.submit(send, *each) for each in enumerate(bodies.values())]
            for turn, count in enumerate(range(8, 56, 8)):
                while len(acknowledged) < count and not all(each.done() for each in sent):
                    time.sleep(0.001)
                time.sleep(chance.uniform(0, 0.02))
                workers[turn % 2].kill()
                workers[turn % 2].join()
                workers[turn % 2] = start(calls[turn % 2])
            for each in sent:
                each.result()
        assert sorted(each.id for each in store.answers()) == sorted(bodies)
        model = replay(deepcopy(demo_model()), [bodies[each.id] for each in store.answers()])
        for call, user in product(calls, users):
            assert_ranks_as(model, partial(insist, [call]), slate(user))
    finally:
        for worker in workers:
            worker.kill()
            worker.join()


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_the_command_serves_with_workers_and_logs_no_user(tmp_path):
    save(demo_model(), tmp_path / "model.skops")
    call = partial(insist, [Client(port := spare_port())])
    command = ["prefelicit", "serve", "model.skops", "--port", str(port), "--workers", "2"]
    settings = {"cwd": tmp_path, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", *command], process_group=0, **settings) as process:
        try:
            body = choice("newcomer", 0) | {"context": {"purpose": "secret", "weather": None}}
            assert call("POST", "/choices", body)[1]["warnings"]
            assert len(call("GET", "/users/newcomer")[1]["answers"]) == 1
        finally:
            os.killpg(process.pid, signal.SIGKILL)
        assert process.stdout.read().decode().splitlines() == [
            f"Serving model.skops on http://127.0.0.1:{port}, with answers in prefelicit.db."
        ]
    assert (tmp_path / "prefelicit.db").stat().st_mode & 0o077 == 0


def test_a_long_replay_runs_once_and_holds_up_no_ranking(serve, open_store, tmp_path, monkeypatch):
    store, release, replayed = open_store(tmp_path / "answers.db"), threading.Event(), []
    call, body = serve(store), slate("ann")
    store.add(Answer("1", "ann", body["options"], body["context"], chosen=0))
    learn = Learner._learn
    monkeypatch.setattr(
        Learner, "_learn", lambda *given: (replayed.append(release.wait(60)), learn(*given))[1]
    )
    with monkeypatch.context() as hurried:
        hurried.setattr(replays, "_SECONDS", 0.02)
        for _ in range(2):
            assert "still learning" in call("POST", "/rank", body)[1]["warnings"][0]
    release.set()
    assert call("POST", "/rank", body)[1]["known_user"] and replayed == [True]


def assert_ranks_but_stores_nothing(call, known):
    assert call("POST", "/choices", choice("u01", 1, 300))[0] == 503
    status, result = call("POST", "/rank", slate("u01"))
    assert (status, result["known_user"], len(result["options"])) == (200, known, 4)
    assert "store is not available" in result["warnings"][0]
    assert call("GET", "/health")[1]["status"] == "degraded"


def assert_recovered(call):
    assert call("GET", "/health")[1]["status"] == "ok"
    assert call("POST", "/rank", slate("u01"))[1]["warnings"] == []
    assert not call("POST", "/choices", choice("u01", 1, 300))[1]["duplicate"]


def test_a_locked_store(serve, open_store, store_url, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.05 if "sqlite" in store_url else 1)
    call, rival = serve(open_store(store_url)), open_store(store_url)
    with rival.database.writing() as connection:
        if not rival.database.path:
            connection.exec_driver_sql("LOCK prefelicit_users IN EXCLUSIVE MODE")
        assert_ranks_but_stores_nothing(call, known=True)
    assert_recovered(call)


def test_a_full_store(serve, open_store, tmp_path):
    store, limit = open_store(tmp_path / "answers.db"), {"pages": 1}

    @sa.event.listens_for(store.database.engine, "checkout")
    def fill(connection, *_):
        connection.execute(f"PRAGMA max_page_count={limit['pages']}")

    call = serve(store)
    assert_ranks_but_stores_nothing(call, known=True)
    limit["pages"] = 10**6
    assert_recovered(call)


def test_a_store_that_is_down_or_silent(serve, closed_port):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (closed_port, silent.getsockname()[1]):
            with closing(Store(f"postgresql://127.0.0.1:{port}/answers")) as store:
                assert_ranks_but_stores_nothing(serve(store), known=False)


def test_postgres_may_drop_its_connections(serve, open_store, postgres_url):
    url = f"{postgres_url}&application_name=dropped{os.getpid()}"
    call = serve(open_store(url))
    assert call("POST", "/choices", choice("u01", 0))[0] == 200
    with open_store(postgres_url).database.reading() as connection:
        ours = f"FROM pg_stat_activity WHERE application_name = 'dropped{os.getpid()}'"
        assert connection.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 5000) {ours}").scalar()
    assert_recovered(call)


def test_a_failure_logs_no_data(serve, open_store, tmp_path, monkeypatch, caplog):
    call = serve(open_store(tmp_path / "answers.db"))
    monkeypatch.setattr(Store, "record", lambda _, user: {}[user])
    assert call("POST", "/rank", slate("somebody"))[0] == 500
    assert "KeyError" in caplog.text and "somebody" not in caplog.text


def test_the_command_refuses_to_start_with_one_line(tmp_path, monkeypatch, closed_port):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uvicorn.run", lambda *_, **__: pytest.fail("It started."))
    save(demo_model(), "model.skops")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for flags, token, cause in [
            (["--host", "0.0.0.0"], None, "PREFELICIT_TOKEN"),
            (["--host", ""], "", "PREFELICIT_TOKEN"),
            ([], "short", "at least 16"),
            (["--port", str(taken.getsockname()[1])], None, "Cannot listen"),
            (["--store", "model.skops"], None, "not a database"),
            (["--store", "no/folder.db"], None, "no/folder.db"),
        ]:
            arguments = ["serve", "model.skops", "--port", str(closed_port), *flags]
            result = CliRunner().invoke(main, arguments, env={"PREFELICIT_TOKEN": token})
            assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
            assert cause in result.stderr
