"""Bulky values as bytes: a format number, then a Zstandard frame."""

from firedamp.errors import InputError
from firedamp.zstandard import zstd

PACKING_FORMAT = 1


def compress(content: bytes) -> bytes:
    return bytes([PACKING_FORMAT]) + zstd.compress(content, 1)


def decompress(packed: bytes) -> bytes:
    if packed[0] > PACKING_FORMAT:
        raise InputError(
            f"Stored data has format {packed[0]}; this release reads up to {PACKING_FORMAT}. "
            "Run the release that wrote it, or a later one."
        )
    return zstd.decompress(packed[1:])
