"""Whatever the bytes, the reader gives ordered frames or an InputError."""

import io
import random
import zipfile
from contextlib import suppress

import pytest

from firedamp.errors import InputError
from tests.files.test_formats import FORMATS, zipped
from tests.files.test_text import SPELLINGS
from tests.support.exports import read

TEXTS = [
    *(text.encode() for text in SPELLINGS.values()),
    b"year,month,day,hour,minute,second,FACE\n2020,10,25,2,59,0,0.3\n2020,10,25,2,0,0,1.4\n",
    b"d;t;tag;value;quality\n25.10.2020;02:30;FACE;0,3;good\n25.10.2020;02:10;AIR;1.234,5;bad\n",
    b"t,sensor,value\n1578268800,FACE,0.3\n1578268800,FACE,1.3\n1578268810000,RETURN,0.3\n",
    "t\tFACE\nJan 6, 2020 1:00 PM\t0.3\n13/01/2020 10:00+01\t0.4\n".encode("utf-16"),
]
PARQUETS = [content for kind, content in FORMATS.items() if "parquet" in kind]
SPLINTERS = [*(bytes([byte]) for byte in b'",;\t\n\r\0\x1f\xff-.:09 e{}'), b'""', b"9" * 25, b"1e999", b"nan", b"FACE"]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        new = rng.choice([rng.choice(SPLINTERS), rng.choice(SPLINTERS), rng.randbytes(1), b"", content[other:][:40]])
        content[at : at + rng.choice([0, len(new), len(new), 3, 30])] = new
    return bytes(content)


def damaged_inside(workbook, rng):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in parts if name.startswith("xl/") and "theme" not in name])
    return zipped(parts | {name: damaged(parts[name], rng)})


def flipped(content, rng):
    content = bytearray(content)
    content[rng.randrange(4, len(content) - 8)] = rng.randrange(256)
    return bytes(content)


INPUTS = {
    "noise": lambda rng: rng.randbytes(rng.randrange(300)),
    "text": lambda rng: damaged(rng.choice(TEXTS), rng),
    "packed": lambda rng: damaged(rng.choice(list(FORMATS.values())), rng),
    "parquet": lambda rng: flipped(rng.choice(PARQUETS), rng),
    "sheet": lambda rng: damaged_inside(FORMATS["xlsx"], rng),
}


@pytest.mark.parametrize(
    ("kind", "count"), [("noise", 30), ("text", 300), ("packed", 60), ("parquet", 100), ("sheet", 50)]
)
def test_damaged_input_gives_frames_or_a_message(tmp_path, capfd, kind, count):
    for seed in range(count):
        with suppress(InputError):
            report = read(tmp_path, INPUTS[kind](random.Random(seed)), timezone="Europe/Warsaw").report
            assert 0 < report.frames <= report.rows_read - report.rows_rejected
            assert len(report.problems) == report.problem_count
    assert not capfd.readouterr().err  # such as the text of a panic in Rust
