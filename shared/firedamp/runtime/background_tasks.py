"""What a runner adds to the topics by itself: ticks, changes of setup, and word of a stage that lags or is down."""

import asyncio
from collections.abc import Sequence

from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.runtime.follower import StageConsumer
from firedamp.runtime.records import Outgoing
from firedamp.runtime.setups import announcement
from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.codec import encode
from firedamp.schemas.control import Tick
from firedamp.schemas.envelope import EVERY_SITE, Envelope
from firedamp.schemas.reasons import Code, Reason
from firedamp.store.progress import Cursor, all_cursors
from firedamp.store.setups import SetupRecord, current_setups, setups_stamp

TICK_S = 1
ANNOUNCE_S = 0.25
WATCH_S = 5


async def send_ticks(backend: Backend, consumer: StageConsumer) -> None:
    """Each process ticks for the partitions that it holds, so a stage notices silence with all others down."""
    while True:
        await asyncio.sleep(TICK_S)
        tick = Tick(wall_ms=now_ms())
        if held := [number for number, partition in consumer.partitions.items() if partition.processors]:
            await backend.post([_to_every_site(consumer, number, tick) for number in held])


class Announcer:
    """Announces each site's setup at the start, at each change and after a restore. A stage ignores what it has."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._announced: dict[str, int] = {}
        self._stamp: object = None  # of the setups when all had been announced
        self._rewinds = 0

    async def keep_announcing(self, ingest: StageConsumer) -> None:
        while True:
            if self._rewinds != ingest.rewinds:
                self._rewinds, self._announced, self._stamp = ingest.rewinds, {}, None
            await self.announce()
            await asyncio.sleep(ANNOUNCE_S)

    async def announce(self) -> None:
        stamp, setups = await asyncio.to_thread(self._if_changed)
        for setup in setups:
            if self._announced.get(setup.site) != setup.revision:
                await self._backend.submit(setup.site, announcement(setup))
                self._announced[setup.site] = setup.revision
        self._stamp = stamp

    def _if_changed(self) -> tuple[object, list[SetupRecord]]:
        with self._backend.engine.connect() as connection:
            stamp = setups_stamp(connection)
            return stamp, [] if stamp == self._stamp else current_setups(connection)


async def watch_stages(backend: Backend, consumer: StageConsumer, services: Sequence[str]) -> None:
    """Runs beside the alert grader. A site is in the same partition of every topic, so partitions match up."""

    def read_cursors() -> dict[tuple[str, int], Cursor]:
        with backend.engine.connect() as connection:
            return {(cursor.service, cursor.partition): cursor for cursor in all_cursors(connection)}

    started_ms = now_ms()
    await asyncio.sleep(WATCH_S)  # after a restart or an outage, the others get a moment to come back too
    said_well: set[tuple[str, int]] = set()
    rewinds = consumer.rewinds
    while True:
        await asyncio.sleep(WATCH_S)
        if rewinds != consumer.rewinds:  # what was said may be lost
            rewinds, said_well = consumer.rewinds, set()
        cursors, wall_ms = await asyncio.to_thread(read_cursors), now_ms()
        troubles = {
            place: cursors.get(place, Cursor(*place, log_id="", beat_ms=started_ms)).lasting_trouble(wall_ms)
            for place in ((service, number) for service in services for number in list(consumer.partitions))
        }
        # Trouble is repeated, for the sake of sites that have been added since it began.
        records = [
            _to_every_site(consumer, number, _condition(service, trouble, wall_ms))
            for (service, number), trouble in troubles.items()
            if trouble or (service, number) not in said_well
        ]
        if records:
            await backend.post(records)
        said_well = {place for place, trouble in troubles.items() if trouble is None}


def _condition(service: str, trouble: Reason | None, wall_ms: int) -> SystemCondition:
    reason = trouble or Code.SERVICE_RUNNING(service=service)
    return SystemCondition.of(f"service/{service}", reason, wall_ms, active=trouble is not None)


def _to_every_site(consumer: StageConsumer, partition: int, message: Tick | SystemCondition) -> Outgoing:
    about = message.key if isinstance(message, SystemCondition) else "tick"
    envelope = Envelope(id=f"{about}/{partition}/{message.wall_ms}", site=EVERY_SITE, body=message)
    return Outgoing(consumer.topic.name, EVERY_SITE, encode(envelope), partition)
