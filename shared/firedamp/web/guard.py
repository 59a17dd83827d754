"""Limits on what comes in, and security headers on what goes out."""

import numpy as np
from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firedamp.translation import _, local_number
from firedamp.web.problems import problem

MAX_BODY_BYTES = 2_000_000
MAX_URL_BYTES = 16_000
MAX_JSON_NESTING = 16
GZIP_MAGIC = b"\x1f\x8b"

# A response that sets one of these itself keeps its own.
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_RAW_HEADERS = Headers(SECURITY_HEADERS).raw
_BODY = "firedamp.body"
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")], _DEPTH_CHANGE[list(b"]}")] = 1, -1


def json_nesting(text: bytes) -> int:
    """Without parsing, so that no parser recurses into a hostile document."""
    if b"\\" in text:  # an escaped quote does not end its string
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE), np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    return int(_DEPTH_CHANGE[marks[~in_string]].cumsum(dtype=np.int32).max(initial=0))


def check_nesting(text: bytes) -> None:
    if text.count(b"{") + text.count(b"[") > MAX_JSON_NESTING and json_nesting(text) > MAX_JSON_NESTING:
        raise HTTPException(422, f"The body is nested more than {MAX_JSON_NESTING} deep.")


class _LimitedBody:
    """A request's body, refused as soon as it is known to pass a limit."""

    def __init__(self, headers: Headers, receive: Receive) -> None:
        self.max_bytes = MAX_BODY_BYTES
        self.is_json = "json" in headers.get("content-type", "").lower()
        self._declared_bytes = int(headers.get("content-length", 0))
        self._received_bytes = 0
        self._chunks: list[bytes] = []
        self._receive = receive

    async def receive(self) -> Message:
        self._check_size(self._declared_bytes)
        message = await self._receive()
        chunk = message.get("body", b"")
        self._received_bytes += len(chunk)
        self._check_size(self._received_bytes)
        if self.is_json:
            self._chunks.append(chunk)
            if not message.get("more_body"):
                text, self._chunks = b"".join(self._chunks), []
                if not text.startswith(GZIP_MAGIC):  # No parser takes it, unless its route unpacks it first.
                    check_nesting(text)
        return message

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise HTTPException(
                413, _("The body is larger than %(most)s bytes.") % {"most": local_number(self.max_bytes)}
            )


def allow_body(request: Request, max_bytes: int) -> None:
    """For a route that reads its own body, and so does it only after the caller has been checked."""
    request.scope[_BODY].max_bytes = max_bytes


async def read_json(request: Request, max_bytes: int) -> bytes:
    """A large JSON body, whatever its content type says, within the limit on nesting."""
    allow_body(request, max_bytes)
    request.scope[_BODY].is_json = True
    return await request.body()


class RequestLimitsMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(it for it in _RAW_HEADERS if it[0] not in own)]
            await send(message)

        answer = self.app
        if len(scope["path"]) + len(scope["query_string"]) > MAX_URL_BYTES:
            answer = problem(414, f"The address is longer than {MAX_URL_BYTES:,} bytes.")
        elif "\0" in scope["path"] or b"%00" in scope["query_string"]:
            answer = problem(400, "The address holds a NUL character.")
        body = scope[_BODY] = _LimitedBody(Headers(scope=scope), receive)
        try:
            return await answer(scope, body.receive, send_secured)
        finally:
            del scope[_BODY]  # It refers back to the scope, and collecting such cycles holds up every site.
