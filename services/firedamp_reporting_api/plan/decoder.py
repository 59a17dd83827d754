"""A program that reads a picture from standard input, and writes its pixels, and nothing else of it, as WebP.

It is a process of its own so that a file which hangs or crashes a decoder cannot stop the alarms.
The first line of its answer is a word and two numbers: the outcome, the width and the height.
"""

import io
import sys
import warnings

from PIL import Image, ImageOps, UnidentifiedImageError

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")
MAX_PIXELS = 50_000_000
SHORTEST_SIDE_PX = 100
LONGEST_SIDE_PX = 4096  # a larger picture is scaled down


def reencode(content: bytes) -> tuple[str, tuple[int, int], bytes]:
    """Of a file with several pages or frames, the first."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.simplefilter("error", Image.DecompressionBombWarning)  # Pillow gives it before it decodes a pixel
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        return "unknown", (0, 0), b""
    except (Image.DecompressionBombWarning, Image.DecompressionBombError):
        return "large", (0, 0), b""
    if min(picture.size) * min(1, LONGEST_SIDE_PX / max(picture.size)) < SHORTEST_SIDE_PX:
        return "small", picture.size, b""
    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # converting would make all but the darkest greys white
        picture = picture.convert("I").point(lambda level: level / 256)
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE_PX, LONGEST_SIDE_PX))
    paper = Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    encoded = io.BytesIO()
    paper.save(encoded, "WEBP", quality=90, method=2)
    return "done", paper.size, encoded.getvalue()


if __name__ == "__main__":
    outcome, (width, height), webp = reencode(sys.stdin.buffer.read())
    sys.stdout.buffer.write(f"{outcome} {width} {height}\n".encode() + webp)
