"""Who may call the service, and with what, decided before a request reaches the app."""

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 8 * 2**20


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine.

    >>> is_loopback("::1"), is_loopback("localhost.example.org")
    (True, False)
    """
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """ASGI middleware that asks for a bearer token or, without one, for a loopback `Host`.

    A web page can reach a loopback port in two ways: under its own name, by DNS rebinding, or by
    posting a form. `Host` stops the first, and asking for JSON the second.

    `public` paths need no token. `check_host=False` is for an app that has secrets of its own.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None = None,
        public: Collection[str] = (),
        check_host: bool = True,
        max_body: int = MAX_BODY,
    ) -> None:
        self.app, self.token, self.public, self.max_body = app, token, public, max_body
        self.check_host = check_host and not token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = dict(scope["headers"])
        if refusal := self._refusal(scope, headers):
            return await refusal(scope, receive, send)
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > self.max_body:
                refusal = _refuse(413, f"A body may hold up to {self.max_body:,} bytes.")
                return await refusal(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)

    def _refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> JSONResponse | None:
        if self.check_host and not _names_loopback(headers.get(b"host", b"")):
            return _refuse(403, "The header Host must name a loopback address, or localhost.")
        if self.token and scope["path"] not in self.public:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(given, self.token.encode()):
                advice = "Send the header Authorization: Bearer <the service's token>."
                return _refuse(401, advice, {"WWW-Authenticate": "Bearer"})
        kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if scope["method"] == "POST" and kind != b"application/json":
            return _refuse(415, "The header Content-Type must be application/json.")
        return None


def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
