"""Reading a mine's OPC UA server. Nothing is ever written to it."""

import structlog

from firedamp.site import Site
from firedamp.site.source import OpcUaSettings
from firedamp_ingest.intake.devices import Deliver, Device

log = structlog.get_logger()


def devices(site: Site) -> list[Device]:
    if (settings := site.source.opcua) is None:
        return []
    tagged = tuple(name for name, sensor in site.sensors.items() if sensor.tag)
    return [Device("opcua", lambda link: connect(site, settings, link.deliver_and_observe), tagged)]


async def connect(site: Site, settings: OpcUaSettings, deliver: Deliver) -> None:
    # asyncua takes a second to import, which a site without OPC UA need not wait for.
    from firedamp_ingest.sources.opcua.security import prepare_client
    from firedamp_ingest.sources.opcua.session import Session

    async with await prepare_client(site.site, settings) as client:
        log.info("connected to an OPC UA server", site=site.site, url=settings.url)
        await Session(site, client).run(deliver)
