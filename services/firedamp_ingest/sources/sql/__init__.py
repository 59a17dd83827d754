"""Polling a table or view in a mine's database. Nothing is ever written to it."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from pydantic import ValidationError

from firedamp.errors import InputError
from firedamp.site import Site
from firedamp.site.source import SqlSettings
from firedamp_ingest.intake.browsing import Browsed, BrowseRequest, FoundSensor
from firedamp_ingest.intake.devices import Device, Link
from firedamp_ingest.intake.threads import DeviceThreads
from firedamp_ingest.sources.found import number_in
from firedamp_ingest.sources.sql.poller import Poller
from firedamp_ingest.sources.sql.table import MineTable, guess_settings, open_database

_SAMPLE_CELLS = 200_000


def devices(site: Site) -> list[Device]:
    return [Device(f"sql {it.url} {it.table}", partial(_poll, it), tuple(_tags(site, it))) for it in site.source.sql]


def _tags(site: Site, settings: SqlSettings) -> dict[str, str]:
    return settings.sensors or {name: sensor.column or name for name, sensor in site.sensors.items()}


async def _poll(settings: SqlSettings, link: Link) -> None:
    site = link.site
    with DeviceThreads() as threads, closing(open_database(site.site, settings.url)) as database:
        table = await threads.run(MineTable, database, settings, _tags(site, settings), site.timezone)
        await Poller(table, settings, link, threads).run()


async def browse(request: BrowseRequest) -> Browsed:
    try:
        return await asyncio.to_thread(_browse, request)
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ").capitalize()) from None


def _browse(request: BrowseRequest) -> Browsed:
    SqlSettings(url=request.address, table="-", time_column="-")  # checks the address
    with closing(open_database(None, request.address)) as database:
        settings, tags = guess_settings(database, request)
        table = MineTable(database, settings, {tag: tag for tag in tags}, request.timezone)
        cells = table.newest_cells(_SAMPLE_CELLS)
    samples = defaultdict[str, list[tuple[int, float]]](list)
    for cell in cells:
        if not math.isnan(value := number_in(cell.raw)) and cell.status is None:
            samples[cell.sensor].append((table.utc_ms(cell.time_ms), value))

    def source(names: Sequence[str]) -> dict[str, Any]:
        given = settings.model_dump(mode="json", exclude_defaults=True)
        return {"sql": [given | {"sensors": {name: name for name in names}}]}

    return Browsed({tag: FoundSensor(samples[tag]) for tag in tags}, source)
