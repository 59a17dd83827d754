"""Results as they are stored, as server-sent events."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from firedamp.clock import now_ms
from firedamp.outages import OUTAGES
from firedamp.runtime.backend import Backend
from firedamp.schemas.codec import encode
from firedamp.web.callers import authenticator
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.parameters import TheSite
from firedamp_reporting_api.times import format_time

PING_S = 5.0
MAX_STREAMS = 100  # for each caller, in each process

_open_streams: Counter[tuple[str, str]] = Counter()


async def _limit_streams(caller: AnyCaller) -> AsyncIterator[None]:
    holder = caller.via, caller.name
    if _open_streams[holder] >= MAX_STREAMS:
        problem = f"You have {MAX_STREAMS} streams open. Close one, or follow all sites with /v1/stream."
        raise HTTPException(429, problem, {"Retry-After": str(round(PING_S))})
    _open_streams[holder] += 1
    try:
        yield
    finally:
        _open_streams[holder] -= 1


router = APIRouter(prefix="/v1", tags=["Stream"], dependencies=[Depends(_limit_streams)])


@router.get("/stream", response_class=EventSourceResponse)
async def stream_all_sites(_: AnyCaller, request: Request, backend: TheBackend) -> AsyncIterator[ServerSentEvent]:
    """The streams of every site that the caller may read."""
    async for event in _events(request, backend, None):
        yield event


@router.get("/sites/{site}/stream", response_class=EventSourceResponse)
async def stream_site(site: TheSite, request: Request, backend: TheBackend) -> AsyncIterator[ServerSentEvent]:
    """Each event is named for its message's type and holds its envelope. `ping` comes first, and then every 5 s.

    What was missed is not sent again. After connecting, read the status and the alarms.
    """
    async for event in _events(request, backend, site.site):
        yield event


async def _events(request: Request, backend: Backend, site: str | None) -> AsyncIterator[ServerSentEvent]:
    """It ends when the caller's right does, and when a server is down, so that silence never passes for calm."""
    results = backend.watch(site)
    coming = asyncio.ensure_future(anext(results))
    ping_at = 0.0
    try:
        with suppress(StopAsyncIteration, *OUTAGES):
            while True:
                await asyncio.wait([coming], timeout=max(0, ping_at - time.monotonic()))
                caller = await authenticator(request).identify(request)
                if caller is None or (site and not caller.may("read", site)):
                    return
                if time.monotonic() >= ping_at:
                    ping_at = time.monotonic() + PING_S
                    yield ServerSentEvent(event="ping", data={"time": format_time(now_ms())})
                if coming.done():
                    envelope, coming = coming.result(), asyncio.ensure_future(anext(results))
                    if caller.may("read", envelope.site):
                        kind = str(envelope.body.__struct_config__.tag)
                        yield ServerSentEvent(event=kind, raw_data=encode(envelope).decode())
    finally:
        coming.cancel()
