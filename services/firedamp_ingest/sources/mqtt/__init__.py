"""Listening to a mine's MQTT broker, for plain topics and Sparkplug B."""

import asyncio
from functools import partial

from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.site import Site
from firedamp.site.protocols import MqttSettings
from firedamp_ingest.intake.browsing import Browsed, BrowseRequest
from firedamp_ingest.intake.devices import Device, Link, Reading
from firedamp_ingest.sources.mqtt.router import Router
from firedamp_ingest.sources.readings import without_heartbeats

SHOW_RETAINED_AFTER_MS = 3000  # so that `check` shows a fresh value where one soon follows


def devices(site: Site) -> list[Device]:
    if (settings := site.source.mqtt) is None:
        return []
    return [Device("mqtt", partial(listen, settings), (*settings.topics, *settings.sparkplug))]


async def listen(settings: MqttSettings, link: Link) -> None:
    """The link's position holds the aliases of the last births."""
    from firedamp_ingest.sources.mqtt.broker import open_broker  # only a site with MQTT waits for its library

    router = Router(link.site, settings, link.position or {})
    only_retained: dict[str, Reading] = {}
    started_ms, storing = now_ms(), None
    async with open_broker(link.site.site, settings, router.filters) as broker:
        while True:
            published, wall_ms = await broker.gather(), now_ms()
            batches = [batch for it in published for batch in router.receive(*it, wall_ms)]
            for batch in batches:
                readings = [] if batch.backfill else without_heartbeats(batch.readings)
                if batch.retained:
                    only_retained |= {it.sensor: it for it in readings}
                else:
                    link.observe(readings)
                    for it in readings:
                        only_retained.pop(it.sensor, None)
            if only_retained and wall_ms - started_ms > SHOW_RETAINED_AFTER_MS:
                link.observe(only_retained.values())
                only_retained = {}
            for batch in router.join(batches + router.heartbeats(wall_ms)):
                for piece in link.pieces_of(batch.readings, batch.backfill):
                    link.deliver(replace(piece, sender=batch.sender))
            for request in router.birth_requests(wall_ms):
                broker.publish(*request)
            link.problems = router.problems() | {it: f"The broker refuses the topic {it}." for it in broker.refused}
            # Readings must not wait for the database.
            if (not storing or storing.done()) and (aliases := router.aliases()) != (link.position or {}):
                storing = asyncio.create_task(link.commit([], aliases))


async def browse(request: BrowseRequest) -> Browsed:
    from firedamp_ingest.sources.mqtt.browsing import listen_to_broker

    return await listen_to_broker(request)
