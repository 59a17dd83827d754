"""Telling the ingest stage of live readings that it will never get."""

import asyncio

from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.schemas.ingest import ReadingsLost
from firedamp_ingest.intake.connections import forwarder_of
from firedamp_ingest.intake.queues import Losses, merge_loss

REPORT_EVERY_S = 1.0


class LossReporter:
    """A first loss is submitted at once. Later ones are gathered by site and sender. In an outage they go to disk."""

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
                    if forwarder := forwarder_of(self._backend, site):
                        forwarder.accept_loss(loss)
                    else:
                        merge_loss(self._waiting.setdefault(site, {}), loss)
            await asyncio.sleep(REPORT_EVERY_S)
