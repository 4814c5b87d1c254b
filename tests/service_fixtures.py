"""Stores of both kinds, and apps served on loopback."""

import json
import os
import socket
import threading
import time
import uuid
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
import sqlalchemy as sa
import uvicorn


class Client:
    def __init__(self, port):
        self.port = port

    def __call__(self, method, path, body=None, **headers):
        """Return the status, and the body as JSON if it is that. Bytes are sent as they are."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(
                method, path, content, {"content-type": "application/json"} | headers
            )
            response = connection.getresponse()
            is_json = response.getheader("content-type") == "application/json"
            return response.status, json.load(response) if is_json else response.read()


@pytest.fixture
def serve_app():
    """Return a function that serves an app in a thread until the test ends, and gives a client."""

    def serve(app):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", access_log=False))
        thread = threading.Thread(target=server.run, args=([listener],))
        client = Client(listener.getsockname()[1])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while thread.is_alive() and not server.started:
            time.sleep(0.002)
        return client

    with ExitStack() as stack:
        yield serve


@pytest.fixture
def postgres_url():
    """An empty schema on the server that PREFELICIT_TEST_POSTGRES names."""
    if not (address := os.environ.get("PREFELICIT_TEST_POSTGRES")):
        pytest.skip("PREFELICIT_TEST_POSTGRES is not set")
    url, name = sa.make_url(address), f"test_{uuid.uuid4().hex}"
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        connection.execute(sa.schema.CreateSchema(name))
    yield url.update_query_dict({"options": f"-csearch_path={name}"}).render_as_string(False)
    with engine.begin() as connection:
        connection.execute(sa.schema.DropSchema(name, cascade=True))


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{tmp_path / 'answers.db'}"


@pytest.fixture
def open_store():
    """Return `Store.open`, for stores that are closed when the test ends."""
    from prefelicit.service.store import Store

    with ExitStack() as stack:
        yield lambda address: stack.enter_context(closing(Store.open(address)))


@pytest.fixture
def closed_port():
    """A port of ours on loopback, where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
