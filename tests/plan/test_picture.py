import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from firedamp.errors import InputError
from firedamp_reporting_api.plan import decoder, picture
from tests.support.plans import drawing, encoded


def corners(content):
    """The size, and the grey of the top left and the top right corner: 0 for black, 1 for white."""
    outcome, size, webp = decoder.reencode(content)
    shown = Image.open(BytesIO(webp), formats=["WEBP"]).convert("L")
    assert (outcome, shown.size) == ("done", size)
    return size, *(round(shown.getpixel((x, 5)) / 255, 1) for x in (5, size[0] - 5))


@pytest.mark.parametrize(
    ("format", "mode"),
    [("PNG", "P"), ("PNG", "LA"), ("JPEG", "CMYK"), ("WEBP", "RGB"), ("GIF", "P"), ("BMP", "RGB"), ("TIFF", "1")],
)
def test_each_format_gives_the_same_picture(format, mode):
    assert corners(encoded(drawing().convert(mode), format)) == ((600, 400), 0, 1)


def test_a_picture_looks_as_in_a_viewer():
    turned = Image.Exif()
    turned[0x0112] = 6
    assert corners(encoded(drawing(), "JPEG", exif=turned)) == ((400, 600), 1, 0)
    assert corners(encoded(Image.new("RGBA", (200, 200), (0, 0, 0, 0)))) == ((200, 200), 1, 1)
    assert corners(encoded(Image.fromarray(np.full((200, 200), 2**15, np.uint16)))) == ((200, 200), 0.5, 0.5)
    assert corners(encoded(drawing((8192, 220)))) == ((4096, 110), 0, 1)


def test_nothing_but_the_pixels_is_kept():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Comment", "<script>alert(1)</script>")
    with_more = encoded(drawing(), pnginfo=notes) + b"<script>alert(2)</script>"
    assert decoder.reencode(with_more) == decoder.reencode(encoded(drawing(), "BMP"))


def claiming(width, height):
    """A PNG of which only the header has this size, so it can be refused only by that."""
    content = encoded(drawing())
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b'<?xml version="1.0"?>\n<svg onload="alert(1)"/>', "An SVG is not accepted.*export it as PNG"),
        (b"%PDF-1.7\n", "A PDF is not accepted.*export the page as PNG"),
        (b"  0\r\nSECTION\r\n  2\r\nHEADER", "CAD program"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 200 200\n", "not a picture that Firedamp reads"),
        (encoded(drawing())[:-300], "damaged or incomplete"),
        (claiming(7100, 7100), "more than 50 million pixels"),
        (encoded(drawing((600, 20))), "too small or too narrow for a plan: 600 × 20"),
    ],
    ids=["svg", "pdf", "dxf", "eps", "cut short", "too many pixels", "narrow"],
)
def test_a_refusal_says_what_to_do(content, why):
    with pytest.raises(InputError, match=why):
        picture.clean_picture(content)


def test_a_decoder_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(picture, "DECODE_TIMEOUT_S", 0)
    with pytest.raises(InputError, match="took too long"):
        picture.clean_picture(encoded(drawing()))
