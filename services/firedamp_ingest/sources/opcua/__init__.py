"""Reading a mine's OPC UA server. Nothing is ever written to it.

asyncua takes a second to import, which a site without OPC UA need not wait for.
"""

from functools import partial

import structlog

from firedamp.site import Site
from firedamp.site.source import OpcUaSettings
from firedamp_ingest.intake.browsing import Browsed, BrowseRequest
from firedamp_ingest.intake.devices import Device, Link

log = structlog.get_logger()


def devices(site: Site) -> list[Device]:
    if (settings := site.source.opcua) is None:
        return []
    tagged = tuple(name for name, sensor in site.sensors.items() if sensor.tag)
    return [Device("opcua", partial(subscribe, settings), tagged)]


async def subscribe(settings: OpcUaSettings, link: Link) -> None:
    from firedamp_ingest.sources.opcua.security import prepare_client
    from firedamp_ingest.sources.opcua.session import Session

    async with await prepare_client(link.site.site, settings) as client:
        log.info("connected to an OPC UA server", site=link.site.site, url=settings.url)
        await Session(link, client).run()


async def browse(request: BrowseRequest) -> Browsed:
    from firedamp_ingest.sources.opcua.browsing import browse_server

    return await browse_server(request)
