"""An uploaded file becomes a picture that Firedamp itself has encoded, or is refused."""

import hashlib
import re
import subprocess
import sys
from typing import NamedTuple

import structlog

from firedamp.errors import InputError
from firedamp_presentation.language import _
from firedamp_presentation.wording import number
from firedamp_reporting_api.plan import decoder

MAX_PICTURE_BYTES = 20_000_000
MEDIA_TYPE = "image/webp"
DECODE_TIMEOUT_S = 45  # the console waits 60 s for an answer

log = structlog.get_logger()


class Picture(NamedTuple):
    picture_id: str  # a digest of its content
    width_px: int
    height_px: int
    content: bytes


def too_many_bytes() -> str:
    return _("The file is larger than %(most)s MB. Save it as JPEG, or at a lower resolution.") % {
        "most": number(MAX_PICTURE_BYTES / 1e6)
    }


def clean_picture(upload: bytes) -> Picture:
    """Only the content counts, never the file's name or its declared type."""
    command = [sys.executable, "-P", "-m", decoder.__name__]
    try:
        answer = subprocess.run(command, input=upload, capture_output=True, timeout=DECODE_TIMEOUT_S, check=True).stdout
    except subprocess.TimeoutExpired:
        raise InputError(_("The picture took too long to read. Save it again as PNG, at a lower resolution.")) from None
    except subprocess.CalledProcessError as error:
        why = error.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        log.warning("a picture could not be decoded", status=error.returncode, why=why)
        raise InputError(_("The picture is damaged or incomplete. Save it again as PNG or JPEG.")) from None
    head, content = answer.split(b"\n", 1)
    outcome, width, height = head.decode().split()
    if outcome == "unknown":
        raise InputError(_how_to_export(upload[:4096]))
    if outcome == "large":
        why = _("The picture has more than %(most)s million pixels. Export it at a lower resolution.")
        raise InputError(why % {"most": number(decoder.MAX_PIXELS / 1e6)})
    if outcome == "small":
        why = _("The picture is too small or too narrow for a plan: %(width)s × %(height)s pixels.")
        raise InputError(why % {"width": width, "height": height})
    return Picture(hashlib.sha256(content).hexdigest()[:32], int(width), int(height), content)


def _how_to_export(start: bytes) -> str:
    if b"%PDF-" in start:
        return _(
            "A PDF is not accepted, because it can hold scripts. Open it in a PDF program, and export the page as PNG."
        )
    if b"<svg" in start.lower():
        return _(
            "An SVG is not accepted, because it can hold scripts. Open it in a drawing program, and export it as PNG."
        )
    if re.match(rb"AC10\d\d|AutoCAD Binary DXF|\s*(999\r?\n.*\n *)?0\s+SECTION", start):
        return _("A CAD drawing is not accepted. In your CAD program, plot or export it as PNG.")
    return _("This file is not a picture that Firedamp reads. Send PNG, JPEG, WebP, GIF, BMP or TIFF.")
