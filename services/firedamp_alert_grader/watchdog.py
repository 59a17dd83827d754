"""Raises a system alarm for a stage that lags, is cut off or is down."""

import asyncio

from firedamp.clock import now_ms
from firedamp.runtime.background_tasks import StageTask
from firedamp.runtime.records import Outgoing, broadcast
from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.reasons import Code, Reason
from firedamp.schemas.topics import SIGNALS
from firedamp.store.progress import Cursor, all_cursors

WATCH_S = 5


class StageWatchdog(StageTask):
    """Watches the partitions that this replica holds. A site is in the same partition of every topic."""

    async def run(self) -> None:
        started_ms = now_ms()
        await asyncio.sleep(WATCH_S)  # after a restart or an outage, the others get a moment to come back too
        reported_well: set[tuple[str, int]] = set()
        rewinds = self.stage.rewinds
        while True:
            await asyncio.sleep(WATCH_S)
            if rewinds != self.stage.rewinds:
                rewinds, reported_well = self.stage.rewinds, set()
            cursors, wall_ms = await asyncio.to_thread(self._read_cursors), now_ms()
            places = [(service, number) for service in self.deployed_stages for number in self.stage.partitions]
            troubles = {
                place: cursors.get(place, Cursor(*place, log_id="", beat_ms=started_ms)).lasting_trouble(wall_ms)
                for place in places
            }
            # Trouble is repeated, for the sake of sites that have been added since it began.
            records = [
                _report(*place, trouble, wall_ms)
                for place, trouble in troubles.items()
                if trouble or place not in reported_well
            ]
            if records:
                await self.backend.post(records)
            reported_well = {place for place, trouble in troubles.items() if trouble is None}

    def _read_cursors(self) -> dict[tuple[str, int], Cursor]:
        with self.backend.engine.connect() as connection:
            return {(cursor.service, cursor.partition): cursor for cursor in all_cursors(connection)}


def _report(service: str, partition: int, trouble: Reason | None, wall_ms: int) -> Outgoing:
    reason = trouble or Code.SERVICE_RUNNING(service=service)
    condition = SystemCondition.of(f"service/{service}", reason, wall_ms, active=trouble is not None)
    return broadcast(SIGNALS.name, partition, f"{condition.key}/{partition}/{wall_ms}", condition)
