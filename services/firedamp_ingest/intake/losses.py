"""Telling the ingest stage of live readings that it will never get."""

import asyncio

from msgspec.structs import replace

from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import ReadingsLost, Sender

REPORT_EVERY_S = 1.0
MAX_SENDERS = 32  # of one site in one report. A body chooses its sender's name, so there can be any number.


class LossReporter:
    """A first loss is submitted at once. Later ones are gathered by site and sender, also while the backend is down."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._waiting: dict[str, dict[Sender | None, ReadingsLost]] = {}
        self._submitting: dict[str, asyncio.Task[None]] = {}

    def report(self, site: str, loss: ReadingsLost) -> None:
        """Returns at once. Call it on the event loop, and only for a site that is published."""
        self._gather(site, loss)
        if site not in self._submitting or self._submitting[site].done():
            self._submitting[site] = asyncio.create_task(self._submit(site))

    def _gather(self, site: str, loss: ReadingsLost) -> None:
        waiting = self._waiting.setdefault(site, {})
        if loss.sender not in waiting and len(waiting) >= MAX_SENDERS:
            loss = replace(loss, sender=None)
        waiting[loss.sender] = spanning(waiting.get(loss.sender, loss), loss)

    async def _submit(self, site: str) -> None:
        while waiting := self._waiting.pop(site, None):
            for loss in waiting.values():
                try:
                    await self._backend.submit(site, loss)
                except Unavailable:
                    self._gather(site, loss)
            await asyncio.sleep(REPORT_EVERY_S)


def spanning(first: ReadingsLost, second: ReadingsLost) -> ReadingsLost:
    """One loss that covers two of the same sender, with the cause of the later."""
    return replace(
        max(second, first, key=lambda loss: loss.end_ms),
        start_ms=min(first.start_ms, second.start_ms),
        sensors=tuple(sorted({*first.sensors, *second.sensors})) if first.sensors and second.sensors else (),
    )
