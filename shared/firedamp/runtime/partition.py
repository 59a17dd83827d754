"""One partition of the topic that a service follows: the processors of its sites, and what must be committed for them.

Results are committed with every batch, but a state only now and then. After a restart, the records between a site's
checkpoint and the cursor go through the stage again, and their outputs are thrown away.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import structlog
from sqlalchemy import Connection

from firedamp.clock import now_ms
from firedamp.runtime import metrics
from firedamp.runtime.catch_up import next_missed
from firedamp.runtime.checkpoint import Checkpoint, read_checkpoint
from firedamp.runtime.records import Bounds, Outgoing, Record, dead_letter
from firedamp.runtime.service import Service
from firedamp.runtime.setups import SetupSource
from firedamp.runtime.site_processor import SetupLost, SiteProcessor
from firedamp.schemas.base import LONG_AGO_MS, Block, Level, Message
from firedamp.schemas.control import SetupChanged
from firedamp.schemas.envelope import EVERY_SITE, Envelope
from firedamp.schemas.ingest import ReadingsLost
from firedamp.schemas.reader import Malformed, decode_record
from firedamp.schemas.reasons import Code, Reason
from firedamp.store.progress import (
    Cursor,
    load_checkpoints,
    load_cursor,
    move_cursor,
    partition_sites,
    save_checkpoints,
)

SAVE_EVERY_MS = 30_000
SAVE_IN_TURNS = 10  # all sites' states at once would hold up alarms
SAVE_EVERY_BYTES = 16 * 2**20  # bounds the time that a restart takes in the middle of a backfill
LOST_SETUP_WARNING_MS = 86_400_000

log = structlog.get_logger()


class _UnknownSetup(Malformed):
    pass


@dataclass
class BatchOutput:
    outputs: list[Envelope[Message]] = field(default_factory=list)
    dead_letters: list[Outgoing] = field(default_factory=list)


class Partition:
    def __init__(
        self, connection: Connection, service: Service, number: int, bounds: Bounds, setups: SetupSource
    ) -> None:
        self._service, self._setups = service, setups
        self.cursor = load_cursor(connection, service.name, number, bounds.log_id)
        stored = load_checkpoints(connection, service.name, number)
        self.processors = {site: self._processor(site, read_checkpoint(content)) for site, content in stored.items()}
        self.next_offset = self.cursor.replay_offset
        self.last_sent_ms: int | None = None
        self._unsaved_from: dict[str, int] = {}
        self._unsaved_bytes = 0
        self._save_soon: set[str] = set()
        self._saved_ms = now_ms()
        intact = bounds.first_offset <= self.cursor.replay_offset and self.cursor.next_offset <= bounds.end_offset
        if self.cursor.log_id != bounds.log_id or not intact:
            self._start_over(connection, bounds)
        self._behind = [
            site for site, processor in self.processors.items() if processor.checkpoint.missed_since_ms is not None
        ]

    @property
    def catching_up(self) -> bool:
        """While this holds, `catch_up` is to be called instead of `handle`."""
        return bool(self._behind)

    def catch_up(self, connection: Connection, batch: BatchOutput) -> None:
        """Gives one site the next of the messages that the topic has lost and the store still has."""
        site = self._behind[-1]
        processor = self.processors[site]
        if missed := next_missed(connection, site, processor.checkpoint, readings=self._service.catches_up):
            batch.outputs += processor.handle([missed], now_ms())
            self._save_soon.add(site)
        else:
            self._behind.pop()

    def handle(self, records: Sequence[Record], batch: BatchOutput) -> None:
        records = [record for record in records if record.offset >= self.next_offset]
        if records:
            self._step([record for record in records if record.offset < self.cursor.next_offset], BatchOutput())
            self._step([record for record in records if record.offset >= self.cursor.next_offset], batch)
            self.next_offset, self.last_sent_ms = records[-1].offset + 1, records[-1].sent_ms
            self._unsaved_bytes += sum(len(record.value) for record in records)

    def commit(self, connection: Connection, wall_ms: int, lag_ms: int | None, *, stopping: bool) -> None:
        """`lag_ms` is None while the topic is out of reach. If the transaction fails, throw this object away."""
        moved = self.cursor.cut_off() if lag_ms is None else replace(self.cursor, beat_ms=wall_ms, lag_ms=lag_ms)
        states = {}
        if self.next_offset >= self.cursor.next_offset:
            self._save_soon.update(self._due_for_saving(wall_ms, stopping=stopping))
            states = {site: self.processors[site].dump(self.next_offset) for site in self._save_soon}
            self._unsaved_from = {site: offset for site, offset in self._unsaved_from.items() if site not in states}
            self._save_soon.clear()
            replay_offset = min(self._unsaved_from.values(), default=self.next_offset)
            moved = replace(moved, next_offset=self.next_offset, replay_offset=replay_offset)
        self._write(connection, moved, states)

    def _due_for_saving(self, wall_ms: int, *, stopping: bool) -> Iterable[str]:
        """Sites take turns, those that have waited longest first, so that each is saved every SAVE_EVERY_MS."""
        if stopping or self._unsaved_bytes >= SAVE_EVERY_BYTES:
            count = len(self._unsaved_from)
        else:
            sites = max(len(self.processors), 1)
            count = sites * abs(wall_ms - self._saved_ms) // SAVE_EVERY_MS
            if count < sites / SAVE_IN_TURNS:
                return ()
        self._saved_ms = wall_ms
        self._unsaved_bytes -= self._unsaved_bytes * count // max(len(self._unsaved_from), count, 1)
        return islice(self._unsaved_from, count)

    def _write(self, connection: Connection, cursor: Cursor, states: dict[str, bytes]) -> None:
        move_cursor(connection, self.cursor, cursor)
        save_checkpoints(connection, cursor.service, cursor.partition, states)
        self.cursor = cursor

    def _step(self, records: Sequence[Record], batch: BatchOutput) -> None:
        # For each site, runs of messages with the time of their first. A setup begins one, as its time is needed.
        runs: dict[str, list[tuple[list[Envelope[Message]], int]]] = defaultdict(list)
        for record in records:
            try:
                deliveries = self._deliveries(record)
            except Malformed as error:
                batch.dead_letters.append(dead_letter(record, self._service.name, str(error)))
                deliveries = self._in_place_of(record, error)
            for site, envelope in deliveries:
                checkpoint = self.processors[site].checkpoint
                if record.offset < checkpoint.next_offset:
                    continue
                if checkpoint.missed_since_ms is not None:
                    runs[site].append((self._after_gap(site, checkpoint.missed_since_ms, record), record.sent_ms))
                    checkpoint.missed_since_ms = None
                if site not in runs or isinstance(envelope.body, SetupChanged):
                    runs[site].append(([], record.sent_ms))
                runs[site][-1][0].append(envelope)
                self._unsaved_from.setdefault(site, record.offset)

        handled = [envelope for envelopes, _ in chain.from_iterable(runs.values()) for envelope in envelopes]
        metrics.count_handled(self._service.name, handled)
        for site, site_runs in runs.items():
            outputs = [
                one for envelopes, sent_ms in site_runs for one in self.processors[site].handle(envelopes, sent_ms)
            ]
            batch.outputs += outputs
            # Alarms, events and the like never depend on a replay, which a later release might not repeat exactly.
            if any(not isinstance(envelope.body, Block | Level) for envelope in outputs):
                self._save_soon.add(site)

    def _in_place_of(self, record: Record, error: Malformed) -> list[tuple[str, Envelope[Message]]]:
        """The message that tells a stage which `reports_losses` of a record that could not be used."""
        if not self._service.reports_losses or record.site not in self.processors:
            return []
        body: Message
        if isinstance(error, _UnknownSetup):
            body = SetupLost(warn_until_ms=now_ms() + LOST_SETUP_WARNING_MS)
        else:
            body = _lost(Code.UNREADABLE_RECORD(), record.sent_ms, record.sent_ms)
        return [(record.site, Envelope(id="lost", site=record.site, body=body))]

    def _after_gap(self, site: str, since_ms: int, first: Record) -> list[Envelope[Message]]:
        self._save_soon.add(site)
        if not self._service.reports_losses:
            return []
        lost = _lost(Code.RECORDS_LOST(), min(since_ms, first.sent_ms), first.sent_ms)
        return [Envelope(id="lost", site=site, body=lost)]

    def _deliveries(self, record: Record) -> list[tuple[str, Envelope[Message]]]:
        envelope = decode_record(record.topic, record.site, record.value)
        if envelope is None:
            metrics.unknown_messages.labels(self._service.name).inc()
            return []
        site, body = envelope.site, envelope.body
        if isinstance(body, SetupChanged) and not self._setups.is_stored(site, body):
            raise _UnknownSetup("The store has no such setup")
        if site == EVERY_SITE:
            return [(site, envelope) for site in self.processors]
        if site in self.processors:
            return [(site, envelope)]

        setup = body if isinstance(body, SetupChanged) else self._setups.current(site)
        if setup is None:
            raise Malformed("No site file has been published for this site")
        # The processor loads the models when it is handed the setup, where it can say that one fails.
        self.processors[site] = self._new_processor(site, setup.site_version)
        self._save_soon.add(site)
        introduction = [] if setup is body else [(site, Envelope[Message](id=envelope.id, site=site, body=setup))]
        return [*introduction, (site, envelope)]

    def _new_processor(self, site: str, site_version: int) -> SiteProcessor:
        return self._processor(
            site, Checkpoint(setup=SetupChanged(site_version=site_version), last_frame_ms=LONG_AGO_MS)
        )

    def _processor(self, site: str, checkpoint: Checkpoint) -> SiteProcessor:
        assert self._service.stage is not None
        setups = self._setups
        return SiteProcessor(self._service.name, self._service.stage, site, checkpoint, setups.fetch, setups.versions)

    def _start_over(self, connection: Connection, bounds: Bounds) -> None:
        """The topic is new, or has lost records that were still needed. The states are kept."""
        old, first = self.cursor, bounds.first_offset
        if self.processors:
            log.warning("offsets no longer hold; going on from the topic's first record", cursor=old)
        if self._service.catches_up:
            unheard = [site for site in partition_sites(connection, old.partition) if site not in self.processors]
            self.processors |= {site: self._new_processor(site, 1) for site in unheard}
        # Where a topic has only lost its oldest records, what was done of the others is not done again.
        same_offsets = old.log_id == bounds.log_id and old.next_offset <= bounds.end_offset
        states = {}
        for site, processor in self.processors.items():
            checkpoint = processor.checkpoint
            checkpoint.first_number = None
            if checkpoint.missed_since_ms is None:
                checkpoint.missed_since_ms = old.current_ms
            states[site] = processor.dump(max(first, checkpoint.next_offset) if same_offsets else first)
        self.next_offset, next_offset = first, max(first, old.next_offset) if same_offsets else first
        self._write(
            connection, replace(old, log_id=bounds.log_id, next_offset=next_offset, replay_offset=first), states
        )


def _lost(cause: Reason, start_ms: int, end_ms: int) -> ReadingsLost:
    return ReadingsLost(cause=str(cause), cause_code=cause, start_ms=start_ms, end_ms=end_ms)
