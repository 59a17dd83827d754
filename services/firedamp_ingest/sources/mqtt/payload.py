"""Decoding Sparkplug B's payload, which is a Protocol Buffers message. Field numbers are from its specification."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

MAX_UNPACKED_BYTES = 16_000_000
MAX_TEMPLATE_DEPTH = 8
GOOD_QUALITY = 192

_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by data type: Int8 to Int64
_VARINT, _LENGTH_DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}

Fields = dict[int, list[Any]]


class Metric(NamedTuple):
    name: str | None
    alias: int | None
    member: str  # the path within a template, such as "/Value"; empty for a plain metric
    time_ms: int | None
    datatype: int | None
    value: object
    is_historical: bool
    quality: int

    def signed(self, datatype: int | None) -> object:
        """Integers travel without a sign, and often only the birth gives their type. Without it, Int32 is assumed."""
        bits = _SIGNED_BITS.get(self.datatype or datatype or 3)
        if bits is None or type(self.value) is not int:
            return self.value
        return (self.value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


class Payload(NamedTuple):
    time_ms: int | None
    seq: int | None
    metrics: list[Metric]


def decode_payload(data: bytes) -> Payload:
    try:
        fields = _fields(data)
        if _last(fields, 4) == b"SPBV1.0_COMPRESSED":
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with the header of either gzip or zlib
            inner = _fields(unpacker.decompress(_last(fields, 5), MAX_UNPACKED_BYTES))
            if not unpacker.eof:
                raise ValueError
            fields = {3: fields.get(3, []), **inner}
        metrics = [metric for it in fields.get(2, ()) for metric in _metrics(it)]
        return Payload(_integer(fields, 1), _integer(fields, 3), metrics)
    except (ValueError, IndexError, TypeError, AttributeError, struct.error, zlib.error):
        raise ValueError("A message of the edge node was not Sparkplug B.") from None


def rebirth_request(time_ms: int) -> bytes:
    name = b"Node Control/Rebirth"
    metric = bytes([1 << 3 | _LENGTH_DELIMITED, len(name)]) + name + bytes([4 << 3, 11, 14 << 3, 1])  # Boolean, true
    groups = [time_ms >> shift & 0x7F for shift in range(0, time_ms.bit_length(), 7)]
    timestamp = bytes([1 << 3, *(it | 0x80 for it in groups[:-1]), groups[-1]])
    return timestamp + bytes([2 << 3 | _LENGTH_DELIMITED, len(metric)]) + metric


def _metrics(data: bytes, depth: int = 0) -> Iterator[Metric]:
    """The metric, or each member of it if it is a template."""
    fields = _fields(data)
    name = _last(fields, 1)
    metric = Metric(
        name=name.decode() if name else None,
        alias=_integer(fields, 2),
        member="",
        time_ms=_integer(fields, 3),
        datatype=_integer(fields, 4),
        value=None if _last(fields, 7) else _value(fields),
        is_historical=bool(_last(fields, 5)),
        quality=_quality(_fields(fields[9][-1])) if 9 in fields else GOOD_QUALITY,
    )
    if 18 not in fields or depth >= MAX_TEMPLATE_DEPTH:
        yield metric
        return
    for member in _fields(fields[18][-1]).get(2, ()):
        for it in _metrics(member, depth + 1):
            yield it._replace(
                name=metric.name,
                alias=metric.alias,
                member=f"/{it.name}{it.member}",
                time_ms=it.time_ms or metric.time_ms,
                is_historical=it.is_historical or metric.is_historical,
                quality=it.quality if metric.quality == GOOD_QUALITY else metric.quality,
            )


def _value(fields: Fields) -> object:
    for number, form in ((12, "<f"), (13, "<d")):
        if number in fields:
            return struct.unpack(form, fields[number][-1])[0]
    if 15 in fields:
        return fields[15][-1].decode(errors="replace")
    return next((_integer(fields, number) for number in (10, 11, 14) if number in fields), None)


def _quality(properties: Fields) -> int:
    by_key = dict(zip(properties.get(1, ()), properties.get(2, ()), strict=False))
    stated = _integer(_fields(by_key.get(b"Quality", b"")), 3)
    return GOOD_QUALITY if stated is None else stated


def _last(fields: Fields, number: int) -> Any:
    return fields[number][-1] if fields.get(number) else None


def _integer(fields: Fields, number: int) -> int | None:
    if isinstance(value := _last(fields, number), int | None):
        return value
    raise TypeError


def _fields(data: bytes) -> Fields:
    """Each field's values: integers for varints, and else bytes."""
    fields: Fields = {}
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        value: int | bytes
        if key & 7 == _VARINT:
            value, at = _varint(data, at)
        else:
            size, at = _varint(data, at) if key & 7 == _LENGTH_DELIMITED else (_FIXED_BYTES.get(key & 7, len(data)), at)
            value, at = data[at : at + size], at + size
        if at > len(data):
            raise ValueError
        fields.setdefault(key >> 3, []).append(value)
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(10):
        value |= (data[at + place] & 0x7F) << 7 * place
        if data[at + place] < 0x80:
            return value, at + place + 1
    raise ValueError
