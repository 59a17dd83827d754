"""POST /v1/sites/{site}/readings"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import structlog
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.errors import NotFound
from firedamp.outages import OUTAGES, Unavailable
from firedamp.runtime.backend import Backend
from firedamp.runtime.flow import LeakyBucket, Rate
from firedamp.schemas.ingest import Readings, ReadingsLost, Received, Sender
from firedamp.schemas.reasons import Code
from firedamp.site import Site
from firedamp.web.callers import SECURITY_SCHEMES, authenticated_caller, authenticator, require
from firedamp.web.guard import read_json
from firedamp_ingest.intake.body import (
    SMALL_BODY_BYTES,
    TOO_LARGE,
    UNREADABLE_BODY,
    Receipt,
    Refusal,
    loss_if_refused,
    read_body_async,
)
from firedamp_ingest.intake.requests import FailedRequests
from firedamp_ingest.intake.sites import SiteCache
from firedamp_ingest.intake.unpack import MAX_BODY_BYTES, TooLarge, unpacked_bytes
from firedamp_presentation.sentences import worded

SITE_READINGS = Rate(2_000_000, burst=10_000_000)
REQUEST_COST = 2000  # in readings
BYTES_PER_READING = 16
LOG_REFUSAL_EVERY_S = 60
TOO_FAST = Code.SENT_TOO_FAST()

# Some senders put a character set in Content-Encoding, so only what is known to be a packing is refused.
_OTHER_CODINGS = {"br", "compress", "deflate", "zstd"}
_SITE_PARAMETER = {
    "name": "site",
    "in": "path",
    "required": True,
    "schema": {"type": "string", "title": "Site", "examples": ["longwall"]},
}

log = structlog.get_logger()


class _BareRoute(APIRoute):
    """Its endpoint gets the request as it is, and no dependency is run: that would cost more than reading a frame."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def mount(app: FastAPI, backend: Backend) -> None:
    app.router.add_api_route(
        "/v1/sites/{site}/readings",
        _Receiver(backend).send_readings,
        methods=["POST"],
        route_class_override=_BareRoute,
        tags=["readings"],
        dependencies=SECURITY_SCHEMES,
        response_model=Receipt,
        openapi_extra={"parameters": [_SITE_PARAMETER], "requestBody": _request_body()},
    )


class _Receiver:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._sites = backend, SiteCache(backend.engine)
        # Small and large bodies are counted apart, so that a site's backfill cannot shut out its live readings.
        self._buckets = defaultdict[tuple[str, bool], LeakyBucket](lambda: LeakyBucket(SITE_READINGS))
        self._failed = FailedRequests(backend)
        self._log_again_at_s: dict[str, float] = {}

    async def send_readings(self, request: Request) -> Response:
        """Success means that the accepted frames are durable. Sending them again is harmless."""
        name = request.path_params["site"]
        identity, outage = await _identify(request)
        caller = Sender(require(identity, "write", name).name)
        if (site := (await self._sites.among({name})).get(name)) is None:
            raise NotFound(f"There is no site called {name}.")
        body = await self._body(request, site, caller)
        pieces, receipt = await self._read(body, site, caller)
        if receipt.loss:
            self._failed.report(site, caller, receipt.loss)
        live = [piece for piece in pieces if not piece.backfill]
        if live:
            self._failed.note_heard(site, caller, live[0])
        try:
            if outage:
                raise outage
            if live:
                await self._failed.wait_for_kept(site)
            for piece in pieces:
                await self._backend.submit(name, piece)
        except OUTAGES:
            self._failed.keep(site, caller, body, live)
            raise
        self._failed.end_outage(site)
        return Response(receipt.model_dump_json(), media_type="application/json")

    async def _body(self, request: Request, site: Site, caller: Sender) -> bytes:
        try:
            if (coding := request.headers.get("content-encoding", "").lower()) in _OTHER_CODINGS:
                why = f"Firedamp does not unpack {coding}. Send the body as it is, or with gzip."
                raise HTTPException(415, why, {"Accept-Encoding": "gzip"})
            return await read_json(request, MAX_BODY_BYTES)
        except HTTPException as error:
            cause, end_ms = TOO_LARGE if error.status_code == 413 else UNREADABLE_BODY, now_ms()
            loss = ReadingsLost(**worded(cause=cause), start_ms=end_ms - site.interval_ms, end_ms=end_ms, sender=caller)
            self._note_refusal(site, caller, error.detail, loss)
            raise

    async def _read(self, body: bytes, site: Site, caller: Sender) -> tuple[list[Received], Receipt]:
        size = unpacked_bytes(body)
        bucket = self._buckets[site.site, size <= SMALL_BODY_BYTES]
        if wait_s := math.ceil(bucket.wait_s(time.monotonic())):
            why = "This site sends faster than its limit."
            if size <= SMALL_BODY_BYTES:  # A large one is bulk, whose sender is expected to wait.
                self._note_refusal(site, caller, why, loss_if_refused(body, site, now_ms(), caller, TOO_FAST))
            raise HTTPException(429, why, {"Retry-After": str(wait_s)})
        bucket.add(REQUEST_COST + size // BYTES_PER_READING, time.monotonic())
        try:
            pieces, receipt = await read_body_async(body, site, now_ms(), caller)
        except Refusal as refusal:
            self._note_refusal(site, caller, str(refusal), refusal.loss)
            with suppress(Unavailable):  # The names come again with the next request.
                for piece in refusal.pieces:
                    await self._backend.submit(site.site, piece)
            if isinstance(refusal.__cause__, TooLarge):
                raise HTTPException(413, str(refusal)) from None
            raise
        bucket.add(sum(piece.values.size for piece in pieces), time.monotonic())
        return pieces, receipt

    def _note_refusal(self, site: Site, caller: Sender, why: str, loss: ReadingsLost | None) -> None:
        """A sender may ignore its answers. The dispatcher hears of the loss, and an engineer finds the cause here."""
        if loss:
            self._failed.report(site, caller, loss)
        if (now_s := time.monotonic()) >= self._log_again_at_s.get(site.site, now_s):
            self._log_again_at_s[site.site] = now_s + LOG_REFUSAL_EVERY_S
            log.warning("readings were refused", site=site.site, sender=caller.name, cause=why)


async def _identify(request: Request) -> tuple[Caller, Exception | None]:
    """While the database is down, a token that was in force gets its 503 only after its readings have been kept."""
    try:
        return await authenticated_caller(request), None
    except OUTAGES as outage:
        if caller := await authenticator(request).cached_token_holder(request):
            return caller, outage
        raise


def _request_body() -> dict[str, Any]:
    """The route reads its own body, so FastAPI cannot describe it."""
    (reference,), parts = msgspec.json.schema_components([Readings], ref_template="{name}")

    def inlined(schema: Any) -> Any:
        if isinstance(schema, list):
            return [inlined(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        return inlined(parts[schema["$ref"]]) if "$ref" in schema else {k: inlined(v) for k, v in schema.items()}

    return {"required": True, "content": {"application/json": {"schema": inlined(reference)}}}
