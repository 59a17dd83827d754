"""A body as it travels, which may be gzipped or begin with a byte-order mark, and the JSON that it holds."""

import codecs
import zlib

from firedamp.errors import InputError
from firedamp.web.guard import GZIP_MAGIC

MAX_BODY_BYTES = 16_000_000
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


class TooLarge(InputError):
    pass


def unpacked_bytes(body: bytes) -> int:
    """The size that a body has, or that its gzip trailer claims. `unpack` holds it to that claim."""
    claimed = int.from_bytes(body[-4:], "little") if body.startswith(GZIP_MAGIC) else 0
    return max(len(body), min(claimed, MAX_BODY_BYTES))


def unpack(body: bytes) -> bytes:
    """As UTF-8 without a mark. Raises InputError."""
    if len(body) <= MAX_BODY_BYTES and body.startswith(GZIP_MAGIC):
        body = _gunzip(body)
    if len(body) > MAX_BODY_BYTES:
        raise TooLarge(f"The body is larger than {MAX_BODY_BYTES:,} bytes, once unpacked. Send it in parts.")
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace").encode()
    return body.removeprefix(codecs.BOM_UTF8)


def _gunzip(body: bytes) -> bytes:
    stream = zlib.decompressobj(_GZIP_WINDOW)
    try:
        text = stream.decompress(body, unpacked_bytes(body) + 1)
    except zlib.error as error:
        raise InputError(f"The body's gzip is damaged: {error}.") from error
    if len(text) <= MAX_BODY_BYTES and (not stream.eof or stream.unused_data):
        raise InputError("The body's gzip is cut short, or is more than one stream.")
    return text
