"""The input topic: the public body, keyed by site."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.runtime.service import Backend, Record, Unavailable
from firedamp_ingest.sources.body import read_aside
from firedamp_ingest.sources.sites import Sites

RETRY_S = 1.0


async def follow_input(backend: Backend) -> None:
    """A batch is committed only once all of it is durable on `received` or among the dead letters."""
    sites = Sites(backend.engine)
    async for batch in backend.input_batches():
        by_site = defaultdict(list)
        for record in batch:
            by_site[record.site].append(record)
        await asyncio.gather(*(_take_in_order(backend, sites, records) for records in by_site.values()))


async def _take_in_order(backend: Backend, sites: Sites, records: Iterable[Record]) -> None:
    for record in records:
        while True:
            try:
                await _take(backend, sites, record)
                break
            except Unavailable:
                await asyncio.sleep(RETRY_S)


async def _take(backend: Backend, sites: Sites, record: Record) -> None:
    if (site := await sites.find(record.site)) is None:
        return await backend.dead_letter(record, "The record's key must be the id of a published site.")
    try:
        pieces, receipt = await read_aside(record.value, site, now_ms())
    except InputError as error:
        return await backend.dead_letter(record, str(error))
    for piece in pieces:
        await backend.submit(site.site, piece)
    # Nobody waits for an answer here, so the receipt goes where an operator looks for lost input.
    if receipt.problems or receipt.unknown_sensors:
        await backend.dead_letter(record, f"Only partly read: {receipt.model_dump_json(exclude_defaults=True)}")
    return None
