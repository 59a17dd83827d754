"""The input topic: the public body, keyed by site.

Sites share partitions, so the topic is read ahead into a line for each site, and a long line holds up no other.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import groupby

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.runtime.backend import Backend
from firedamp.runtime.records import Record
from firedamp.schemas.blocks import join
from firedamp.schemas.ingest import Received
from firedamp.site import Site
from firedamp_ingest.intake.allowance import Allowance
from firedamp_ingest.intake.body import SMALL_BODY_BYTES, read_aside
from firedamp_ingest.intake.pieces import pieces
from firedamp_ingest.intake.sites import Sites

BYTES_PER_S = 1_000_000
BURST_S = 32.0
RECORD_BYTES = 500  # what a record costs beyond its size
READ_AHEAD_BYTES = 128_000_000  # more than one site's bursts, so that it cannot stop the reading
TURN_BYTES = 250_000  # of one site, before the others have their turn
RETRY_S = 1.0

NO_SITE = "The record's key must be the id of a published site."
TOO_FAST = "This site writes faster than its limit. Send the record again later."


@dataclass
class _Line:
    """One site's records, in order. Each stays until it is durable, on `received` or among the dead letters."""

    records: deque[Record] = field(default_factory=deque)
    waiting_bytes: int = 0
    latest_ms: int = 0
    # Small and large bodies are counted apart, so that a site's backfill cannot shut out its live readings.
    allowances: dict[bool, Allowance] = field(default_factory=lambda: defaultdict(_allowance))
    worker: asyncio.Task[None] | None = None

    def admit(self, record: Record) -> bool:
        """By the broker's clock, so that a backlog is no flood, and a record that is read again costs nothing."""
        if record.sent_ms >= self.latest_ms:
            self.latest_ms, allowance = record.sent_ms, self.allowances[len(record.value) <= SMALL_BODY_BYTES]
            if allowance.wait_s(record.sent_ms / 1000):
                return False
            allowance.spend(_cost(record), record.sent_ms / 1000)
        self.records.append(record)
        self.waiting_bytes += _cost(record)
        return True

    async def work_off(self, backend: Backend, sites: Sites) -> None:
        while turn := list(self._next_turn()):
            await _take_with_retries(backend, sites, turn)
            self.waiting_bytes -= sum(_cost(self.records.popleft()) for _ in turn)

    def _next_turn(self) -> Iterator[Record]:
        left = TURN_BYTES
        for record in self.records:
            yield record
            if (left := left - _cost(record)) <= 0:
                return


async def follow_input(backend: Backend) -> None:
    sites, lines = Sites(backend.engine), defaultdict[str, _Line](_Line)

    def unfinished() -> Iterator[Record]:
        return (record for line in lines.values() for record in line.records)

    try:
        async with asyncio.TaskGroup() as workers, aclosing(backend.input_batches(unfinished)) as batches:
            async for batch in batches:
                known = await sites.among({record.site for record in batch})
                refusals = [(record, NO_SITE) for record in batch if record.site not in known]
                refusals += [(it, TOO_FAST) for it in batch if it.site in known and not lines[it.site].admit(it)]
                for line in lines.values():
                    if line.records and (line.worker is None or line.worker.done()):
                        line.worker = workers.create_task(line.work_off(backend, sites))
                await backend.dead_letters(refusals)
                while sum(line.waiting_bytes for line in lines.values()) > READ_AHEAD_BYTES:
                    await asyncio.sleep(0.1)
    except* Unavailable as outages:
        raise outages.exceptions[0] from None


def _allowance() -> Allowance:
    return Allowance(BYTES_PER_S, BURST_S)


def _cost(record: Record) -> int:
    return len(record.value) + RECORD_BYTES


async def _take_with_retries(backend: Backend, sites: Sites, records: list[Record]) -> None:
    while True:
        try:
            site = (await sites.all())[records[0].site]
            messages, refusals = await _read(site, records)
            for message in messages:
                await backend.submit(site.site, message)
            return await backend.dead_letters(refusals)
        except Unavailable:
            await asyncio.sleep(RETRY_S)


async def _read(site: Site, records: list[Record]) -> tuple[list[Received], list[tuple[Record, str]]]:
    parts, refusals, received_ms = [], [], now_ms()
    for record in records:
        try:
            read, receipt = await read_aside(record.value, site, received_ms)
        except InputError as error:
            refusals.append((record, str(error)))
            continue
        parts += read
        # Nobody waits for an answer here, so the receipt goes where an operator looks for lost input.
        if receipt.problems or receipt.unknown_sensors:
            refusals.append((record, f"Only partly read: {receipt.model_dump_json(exclude_defaults=True)}"))

    # A backlog of single frames travels on as a few large messages.
    messages = []
    for backfill, run in groupby(parts, lambda part: part.backfill):
        whole = join(list(run))
        messages += pieces(site, whole.times_ms, whole.values, whole.quality, received_ms, backfill)
    return messages, refusals
