"""Telling the ingest stage of live readings that it will never get."""

import asyncio

from msgspec.structs import replace

from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import ReadingsLost, Sender

REPORT_EVERY_S = 1.0
MAX_SENDERS = 32  # of one site in one report. A body chooses its sender's name, so there can be any number.

Losses = dict[Sender | None, ReadingsLost]


class LossReporter:
    """A first loss is submitted at once. Later ones are gathered by site and sender, also while the backend is down."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._waiting: dict[str, Losses] = {}
        self._submitting: dict[str, asyncio.Task[None]] = {}

    def report(self, site: str, loss: ReadingsLost) -> None:
        """Returns at once. Call it on the event loop, and only for a site that is published."""
        merge_loss(self._waiting.setdefault(site, {}), loss)
        if site not in self._submitting or self._submitting[site].done():
            self._submitting[site] = asyncio.create_task(self._submit(site))

    async def _submit(self, site: str) -> None:
        while waiting := self._waiting.pop(site, None):
            for loss in waiting.values():
                try:
                    await self._backend.submit(site, loss)
                except Unavailable:
                    merge_loss(self._waiting.setdefault(site, {}), loss)
            await asyncio.sleep(REPORT_EVERY_S)


def merge_loss(losses: Losses, loss: ReadingsLost) -> None:
    """A sender's losses become one that covers them all, with the cause of the latest."""
    if loss.sender not in losses and len(losses) >= MAX_SENDERS:
        loss = replace(loss, sender=None)
    other = losses.get(loss.sender, loss)
    losses[loss.sender] = replace(
        max(loss, other, key=lambda it: it.end_ms),
        start_ms=min(loss.start_ms, other.start_ms),
        sensors=tuple(sorted({*loss.sensors, *other.sensors})) if loss.sensors and other.sensors else (),
    )
