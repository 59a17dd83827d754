"""Files past each limit, at its real size, read by a process with little memory and a few seconds for each."""

import bz2
import gzip
import io
import json
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import polars as pl
import pytest

from firedamp.errors import InputError
from firedamp.models import MAX_MODEL_BYTES, Model
from firedamp.site import load_site
from firedamp_ingest.files import open_export
from tests.support.exports import CLEAN, book, parquet, read, tarred, zipped
from tests.support.mines import SMALL_SITE, small_site

MEMORY_BYTES = 2**30
CPU_S = 10
HEADER, ROW = CLEAN.splitlines(keepends=True)[:2]


def crafted_book(rows, strings=("time",), declared=1):
    with zipfile.ZipFile(io.BytesIO(book(Data={"A1": ["time"]}))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    texts = "".join(f"<si><t>{text}</t></si>" for text in strings)
    parts["xl/sharedStrings.xml"] = f'<sst uniqueCount="{declared}">{texts}</sst>'
    return zipped(parts)


def swollen_book():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.getinfo("xl/workbook.xml").file_size = 2**29 + 1  # it is refused on its word, before it is unpacked
    return content.getvalue()


def bomb_of_parquet():
    pl.select(pl.repeat(True, 100_000_000)).write_parquet(content := io.BytesIO(), row_group_size=100_000_000)
    return content.getvalue()


def parquet_of_one_string():
    times = pl.datetime(2020, 1, 6) + pl.duration(seconds=pl.int_range(10_000))
    return parquet(pl.select(time=times, FACE=pl.lit(" x," * 300_000, pl.Categorical)))


def laughs():
    return "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 10)}]\n" for n in range(9))


ONE = "<c><v>1</v></c>"
# By file name: what the refusal says, and the content.
PAST_A_LIMIT = {
    "line.csv": ("a line of more than", lambda: CLEAN + ROW * 300 + "0" * 2**21 + "\n" + ROW),
    "columns.csv": ("more than 4,000 columns", lambda: "time" + ",FACE" * 4000 + "\n2020-01-06 00:00" + ",1" * 4000),
    "header.csv": ("has no rows of readings", lambda: "A remark\n" * 200 + CLEAN),
    "one-time.csv": ("cells have the same time", lambda: HEADER + ROW * 1_300_000),
    "deep.gz": ("more than 3 archives deep", lambda: gzip.compress(gzip.compress(tarred(CLEAN.encode())))),
    "bomb.bz2": ("more than 500 times its size", lambda: bz2.compress(b"0" * 2**22) * 1000),
    "many.zip": ("more than 20,000 files", lambda: zipped({f".{number}": "" for number in range(20_001)})),
    "bomb.parquet": ("cells for each of its bytes", bomb_of_parquet),
    "one-string.parquet": ("more than 500 times its size", parquet_of_one_string),
    "swollen.xlsx": ("unpacks to more than 512 MB", swollen_book),
    "far.xlsx": ("spans more than 10,000,000 cells", lambda: book(Data={"A1": [1], "XFD1048576": [1]})),
    "far-in-other-words.xlsx": (
        "spans more than 10,000,000 cells",
        lambda: crafted_book(f"<row>{ONE}<x:c r = 'xfd0001048576'><v>1</v></x:c></row>"),
    ),
    "no-addresses.xlsx": (
        "spans more than 10,000,000 cells",
        lambda: crafted_book(f"<row>{ONE * 16_000}</row>" + f"<row>{ONE}</row>" * 100_000),
    ),
    "one-string.xlsx": (
        "more than 512 MB of text",
        lambda: crafted_book(
            "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(1, 20_000)), ["x" * 2**20]
        ),
    ),
    "many-strings.xlsx": ("declares more than", lambda: crafted_book(f"<row>{ONE}</row>", declared=4 * 10**9)),
    "long.yaml": ("larger than 1,000,000 bytes", lambda: SMALL_SITE + "#" * 10**7),
    "deep.yaml": ("nested more than 12 deep", lambda: "site: " + "[" * 400_000),
    "laughs.yaml": ("over 100,000 values", laughs),
    "sensors.yaml": (
        "at most 1000 items",
        lambda: SMALL_SITE.replace(
            "sensors:", "sensors:" + "".join(f"\n  S{n}: {{subsystem: operation}}" for n in range(1000))
        ),
    ),
}


def open_each(folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    for path in sorted(folder.iterdir()):
        resource.setrlimit(resource.RLIMIT_CPU, (round(time.process_time()) + CPU_S, resource.RLIM_INFINITY))
        try:
            if path.is_dir():
                Model.load(path)
            elif path.suffix == ".yaml":
                load_site(path)
            else:
                list(open_export(path, small_site()).blocks())
        except InputError as error:
            print(json.dumps([path.name, str(error)]), flush=True)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("past-limits")
    for name, (_, make) in PAST_A_LIMIT.items():
        content = make()
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    (folder / "model").mkdir()
    with (folder / "model" / "model.json").open("wb") as sparse:
        sparse.truncate(MAX_MODEL_BYTES + 1)
    command = [sys.executable, "-m", "tests.limits.test_files", folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(refusals, name):
    assert PAST_A_LIMIT[name][0] in refusals[name]


def test_a_model_past_its_limit_is_refused(refusals):
    assert "larger than 500,000,000 bytes" in refusals["model"]


def test_a_workbook_without_cell_addresses_is_read(tmp_path):
    rows = [["0", "1"], ["2", "3"]]
    cells = "".join("<row>" + "".join(f'<c t="s"><v>{n}</v></c>' for n in row) + "</row>" for row in rows)
    assert read(tmp_path, crafted_book(cells, ["time", "FACE", "2020-01-06 00:00", "1.3"])).of("FACE") == [1.3]


if __name__ == "__main__":
    open_each(Path(sys.argv[1]))
