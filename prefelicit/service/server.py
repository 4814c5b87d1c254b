"""Running an app under uvicorn."""

import gc
import json
import os
import socket
from collections.abc import Sequence
from typing import Any

import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from prefelicit.service.app import create_app
from prefelicit.service.guard import is_loopback
from prefelicit.service.learning import Learner
from prefelicit.service.store import Store
from prefelicit.tables.errors import Tell

TOKEN = "PREFELICIT_TOKEN"
_SHORTEST_TOKEN = 16
_SETTINGS = "PREFELICIT_WORKER_SETTINGS"  # workers are new processes, with only our environment


def serve(
    model: str, store: str, host: str, port: int, workers: int, trusted: Sequence[str], tell: Tell
) -> None:
    """Serve until interrupted. Faults in the settings raise before any worker starts."""
    token = os.environ.get(TOKEN, "")
    if not token and not is_loopback(host):
        raise ValueError(
            f"On {host}, other machines could read and erase users. Set a secret token in the "
            f"environment variable {TOKEN}."
        )
    if token and len(token) < _SHORTEST_TOKEN:
        raise ValueError(f"{TOKEN} must have at least {_SHORTEST_TOKEN} characters.")
    learner = Learner.load(model, Store(store), tuple(trusted))
    Store.open(store).close()
    require_free(host, port)
    place = learner.store.database.name
    tell(f"Serving {model} on {web_address(host, port)}, with answers in {place}.")
    if not learner.learns:
        tell("This model has no personal tastes, so choices are only stored, for training.")
    if workers == 1:
        return run(_app(learner), host, port)
    os.environ[_SETTINGS] = json.dumps([model, store, trusted])
    # A worker is slow to answer its parent while it imports.
    settings = {"factory": True, "workers": workers, "timeout_worker_healthcheck": 60}
    return run(f"{__name__}:{worker_app.__name__}", host, port, **settings)


def worker_app() -> FastAPI:
    model, store, trusted = json.loads(os.environ[_SETTINGS])
    return _app(Learner.load(model, Store(store), tuple(trusted)))


def run(app: FastAPI | str, host: str, port: int, **settings: Any) -> None:
    # An access log would hold users' ids, which are in the paths.
    defaults: dict[str, Any] = {"access_log": False, "log_level": "warning", "workers": 1}
    settings = defaults | settings
    uvicorn.run(
        app,
        host=host,
        port=port,
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=10,
        **settings,
    )


def require_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise ValueError(f"Cannot listen on {web_address(host, port)}: {cause}.") from None


def web_address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _app(learner: Learner) -> FastAPI:
    app = create_app(learner, os.environ.get(TOKEN))
    threadpool_limits(1)  # a request's matrices are small, and workers share the cores
    gc.freeze()  # or each full collection would walk all the imports, during a request
    return app
