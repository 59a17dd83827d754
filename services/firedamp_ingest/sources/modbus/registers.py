"""Which requests read a device's registers, and what the answers mean. No I/O and no clock."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from firedamp.site.protocols import ModbusRegister, ModbusTable, WordOrder

MAX_COUNT: dict[ModbusTable, int] = {"holding": 125, "input": 125, "coil": 2000, "discrete": 2000}  # in one request
_FORMATS = {"int16": ">h", "uint16": ">H", "int32": ">i", "uint32": ">I", "float32": ">f"}


@dataclass
class Block:
    """One request. Its registers are of one table, in the order of their addresses."""

    registers: dict[str, ModbusRegister]
    timeouts: int = 0  # in a row

    def __post_init__(self) -> None:
        first = next(iter(self.registers.values()))
        self.table, self.address = first.table, first.address
        self.count = max(it.end for it in self.registers.values()) - first.address

    def halves(self) -> list["Block"]:
        """None if all its sensors read the same addresses."""
        spans = sorted({(it.address, it.end) for it in self.registers.values()})
        parts = (set(spans[: len(spans) // 2]), set(spans[len(spans) // 2 :])) if len(spans) > 1 else ()
        return [
            Block({name: it for name, it in self.registers.items() if (it.address, it.end) in part}) for part in parts
        ]


def plan_blocks(registers: Mapping[str, ModbusRegister]) -> list[Block]:
    """The fewest requests that the protocol allows. A value of two registers is never cut."""
    groups: list[dict[str, ModbusRegister]] = []
    first = None
    for name, register in sorted(registers.items(), key=lambda it: (it[1].table, it[1].address)):
        if first is None or first.table != register.table or register.end - first.address > MAX_COUNT[first.table]:
            first = register
            groups.append({})
        groups[-1][name] = register
    return [Block(group) for group in groups]


def decode(register: ModbusRegister, words: Sequence[int], device_order: WordOrder) -> float:
    """The raw value, from the register's own words or its one bit."""
    if register.table in ("coil", "discrete"):
        return int(words[0])
    order = register.order or device_order
    in_order = words[::-1] if order in ("CDAB", "DCBA") else words
    # Devices that swap the bytes of 32-bit values still send 16-bit ones as the protocol says.
    swapped = order in ("BADC", "DCBA") and (len(words) > 1 or register.order is not None)
    data = b"".join(word.to_bytes(2, "little" if swapped else "big") for word in in_order)
    unsigned = int.from_bytes(data, "big")
    if register.bit is not None:
        return unsigned >> register.bit & 1
    if register.type != "float32" and unsigned in register.fault_codes:  # manuals give 0x8000 for -32768
        return unsigned
    value: float = struct.unpack(_FORMATS[register.type], data)[0]
    return value
