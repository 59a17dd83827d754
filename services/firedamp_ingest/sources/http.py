"""POST /v1/sites/{site}/readings"""

import math
import time
from collections import defaultdict
from typing import Any

import msgspec
from fastapi import FastAPI, HTTPException, Request

from firedamp import web
from firedamp.clock import now_ms
from firedamp.errors import NotFound
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import Readings
from firedamp_ingest.sources.allowance import Allowance
from firedamp_ingest.sources.body import MAX_BODY_BYTES, SMALL_BODY_BYTES, Receipt, read_aside
from firedamp_ingest.sources.sites import Sites

READINGS_PER_S = 2_000_000
BURST_S = 5.0
REQUEST_COST = 2000  # in readings


def mount(app: FastAPI, backend: Backend) -> None:
    web.install(app, backend)
    sites = Sites(backend.engine)
    # Small and large bodies are counted apart, so that a site's backfill cannot shut out its live readings.
    allowances: dict[tuple[str, bool], Allowance] = defaultdict(lambda: Allowance(READINGS_PER_S, BURST_S))

    @app.post("/v1/sites/{site}/readings", tags=["readings"], openapi_extra=_request_body())
    async def send_readings(_: web.MayWrite, site: str, request: Request) -> Receipt:
        """Success means that the accepted frames are durable. Sending them again is harmless."""
        if (known := await sites.find(site)) is None:
            raise NotFound(f"There is no site called {site}.")
        body = await web.read_json(request, MAX_BODY_BYTES)
        allowance = allowances[site, len(body) <= SMALL_BODY_BYTES]
        if wait_s := math.ceil(allowance.wait_s(time.monotonic())):
            raise HTTPException(429, "This site sends faster than its limit.", {"Retry-After": str(wait_s)})
        allowance.spend(REQUEST_COST + len(body) // 16, time.monotonic())
        pieces, receipt = await read_aside(body, known, now_ms())
        allowance.spend(sum(piece.values.size for piece in pieces), time.monotonic())
        for piece in pieces:
            await backend.submit(site, piece)
        return receipt


def _request_body() -> dict[str, Any]:
    """The route reads its own body, so FastAPI cannot describe it."""
    (reference,), parts = msgspec.json.schema_components([Readings], ref_template="{name}")

    def inlined(schema: Any) -> Any:
        if isinstance(schema, list):
            return [inlined(item) for item in schema]
        if not isinstance(schema, dict):
            return schema
        return inlined(parts[schema["$ref"]]) if "$ref" in schema else {k: inlined(v) for k, v in schema.items()}

    return {"requestBody": {"required": True, "content": {"application/json": {"schema": inlined(reference)}}}}
