"""Bulky values as bytes: a format number, then a Zstandard frame."""

from firedamp.errors import InputError
from firedamp.zstandard import zstd

PACKING_FORMAT = 1

# Setting one up costs as much as packing a live frame. Threads take turns with it by themselves.
_COMPRESSOR = zstd.ZstdCompressor(level=1)


def compress(content: bytes) -> bytes:
    return bytes([PACKING_FORMAT]) + _COMPRESSOR.compress(content, zstd.ZstdCompressor.FLUSH_FRAME)


def decompress(packed: bytes) -> bytes:
    if packed[0] > PACKING_FORMAT:
        raise InputError(
            f"Stored data has format {packed[0]}; this release reads up to {PACKING_FORMAT}. "
            "Run the release that wrote it, or a later one."
        )
    return zstd.decompress(packed[1:])
