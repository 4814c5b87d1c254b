"""What every app on the store shares: waiting for the store, and answering failures."""

import asyncio
import json
import logging
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from prefelicit import __version__
from prefelicit.service.database import PATIENCE, StoreError
from prefelicit.service.fields import FieldError
from prefelicit.service.store import ConflictError

T = TypeVar("T")

_MOST_FAULTS = 20
_log = logging.getLogger("uvicorn.error")


class StoreCalls:
    """Threads for calls to the store, which a frozen server could block for good."""

    def __init__(self, threads: int = 4, seconds: float = PATIENCE + 1) -> None:
        self._threads, self._seconds = ThreadPoolExecutor(threads), seconds

    async def __call__(self, function: Callable[..., T], *arguments: Any) -> T:
        """Raise `StoreError` if the call takes too long. If it has begun, it may yet succeed."""
        call = asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
        try:
            async with asyncio.timeout(self._seconds):
                return await call
        except TimeoutError:
            raise StoreError("The store is not available: it did not answer in time.") from None


def new_app(title: str, **settings: Any) -> FastAPI:
    """Return an app that answers our errors with their status, and logs no user's data."""
    # FastAPI's own pages of documentation would load scripts from a CDN.
    app = FastAPI(title=title, version=__version__, docs_url=None, redoc_url=None, **settings)
    app.add_middleware(_QuietFailures)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = error.errors()[:_MOST_FAULTS]
        return _failure(422, [_fault(each["loc"], each["msg"], each["type"]) for each in faults])

    @app.exception_handler(FieldError)
    async def unreadable(_: Request, error: FieldError) -> Response:
        return _failure(422, [_fault(("body", *error.path), str(error))])

    @app.exception_handler(ConflictError)
    async def conflict(_: Request, error: ConflictError) -> Response:
        return _failure(409, [_fault(("body", "id"), str(error), "conflict")])

    @app.exception_handler(StoreError)
    async def unavailable(_: Request, error: StoreError) -> Response:
        _log.warning("%s", error)
        return _failure(503, str(error), {"Retry-After": "1"})

    return app


class _QuietFailures:
    """Logs where a request failed, but not the message, which could quote the request."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        except Exception as error:
            places = "".join(traceback.format_tb(error.__traceback__))
            _log.error("A request failed with %s:\n%s", type(error).__name__, places)
            await _failure(500, "The service failed. Its log says where.")(scope, receive, send)


def _fault(path: Sequence[str | int], message: str, kind: str = "value_error") -> dict[str, Any]:
    return {"loc": path, "msg": message, "type": kind}


def _failure(status: int, detail: Any, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")
