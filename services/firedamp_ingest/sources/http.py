"""POST /v1/sites/{site}/readings"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
import structlog
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.routing import APIRoute

from firedamp.clock import now_ms
from firedamp.errors import InputError, NotFound
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import Readings, Sender
from firedamp.web.callers import WAYS_IN, known_caller, require
from firedamp.web.guard import read_json
from firedamp_ingest.intake.allowance import Allowance
from firedamp_ingest.intake.body import MAX_BODY_BYTES, SMALL_BODY_BYTES, Receipt, Refusal, read_aside
from firedamp_ingest.intake.sites import Sites

READINGS_PER_S = 2_000_000
BURST_S = 5.0
REQUEST_COST = 2000  # in readings, as is all that an allowance counts here
BYTES_PER_READING = 16
LOG_REFUSAL_EVERY_S = 60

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
        dependencies=WAYS_IN,
        response_model=Receipt,
        openapi_extra={"parameters": [_SITE_PARAMETER], "requestBody": _request_body()},
    )


class _Receiver:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._sites = backend, Sites(backend.engine)
        # Small and large bodies are counted apart, so that a site's backfill cannot shut out its live readings.
        self._allowances = defaultdict[tuple[str, bool], Allowance](lambda: Allowance(READINGS_PER_S, BURST_S))
        self._log_again_at_s: dict[str, float] = {}

    async def send_readings(self, request: Request) -> Response:
        """Success means that the accepted frames are durable. Sending them again is harmless."""
        name = request.path_params["site"]
        caller = require(await known_caller(request), "write", name)
        if (site := (await self._sites.among({name})).get(name)) is None:
            raise NotFound(f"There is no site called {name}.")
        body = await read_json(request, MAX_BODY_BYTES)
        allowance = self._allowances[name, len(body) <= SMALL_BODY_BYTES]
        if wait_s := math.ceil(allowance.wait_s(time.monotonic())):
            raise HTTPException(429, "This site sends faster than its limit.", {"Retry-After": str(wait_s)})
        allowance.spend(REQUEST_COST + len(body) // BYTES_PER_READING, time.monotonic())
        try:
            pieces, receipt = await read_aside(body, site, now_ms(), Sender(caller.name))
        except Refusal as refusal:
            self._log_refusal(name, refusal)
            for piece in refusal.pieces:
                await self._backend.submit(name, piece)
            raise
        allowance.spend(sum(piece.values.size for piece in pieces), time.monotonic())
        for piece in pieces:
            await self._backend.submit(name, piece)
        return Response(receipt.model_dump_json(), media_type="application/json")

    def _log_refusal(self, site: str, error: InputError) -> None:
        """A sender may ignore its answers. Whoever looks into the site's silence then finds the cause here."""
        if (now_s := time.monotonic()) >= self._log_again_at_s.get(site, now_s):
            self._log_again_at_s[site] = now_s + LOG_REFUSAL_EVERY_S
            log.warning("readings were refused", site=site, cause=str(error))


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
