"""Hands the outlook the readings that were stored before it began, so that an upgraded site need not wait a week."""

import asyncio
from collections.abc import Iterator
from functools import partial

import numpy as np
from sqlalchemy import Connection

from firedamp.clock import HOUR_MS, MINUTE_MS
from firedamp.runtime.backend import Backend
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.outlooks import MEMORY_MS, StoredHistory
from firedamp.series.causes.roles import sensors_by_role
from firedamp.site import Site
from firedamp.store.setups import current_setups
from firedamp_reporting_api.actions import pipeline
from firedamp_reporting_api.parameters import OpenPeriod
from firedamp_reporting_api.store.outlooks import first_outlook_ms
from firedamp_reporting_api.store.readings import first_reading_ms, reading_trend
from firedamp_reporting_api.store.setups import current_sites

_BUCKET_MS = 5 * MINUTE_MS
_VALUES_PER_MESSAGE = 500_000
_ASK_EVERY_S = 5


async def hand_over_history(backend: Backend) -> None:
    """Once for each start of the process, since a repeat changes nothing.

    A site's first outlook shows that its forecaster is of a release that can use the message.
    """
    waiting = await pipeline.read(backend, _sites_with_readings)
    while waiting:
        for site in list(waiting):
            if (messages := await pipeline.read(backend, partial(_unlearned, site=site))) is not None:
                for message in messages:
                    await backend.submit(site.site, message)
                waiting.remove(site)
        await asyncio.sleep(max(_ASK_EVERY_S, len(waiting) / 10))


def _sites_with_readings(connection: Connection) -> list[Site]:
    sites = current_sites(connection, [setup.site for setup in current_setups(connection)])
    return [site for site in sites if site.targets and first_reading_ms(connection, site.site) is not None]


def _unlearned(connection: Connection, site: Site) -> list[StoredHistory] | None:
    """None until the site has an outlook."""
    if (began_ms := first_outlook_ms(connection, site.site)) is None:
        return None
    _, last_ms = OpenPeriod(None, None).recent_span(connection, site.site)
    has_older = last_ms - MEMORY_MS < began_ms > (first_reading_ms(connection, site.site) or began_ms)
    return list(stored_history(connection, site, last_ms)) if has_older else []


def stored_history(connection: Connection, site: Site, until_ms: int) -> Iterator[StoredHistory]:
    names = (*site.targets, *sensors_by_role(site, "cutting"), *sensors_by_role(site, "pressure"))
    step_ms = max(_VALUES_PER_MESSAGE // len(names) * _BUCKET_MS // HOUR_MS, 1) * HOUR_MS
    for start_ms in range((until_ms - MEMORY_MS) // HOUR_MS * HOUR_MS, until_ms, step_ms):
        end_ms = min(start_ms + step_ms, until_ms)
        trend = reading_trend(connection, site.site, names, start_ms, end_ms, (end_ms - start_ms) // _BUCKET_MS + 1)
        if len(trend.times_ms):
            values = np.vstack([trend.high[: len(site.targets)], trend.mean[len(site.targets) :]])
            quality = np.where(np.isnan(values), Quality.MISSING, Quality.GOOD).astype(np.int8)
            yield StoredHistory(frames=Frames(times_ms=trend.times_ms, sensors=names, values=values, quality=quality))
