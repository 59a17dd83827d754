"""Empties the outbox. Each recipient has a task of its own, so a dead one delays no other."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar
from uuid import uuid4

import structlog
from msgspec.structs import replace
from sqlalchemy import Connection

from firedamp.channels import CHANNELS, channel_named
from firedamp.channels.base import Notice, Outcome
from firedamp.clock import now_ms
from firedamp.runtime.backend import Backend
from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.reasons import Reason
from firedamp.site import Site
from firedamp.site.languages import find_language
from firedamp.store.progress import limit_idle_time
from firedamp_alert_grader.notifications import health, outbox
from firedamp_alert_grader.notifications.order import in_order_of_trying
from firedamp_alert_grader.notifications.outbox import Delivery, Lease, Receiver, Recipient
from firedamp_presentation.language import use_language
from firedamp_presentation.notices import notice_text
from firedamp_presentation.sentences import worded

P = ParamSpec("P")
T = TypeVar("T")

log = structlog.get_logger()
_TIDY_EVERY_S = 3600
_RESTATE_EVERY_S = 10
_REFUSALS_PER_ROUND = 3
_CONNECTIONS_PER_DESTINATION = 3  # mail servers limit how many one account may have


@dataclass
class NotificationSender:
    backend: Backend
    poll_ms: int = 250
    lease_ms: int = 6_000  # how long a dead sender keeps a recipient waiting
    shortest_pause_ms: int = 1_000
    longest_pause_ms: int = 10_000
    dead_after_ms: int = 60_000
    _connections: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(_CONNECTIONS_PER_DESTINATION))
    )

    async def deliver(self) -> None:
        rounds: dict[Recipient, asyncio.Task[None]] = {}
        try:
            while True:
                for name in [name for name, task in rounds.items() if task.done()]:
                    rounds.pop(name).result()  # the runner deals with an outage
                for name in await self._store(outbox.recipients_with_work, now_ms()):
                    if name not in rounds:
                        rounds[name] = asyncio.create_task(self._serve(Lease(name, uuid4().hex)))
                await asyncio.sleep(self.poll_ms / 1000)
        finally:
            for task in rounds.values():
                task.cancel()
            await asyncio.gather(*rounds.values(), return_exceptions=True)

    async def report_health(self) -> None:
        """Says each change at once. It restates what the alarm list may have wrong, so a lost message heals."""
        reported: dict[health.FaultKey, Reason | None] = {}
        restate_at_s = 0.0
        while True:
            found = await self._store(health.find_faults, self.backend.secret_key, now_ms() - self.dead_after_ms)
            due = {fault for fault, what in found.items() if what != reported.get(fault)}
            if time.monotonic() >= restate_at_s:
                restate_at_s = time.monotonic() + _RESTATE_EVERY_S
                alarmed = await self._store(health.sites_with_system_alarms)
                due |= {fault for fault, what in found.items() if what or fault.site in alarmed}
            for fault in due:
                what = found[fault]
                condition = SystemCondition(key=fault.key, active=bool(what), wall_ms=now_ms(), **worded(what=what))
                await self.backend.submit(fault.site, condition)
            reported = found
            await asyncio.sleep(self.shortest_pause_ms / 1000)

    async def tidy(self) -> None:
        while True:
            await self._store(outbox.tidy, now_ms())
            await asyncio.sleep(_TIDY_EVERY_S)

    async def _serve(self, lease: Lease) -> None:
        receiver = await self._store(outbox.claim, lease, self.backend.secret_key, now_ms(), now_ms() + self.lease_ms)
        if receiver is None:
            return
        failing_since_ms, pause_ms = None, 0
        await self._send_round(lease, receiver)
        if await self._store(outbox.has_refused_notices, lease):  # a test that failed is not one: it is tried once
            # Pausing for as long as it has been failing doubles the pause each time.
            failing_since_ms = receiver.failing_since_ms or now_ms()
            pause_ms = min(max(now_ms() - failing_since_ms, self.shortest_pause_ms), self.longest_pause_ms)
        await self._store(outbox.release, lease, failing_since_ms, now_ms() + pause_ms)

    async def _send_round(self, lease: Lease, receiver: Receiver) -> None:
        """A notice that is refused holds up no other alarm, and no graver notice of its own."""
        every_change = _wants_every_change(receiver)
        refused: set[int] = set()  # numbers of deliveries
        stuck: set[int] = set()  # those of each backlog in which all that is worth trying was refused
        stuck_backlogs = 0
        # After the most urgent backlogs, one more gets its turn, so that none waits for ever behind them.
        while backlog := await self._store(
            outbox.next_backlog, lease, stuck, by_turn=stuck_backlogs == _REFUSALS_PER_ROUND
        ):
            choices = [it for it in in_order_of_trying(backlog, every_change, now_ms()) if it.number not in refused]
            if not choices:
                stuck |= {it.number for it in backlog}
                stuck_backlogs += 1
                if stuck_backlogs > _REFUSALS_PER_ROUND:
                    break
                continue
            outcome = await self._attempt(lease, receiver, choices[0])
            if not outcome.delivered:
                refused.add(choices[0].number)
            if not outcome.reached or not await self._renew(lease):
                break

    async def _attempt(self, lease: Lease, receiver: Receiver, delivery: Delivery) -> Outcome:
        outcome = await self._send_under_lease(lease, receiver, delivery.notice)
        await self._store(outbox.note_attempt, lease, delivery, outcome, now_ms())
        if not outcome.delivered:
            who = {"destination": lease.of.destination_id, "recipient": lease.of.recipient}
            log.warning("delivery failed", **who, id=delivery.notice.id, result=outcome.result)
        return outcome

    async def _send_under_lease(self, lease: Lease, receiver: Receiver, notice: Notice) -> Outcome:
        async def send_in_turn() -> Outcome:
            async with self._connections[lease.of.destination_id]:
                return await _send(receiver, lease.of.recipient, *await self._store(outbox.with_context, notice))

        sending = asyncio.create_task(send_in_turn())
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


def _wants_every_change(receiver: Receiver) -> bool:
    try:
        return channel_named(receiver.channel).every_change
    except Exception:  # `_send` reports it
        return True


async def _send(receiver: Receiver, recipient: str, notice: Notice, site: Site | None) -> Outcome:
    """A channel that is faulty, or gone after a roll-back, must not end the process that raises alarms."""
    if receiver.channel not in CHANNELS:
        return Outcome(False, f"This release has no channel '{receiver.channel}'", reached=False)
    if (credentials := receiver.credentials) is None:
        return Outcome(False, "The secret key is missing or has changed", reached=False)
    try:
        with use_language(find_language(receiver.language) or (site.language if site else "en")):
            notice = replace(notice, text=notice.text or notice_text(notice, now_ms(), site))
        return await channel_named(receiver.channel)(credentials.address, credentials.secret, recipient).send(notice)
    except Exception as error:  # its text may quote the address
        return Outcome(False, f"Could not send: {type(error).__name__}", reached=False)
