"""Running a device of a fetching source by hand."""

import asyncio
import json
from contextlib import asynccontextmanager

import numpy as np

from firedamp_ingest.intake.devices import Link
from firedamp_ingest.sources import devices_of


class RecordingLink(Link):
    def __init__(self, site, folder, position=None):
        (device,) = devices_of(site)
        super().__init__(site, device, folder)
        self.position, self.sent = json.loads(json.dumps(position)), []

    async def _submit(self, received):
        self.sent.append(received)

    def values(self, sensor="FACE", backfill=False):
        """In the order in which they were sent."""
        rows = [it.values[self.site.rows[sensor]] for it in self.sent if it.backfill == backfill]
        return [value for row in rows for value in row[~np.isnan(row)].tolist()]

    @asynccontextmanager
    async def running(self):
        self._task = asyncio.create_task(self.device.run(self))
        try:
            yield self
        finally:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def until(self, check):
        for _ in range(1500):
            if check():
                return
            if self._task.done():
                self._task.result()
            await asyncio.sleep(0.02)
        raise AssertionError(f"live {self.values()}, history {self.values(backfill=True)}, {self.problems}")

    async def expect(self, live, history=()):
        await self.until(lambda: len(self.values()) >= len(live) and len(self.values(backfill=True)) >= len(history))
        assert (self.values(), self.values(backfill=True)) == (list(live), list(history))
