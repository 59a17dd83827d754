"""One connection to one device. It uses only the four functions that read."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ConnectionException, ModbusIOException
from pymodbus.pdu import PDUexception

from firedamp.site import Site
from firedamp.site.protocols import ModbusDevice
from firedamp_ingest.intake.devices import Reading
from firedamp_ingest.sources.modbus.registers import Block, decode, plan_blocks
from firedamp_ingest.sources.readings import scaled, unreadable

MAX_TIMEOUTS = 3  # in a row: of one request before it is set aside, and of all before the device counts as dead
RETRY_S = 30.0  # for requests that were set aside, and for joining those that were split

# Exception codes that are about the whole device. Any other is about the addresses that were asked for.
_DEVICE_TROUBLES = {
    5: "the device is busy",
    6: "the device is busy",
    10: "the gateway has no path to this unit",
    11: "the unit does not answer its gateway",
}
_REFUSALS = {1: "has no such table", 2: "has no such address", 4: "failed to read it"}


class _RefusedError(Exception):
    pass


@asynccontextmanager
async def open_poller(site: Site, device: ModbusDevice) -> AsyncIterator["Poller"]:
    client = AsyncModbusTcpClient(device.host, port=device.port, timeout=device.timeout_s, retries=0, reconnect_delay=0)
    try:
        if not await client.connect():
            raise ConnectionError(f"nothing takes a connection at {device.host}, port {device.port}")
        client.set_max_no_responses(MAX_TIMEOUTS + 1)
        yield Poller(site, device, client)
    finally:
        client.close()


class Poller:
    """A request that fails is halved until the register at fault stands alone, so that it costs one sensor."""

    def __init__(self, site: Site, device: ModbusDevice, client: AsyncModbusTcpClient) -> None:
        self._site, self._device, self._client = site, device, client
        self._blocks = plan_blocks(device.registers)
        self._retry_at = time.monotonic() + RETRY_S
        self._timeouts = 0
        self._is_well = True

    async def poll(self, time_ms: int) -> list[Reading]:
        """A sensor whose request timed out is left out, until that has happened often enough to be its fault."""
        if retry := time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + RETRY_S
            self._blocks = plan_blocks(self._device.registers) if self._is_well else self._blocks
        waiting, self._blocks, self._is_well = self._blocks[::-1], [], True
        readings: list[Reading] = []
        while waiting:
            block = waiting.pop()
            try:
                if retry or block.timeouts < MAX_TIMEOUTS:
                    readings += self._readings(block, await self._read(block), time_ms)
                    block.timeouts = 0
            except _RefusedError as refusal:
                if halves := block.halves():
                    waiting += halves
                    continue
                readings += self._faults(block, str(refusal), time_ms)
            except TimeoutError:
                self._is_well = False
                if halves := block.halves():  # They wait for the next poll, or they would hold up this one.
                    self._blocks += halves
                    continue
                block.timeouts += 1
            if block.timeouts >= MAX_TIMEOUTS:
                readings += self._faults(block, "does not answer", time_ms)
            self._blocks.append(block)
        return readings

    async def _read(self, block: Block) -> Sequence[int]:
        read = {
            "holding": self._client.read_holding_registers,
            "input": self._client.read_input_registers,
            "coil": self._client.read_coils,
            "discrete": self._client.read_discrete_inputs,
        }[block.table]
        try:
            answer = await read(block.address, count=block.count, device_id=self._device.unit)
        except ConnectionException:
            raise ConnectionError("the device closed the connection") from None
        except ModbusIOException:
            self._timeouts += block.timeouts < MAX_TIMEOUTS
            if self._timeouts >= MAX_TIMEOUTS:
                raise ConnectionError(f"unit {self._device.unit} does not answer") from None
            raise TimeoutError from None
        self._timeouts = 0
        if isinstance(answer, PDUexception):
            if trouble := _DEVICE_TROUBLES.get(answer.exception_code):
                raise ConnectionError(trouble)
            raise _RefusedError(
                f"{_REFUSALS.get(answer.exception_code, 'refused')} (exception {answer.exception_code})"
            )
        words: Sequence[int] = answer.bits if block.table in ("coil", "discrete") else answer.registers
        if len(words) < block.count:
            raise _RefusedError("gave too short an answer")
        return words

    def _readings(self, block: Block, words: Sequence[int], time_ms: int) -> list[Reading]:
        readings = []
        for name, it in block.registers.items():
            raw = decode(it, words[it.address - block.address : it.end - block.address], self._device.order)
            readings.append(scaled(self._site, name, time_ms, raw, it))
        return readings

    def _faults(self, block: Block, what: str, time_ms: int) -> list[Reading]:
        self._is_well = False
        problem = f"Asked for {block.table} address {block.address}, the device {what}."
        return [unreadable(name, time_ms, problem) for name in block.registers]
