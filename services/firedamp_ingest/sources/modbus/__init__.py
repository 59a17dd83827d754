"""Polling a mine's Modbus TCP devices. Nothing is ever written to them."""

import asyncio
from functools import partial

from firedamp.clock import now_ms
from firedamp.site import Site
from firedamp.site.protocols import ModbusDevice
from firedamp_ingest.intake.devices import Device, Link

SLOWEST_DEFAULT_POLL_MS = 1000  # gas must not wait for a long interval


def devices(site: Site) -> list[Device]:
    return [Device(f"modbus {it.address}", partial(poll, it), tuple(it.registers)) for it in site.source.modbus]


async def poll(device: ModbusDevice, link: Link) -> None:
    from firedamp_ingest.sources.modbus.poller import open_poller  # only a site with Modbus waits for pymodbus

    period_ms = round(device.poll_s * 1000) if device.poll_s else min(link.site.interval_ms, SLOWEST_DEFAULT_POLL_MS)
    async with open_poller(link.site, device) as poller:
        time_ms = now_ms()
        while True:
            if readings := await poller.poll(time_ms):
                link.report(readings)
            # All devices are polled at the same round times, so that their readings share frames.
            wait_ms = period_ms - (done_ms := now_ms()) % period_ms
            wait_ms += period_ms * (done_ms + wait_ms == time_ms)  # a timer may end a little early
            await asyncio.sleep(wait_ms / 1000)
            time_ms = max(done_ms + wait_ms, now_ms() // period_ms * period_ms)
