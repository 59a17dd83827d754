"""The input topic: the public body, keyed by site.

Sites share partitions, so the topic is read ahead into a line for each site, and a long line holds up no other.
"""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field

import numpy as np

from firedamp.clock import now_ms
from firedamp.outages import TopicLost, Unavailable
from firedamp.runtime import metrics
from firedamp.runtime.backend import Backend
from firedamp.runtime.flow import LeakyBucket, Rate
from firedamp.runtime.records import Record, dead_letter
from firedamp.schemas.blocks import join
from firedamp.schemas.ingest import ReadingsLost, Received, Sender
from firedamp.schemas.reasons import Code, Reason
from firedamp.site import Site
from firedamp_ingest.intake.body import SMALL_BODY_BYTES, Refusal, read_body_async
from firedamp_ingest.intake.losses import LossReporter
from firedamp_ingest.intake.pieces import pieces
from firedamp_ingest.intake.sites import SiteCache
from firedamp_ingest.intake.unpack import unpacked_bytes
from firedamp_ingest.stage import Ingest
from firedamp_presentation.sentences import worded

SITE_BYTES = Rate(1_000_000, burst=32_000_000)
RECORD_BYTES = 500  # what a record costs beyond its size
EXCESS_BYTES = 64_000_000  # that a site may have waiting beyond its rate
READ_AHEAD_BYTES = 192_000_000  # more than one site's bursts and excess, so that it cannot stop the reading
TURN_BYTES = 250_000  # of one site, before the others have their turn
RETRY_S = 1.0
SENDER = Sender("input")

NO_SITE = "The record's key must be the id of a published site."
TOO_FAST = "This site writes faster than its limit. Send the record again later."
# Causes of a loss, for the dispatcher.
FLOOD = Code.SENT_TOO_FAST()
INPUT_LOST = Code.RECORDS_LOST()

_BACKFILL = re.compile(rb'"backfill"\s*:\s*true')


@dataclass
class _Line:
    """One site's records, in order. Each stays until it is durable, on `received` or among the dead letters."""

    turn: list[Record] = field(default_factory=list)  # being taken
    waiting: deque[tuple[Record, bool]] = field(default_factory=deque)  # with whether it is past the site's rate
    waiting_bytes: int = 0
    excess_bytes: int = 0
    latest_ms: int = 0
    # Small and large bodies are counted apart, so that a site's backfill cannot shut out its live readings.
    buckets: dict[bool, LeakyBucket] = field(default_factory=lambda: defaultdict(lambda: LeakyBucket(SITE_BYTES)))
    worker: asyncio.Task[None] | None = None

    def __iter__(self) -> Iterator[Record]:
        yield from self.turn
        yield from (record for record, _ in self.waiting)

    def add(self, record: Record) -> None:
        """The rate is by the broker's clock, so a backlog is no flood, and a record read again costs nothing."""
        excess = False
        if record.sent_ms >= self.latest_ms:
            self.latest_ms, sent_s = record.sent_ms, record.sent_ms / 1000
            bucket = self.buckets[unpacked_bytes(record.value) <= SMALL_BODY_BYTES]
            if not (excess := bucket.wait_s(sent_s) > 0):
                bucket.add(_cost(record), sent_s)
        self.waiting.append((record, excess))
        self.waiting_bytes += _cost(record)
        self.excess_bytes += excess * _cost(record)

    def shed(self) -> list[Record]:
        """Takes out the oldest of too great an excess. The newest readings say how the mine is now."""
        shed, kept = [], []
        while self.excess_bytes > EXCESS_BYTES:
            record, excess = self.waiting.popleft()
            if excess:
                shed.append(record)
                self.waiting_bytes -= _cost(record)
                self.excess_bytes -= _cost(record)
            else:
                kept.append((record, excess))
        self.waiting.extendleft(reversed(kept))
        return shed

    async def work_off(self, backend: Backend, sites: SiteCache, losses: LossReporter) -> None:
        while self.waiting:
            turn_bytes = 0
            while self.waiting and turn_bytes < TURN_BYTES:
                record, excess = self.waiting.popleft()
                self.turn.append(record)
                turn_bytes += _cost(record)
                self.excess_bytes -= excess * _cost(record)
            await _take_with_retries(backend, sites, self.turn, losses)
            self.turn, self.waiting_bytes = [], self.waiting_bytes - turn_bytes


class _Expiries:
    """Whose records expired unread is not known, so each site that goes on writing to their partition is told."""

    def __init__(self, sites: SiteCache, losses: LossReporter) -> None:
        self._sites, self._losses = sites, losses
        self._until_ms: dict[tuple[int, str], int] = {}  # by partition and site

    async def note(self, first: Record) -> None:
        self._until_ms |= {(first.partition, site): first.sent_ms for site in await self._sites.all()}

    def report(self, batch: list[Record]) -> None:
        for record in batch if self._until_ms else ():
            if end_ms := self._until_ms.pop((record.partition, record.site), None):
                self._losses.report(record.site, _loss(INPUT_LOST, end_ms - 1, end_ms))


