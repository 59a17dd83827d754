"""The input topic: the public body, keyed by site."""

import asyncio
from collections import defaultdict
from itertools import groupby

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.runtime.service import Backend, Record, Unavailable
from firedamp.schemas.blocks import join
from firedamp.schemas.ingest import Received
from firedamp.site import Site
from firedamp_ingest.sources.body import read_aside
from firedamp_ingest.sources.intake import pieces
from firedamp_ingest.sources.sites import Sites

RETRY_S = 1.0


async def follow_input(backend: Backend) -> None:
    """A batch is committed only once all of it is durable, on `received` or among the dead letters."""
    sites = Sites(backend.engine)
    async for batch in backend.input_batches():
        by_site = defaultdict(list)
        for record in batch:
            by_site[record.site].append(record)
        await asyncio.gather(*(_take_with_retries(backend, sites, records) for records in by_site.values()))


async def _take_with_retries(backend: Backend, sites: Sites, records: list[Record]) -> None:
    while True:
        try:
            return await _take(backend, await sites.find(records[0].site), records)
        except Unavailable:
            await asyncio.sleep(RETRY_S)


async def _take(backend: Backend, site: Site | None, records: list[Record]) -> None:
    refusals = [(record, "The record's key must be the id of a published site.") for record in records]
    if site:
        messages, refusals = await _read(site, records)
        for message in messages:
            await backend.submit(site.site, message)
    for record, reason in refusals:
        await backend.dead_letter(record, reason)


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
