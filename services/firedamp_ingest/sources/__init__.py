"""The ways in for live readings. To add one, write a module in this folder and list it in SOURCES."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

import structlog
from fastapi import FastAPI

from firedamp.runtime.backend import Backend
from firedamp.runtime.service import Task
from firedamp.site import Site
from firedamp.site.source import DATABASES
from firedamp_ingest.intake.browsing import Browse
from firedamp_ingest.intake.devices import Deliver, Device
from firedamp_ingest.sources import http, inbox, kafka, modbus, mqtt, opcua, sql

# Gets a site and its settings under `source.added`, and delivers readings until it fails or is cancelled. It checks
# those settings itself, and takes secrets from the environment, since engineers can read the site file. It is started
# again after a failure, a change of the site file or a loss, so it should begin by delivering every present value.
Connect = Callable[[Site, Any, Deliver], Awaitable[None]]

log = structlog.get_logger()


class Source(NamedTuple):
    """Give the one that fits. Each passes on what `intake.pieces.pieces` makes of its readings."""

    mount: Callable[[FastAPI, Backend], None] | None = None  # adds routes, to which the mine sends
    task: Task | None = None  # runs once in each replica, for all sites
    connect: Connect | None = None  # fetches from one site whose file has settings under source.added.NAME
    devices: Callable[[Site], Sequence[Device]] | None = None  # those that a site's file gives under source.NAME
    browse: Mapping[str, Browse] = {}  # for `firedamp init ADDRESS`, by the address's scheme, such as "opc.tcp"


SOURCES = {
    "http": Source(mount=http.mount),
    "kafka": Source(task=kafka.follow_input),
    "modbus": Source(devices=modbus.devices),
    "mqtt": Source(devices=mqtt.devices, browse={"mqtt": mqtt.browse, "mqtts": mqtt.browse}),
    "opcua": Source(devices=opcua.devices, browse={"opc.tcp": opcua.browse}),
    "inbox": Source(devices=inbox.devices),
    "sql": Source(devices=sql.devices, browse=dict.fromkeys(DATABASES, sql.browse)),
}


def devices_of(site: Site) -> list[Device]:
    devices = [device for source in SOURCES.values() if source.devices for device in source.devices(site)]
    for name in site.source.added:
        if connect := SOURCES.get(name, Source()).connect:
            devices.append(_added_device(site, name, connect))
        else:  # in a file that an earlier release accepted
            log.error("no such source", site=site.site, sources=[name])
    return devices


def _added_device(site: Site, name: str, connect: Connect) -> Device:
    return Device(name, lambda link: connect(site, site.source.added[name], link.deliver_and_observe))