async def follow_input(backend: Backend) -> None:
    sites, losses, lines = SiteCache(backend.engine), LossReporter(backend), defaultdict[str, _Line](_Line)
    expiries = _Expiries(sites, losses)

    def unfinished() -> Iterator[Record]:
        return (record for line in lines.values() for record in line)

    try:
        async with (
            asyncio.TaskGroup() as workers,
            aclosing(backend.input_batches(unfinished, expiries.note)) as batches,
        ):
            async for batch in batches:
                known = await sites.among({record.site for record in batch})
                refusals = [(record, NO_SITE) for record in batch if record.site not in known]
                expiries.report(batch)
                for record in batch:
                    if record.site in known:
                        lines[record.site].add(record)
                for site, line in lines.items():
                    shed = line.shed()
                    refusals += [(record, TOO_FAST) for record in shed]
                    if live_ms := [record.sent_ms for record in shed if not _BACKFILL.search(record.value)]:
                        losses.report(site, _loss(FLOOD, min(live_ms), max(live_ms)))
                    if line.waiting and (line.worker is None or line.worker.done()):
                        line.worker = workers.create_task(line.work_off(backend, sites, losses))
                await _dead_letter(backend, refusals)
                while sum(line.waiting_bytes for line in lines.values()) > READ_AHEAD_BYTES:
                    await asyncio.sleep(0.1)
    except* Unavailable as outages:
        for site, line in lines.items() if outages.subgroup(TopicLost) else ():
            since_ms = next((record.sent_ms for record in line), line.latest_ms)
            losses.report(site, _loss(INPUT_LOST, since_ms, max(since_ms, now_ms())))
        raise outages.exceptions[0] from None


async def _dead_letter(backend: Backend, refusals: list[tuple[Record, str]]) -> None:
    """Sets aside records that cannot be used, each with its reason. Raises Unavailable."""
    if refusals:
        await backend.post([dead_letter(record, Ingest.name, reason) for record, reason in refusals])
        metrics.dead_letters.labels(Ingest.name).inc(len(refusals))


def _loss(cause: Reason, start_ms: int, end_ms: int) -> ReadingsLost:
    return ReadingsLost(**worded(cause=cause), start_ms=start_ms, end_ms=end_ms)


def _cost(record: Record) -> int:
    return len(record.value) + RECORD_BYTES


async def _take_with_retries(backend: Backend, sites: SiteCache, records: list[Record], losses: LossReporter) -> None:
    site = (await sites.all())[records[0].site]
    messages, refusals = await _read(site, records, losses)
    while True:
        try:
            while messages:
                await backend.submit(site.site, messages[0])
                del messages[0]
            return await _dead_letter(backend, refusals)
        except Unavailable:
            await asyncio.sleep(RETRY_S)


async def _read(
    site: Site, records: list[Record], losses: LossReporter
) -> tuple[list[Received], list[tuple[Record, str]]]:
    parts: list[Received] = []
    refusals = []
    for record in records:
        received_ms = max(0, min(record.sent_ms, now_ms()))  # or a backlog would pass for a clock that is behind
        try:
            read, receipt = await read_body_async(record.value, site, received_ms, SENDER)
        except Refusal as refusal:
            read, loss = list(refusal.pieces), refusal.loss
            refusals.append((record, str(refusal)))
        else:
            loss = receipt.loss
            # Nobody waits for an answer here, so the receipt goes where an operator looks for lost input.
            if receipt.problems or receipt.unknown_sensors:
                refusals.append((record, f"Only partly read: {receipt.model_dump_json(exclude_defaults=True)}"))
        parts += read
        if loss:
            losses.report(site.site, loss)
    return [piece for run in _runs(parts) for piece in _joined(site, run)], refusals


def _runs(parts: list[Received]) -> list[list[Received]]:
    """A backlog of single frames travels on as a few large messages. No frame is merged with another, or moved."""
    runs: list[list[Received]] = []
    for part in parts:
        if runs and _continues(runs[-1][-1], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    return runs


def _continues(first: Received, second: Received) -> bool:
    """Gateways that share a sender's name are told apart by the sensors that each message has."""
    return (
        bool(len(first) and len(second) and first.times_ms[-1] < second.times_ms[0])
        and all(getattr(first, name) == getattr(second, name) for name in ("backfill", "sender", "unknown_sensors"))
        and np.array_equal(np.isnan(first.values).all(axis=1), np.isnan(second.values).all(axis=1))
    )


def _joined(site: Site, run: list[Received]) -> list[Received]:
    if len(run) == 1:
        return run
    whole, last = join(run), run[-1]
    marks = last.received_ms, last.backfill, last.sender, last.unknown_sensors
    return pieces(site, whole.times_ms, whole.values, whole.quality, *marks)
