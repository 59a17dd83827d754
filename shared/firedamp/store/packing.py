"""Bulky values as bytes: a format number, then a Zstandard frame."""

from firedamp.errors import InputError
from firedamp.schemas.formats import refuse_newer
from firedamp.zstandard import zstd

PACKING_FORMAT = 1

# Setting one up costs as much as packing a live frame. Threads take turns with it by themselves.
_COMPRESSOR = zstd.ZstdCompressor(level=1)


def compress(content: bytes) -> bytes:
    return bytes([PACKING_FORMAT]) + _COMPRESSOR.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(packed: bytes) -> bytes:
    refuse_newer("Stored data has format", packed[0], PACKING_FORMAT, InputError)
    return zstd.decompress(packed[1:])
