"""Puts each change of a site's setup on the topics. The change itself is only a row in the store."""

import asyncio
from dataclasses import dataclass, field

from firedamp.runtime.background_tasks import StageTask
from firedamp.runtime.setups import announcement
from firedamp.store.setups import SetupRecord, current_setups, setups_stamp

ANNOUNCE_S = 0.25


@dataclass
class SetupAnnouncer(StageTask):
    """Announces each site's setup at the start, at each change and after a restore. A stage ignores what it has."""

    _announced: dict[str, int] = field(default_factory=dict)  # revisions, by site
    _stamp: object = None  # of the setups when all had been announced
    _rewinds: int = 0

    async def prepare(self) -> None:
        await self._announce()  # before the first reading is let in

    async def run(self) -> None:
        while True:
            if self._rewinds != self.stage.rewinds:
                self._rewinds, self._announced, self._stamp = self.stage.rewinds, {}, None
            await self._announce()
            await asyncio.sleep(ANNOUNCE_S)

    async def _announce(self) -> None:
        stamp, setups = await asyncio.to_thread(self._read_if_changed)
        for setup in setups:
            if self._announced.get(setup.site) != setup.revision:
                await self.backend.submit(setup.site, announcement(setup))
                self._announced[setup.site] = setup.revision
        self._stamp = stamp

    def _read_if_changed(self) -> tuple[object, list[SetupRecord]]:
        with self.backend.engine.connect() as connection:
            stamp = setups_stamp(connection)
            return stamp, [] if stamp == self._stamp else current_setups(connection)
