"""Fills each stored frame with the last value of sensors that send only changes, so that maxima and means are true."""

from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection, Engine

from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp.store.history.block import FORWARD_FILLED, SeriesBlock
from firedamp.store.history.reading import SeriesReader, read_head
from firedamp.store.setups import stored_site
from firedamp.store.tables import SeriesTables

_SITES = WeakKeyDictionary[Engine, dict[tuple[str, int], Site]]()  # a version never changes


class ForwardFiller:
    """For the blocks of one transaction. It takes up each stream from what is stored."""

    def __init__(self, connection: Connection, tables: SeriesTables) -> None:
        self._connection = connection
        self._tables = tables
        self._streams: dict[tuple[str, str], Unchanged] = {}

    def fill(self, envelope: Envelope[Message], frames: Frames) -> SeriesBlock:
        site = self._site(envelope.site, envelope.site_version) if envelope.site_version else None
        if site is None or not site.changes_only or frames.sensors != site.names:
            return SeriesBlock.of(frames)
        stream = envelope.site, envelope.lane
        if stream not in self._streams:
            self._streams[stream] = self._resume(site, envelope.lane, int(frames.times_ms[0]))
        block = SeriesBlock.of(self._streams[stream].repeat(site, frames))
        block.cells[1] += FORWARD_FILLED * (frames.quality == Quality.MISSING.value)
        return block

    def _site(self, name: str, version: int) -> Site:
        known = _SITES.setdefault(self._connection.engine, {})
        if (name, version) not in known:
            known[name, version] = stored_site(self._connection, name, version)
        return known[name, version]

    def _resume(self, site: Site, lane: str, first_ms: int) -> Unchanged:
        if lane:
            reader = SeriesReader(self._connection, self._tables, site.site, site.names)
            before = reader.frames(first_ms - site.source_silent_after_ms, first_ms).cells
        else:
            before = read_head(self._connection, self._tables, site.site).only(site.names).cells[1:3]
        if not before.size:
            return Unchanged()
        last = zip(site.names, *before[..., -1].tolist(), strict=True)
        return Unchanged({name: (value, int(quality)) for name, value, quality in last if not np.isnan(quality)})
