"""Empties the outbox. Each destination has a task of its own, so a dead one delays no other."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar
from uuid import uuid4

import structlog
from sqlalchemy import Connection

from firedamp.channels import CHANNELS, channel_named
from firedamp.channels.base import Notice, Outcome
from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.schemas.alarms import SystemCondition
from firedamp.store.progress import limit_idle_time
from firedamp_alert_grader.notifications import outbox
from firedamp_alert_grader.notifications.outbox import Lease, Receiver

P = ParamSpec("P")
T = TypeVar("T")

log = structlog.get_logger()
_TIDY_EVERY_S = 3600
_REFUSALS_PER_ROUND = 3


@dataclass
class Sender:
    backend: Backend
    poll_ms: int = 250
    lease_ms: int = 6_000  # how long a dead sender keeps a destination waiting
    shortest_pause_ms: int = 1_000
    longest_pause_ms: int = 10_000
    dead_after_ms: int = 60_000

    async def deliver(self) -> None:
        rounds: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                for name in [name for name, task in rounds.items() if task.done()]:
                    rounds.pop(name).result()  # the runner deals with an outage
                for name in await self._store(outbox.destinations_with_work, now_ms()):
                    if name not in rounds:
                        rounds[name] = asyncio.create_task(self._serve(Lease(name, uuid4().hex)))
                await asyncio.sleep(self.poll_ms / 1000)
        finally:
            for task in rounds.values():
                task.cancel()
            await asyncio.gather(*rounds.values(), return_exceptions=True)

    async def report_health(self) -> None:
        while True:
            for change in await self._store(outbox.changes_of_health, now_ms() - self.dead_after_ms):
                condition = SystemCondition(
                    key=f"destination:{change.destination_id}",
                    active=bool(change.dead),
                    what=f"Notifications do not reach '{change.name}'",
                    wall_ms=now_ms(),
                )
                # Noted as unsure first, so that whoever follows a death in between reports it again.
                await self._store(outbox.note_reported, change.destination_id, None)
                await self.backend.submit(change.site, condition)
                await self._store(outbox.note_reported, change.destination_id, condition.active)
            await asyncio.sleep(self.shortest_pause_ms / 1000)

    async def tidy(self) -> None:
        while True:
            await self._store(outbox.tidy, now_ms())
            await asyncio.sleep(_TIDY_EVERY_S)

    async def _serve(self, lease: Lease) -> None:
        receiver = await self._store(outbox.claim, lease, now_ms(), now_ms() + self.lease_ms)
        if receiver is None:
            return
        failing_since_ms, pause_ms = None, 0
        if not await self._send_round(lease, receiver):
            # Pausing for as long as it has been failing doubles the pause each time.
            failing_since_ms = receiver.failing_since_ms or now_ms()
            pause_ms = min(max(now_ms() - failing_since_ms, self.shortest_pause_ms), self.longest_pause_ms)
        await self._store(outbox.release, lease, failing_since_ms, now_ms() + pause_ms)

    async def _send_round(self, lease: Lease, receiver: Receiver) -> bool:
        """Whether all went well. A notice that is refused holds up only its own alarm."""
        refused: set[str] = set()
        while notice := await self._store(outbox.next_notice, lease, refused):
            outcome = await self._send_under_lease(lease, receiver, notice)
            await self._store(outbox.note_attempt, lease, notice, outcome, now_ms())
            if not outcome.delivered:
                log.warning("delivery failed", destination=lease.destination_id, id=notice.id, result=outcome.result)
                refused.add(notice.alarm.alarm_id if notice.alarm else notice.id)
            if not outcome.answered or len(refused) >= _REFUSALS_PER_ROUND or not await self._renew(lease):
                break
        return not refused

    async def _send_under_lease(self, lease: Lease, receiver: Receiver, notice: Notice) -> Outcome:
        sending = asyncio.create_task(_send(receiver, notice))
        renew_every_s = self.lease_ms / 1000 / 3
        try:
            while True:
                await asyncio.wait([sending], timeout=renew_every_s)
                if sending.done():
                    return sending.result()
                await self._renew(lease)
        finally:
            sending.cancel()

    async def _renew(self, lease: Lease) -> bool:
        return await self._store(outbox.renew, lease, now_ms() + self.lease_ms)

    async def _store(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def in_transaction() -> T:
            with self.backend.engine.begin() as connection:
                limit_idle_time(connection)
                return query(connection, *args, **kwargs)

        return await asyncio.to_thread(in_transaction)


async def _send(receiver: Receiver, notice: Notice) -> Outcome:
    """A channel that is faulty, or gone after a roll-back, must not end the process that raises alarms."""
    if receiver.channel not in CHANNELS:
        return Outcome(False, f"This release has no channel '{receiver.channel}'", answered=False)
    try:
        return await channel_named(receiver.channel)(receiver.address, receiver.secret).send(notice)
    except Exception as error:  # its text may quote the address
        return Outcome(False, f"Could not send: {type(error).__name__}", answered=False)
