"""Exports for tests: small files, and what is read from them."""

import io
import tarfile
import zipfile
from typing import NamedTuple

import numpy as np
import xlsxwriter

from firedamp.ingest_report import IngestReport
from firedamp.schemas.blocks import join
from firedamp.schemas.frames import Frames
from firedamp_ingest.files import open_export, ordering, text
from tests.support.mines import START_MS, small_site

CLEAN = """\
time,AIR,FACE,RETURN,BARO,CUTTER
2020-01-06T00:00:00Z,2.1,0.3,0.4,1010.5,0
2020-01-06T00:00:10Z,2.0,0.35,1.3,1010.4,55
2020-01-06T00:00:20Z,-0.4,,1.5,1010.4,61
"""
CLEAN_VALUES = [[2.1, 2.0, -0.4], [0.3, 0.35, np.nan], [0.4, 1.3, 1.5], [1010.5, 1010.4, 1010.4], [0, 55, 61]]


class Read(NamedTuple):
    frames: Frames
    report: IngestReport

    @property
    def seconds(self):
        return ((self.frames.times_ms - START_MS) / 1000).tolist()

    @property
    def utc(self):
        return np.datetime_as_string(self.frames.times_ms.astype("datetime64[ms]")).tolist()

    @property
    def problems(self):
        return [(problem.line, problem.column, problem.cause) for problem in self.report.problems]

    def of(self, sensor):
        return [None if np.isnan(value) else value for value in self.frames.values[self.frames.sensors.index(sensor)]]

    def assert_clean(self):
        assert self.seconds == [0, 10, 20]
        np.testing.assert_array_equal(self.frames.values, CLEAN_VALUES)
        assert self.report.problems == []


def read_path(path, site=None, **site_changes):
    export = open_export(path, site or small_site(**site_changes))
    blocks = list(export.blocks())
    assert all(len(block) and block.values.flags.c_contiguous for block in blocks)
    frames = join(blocks)
    assert np.all(np.diff(frames.times_ms) > 0)
    return Read(frames, export.report)


def read(folder, content, name="export.csv", **site_changes):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_path(folder / name, **site_changes)


def shrink_buffers(monkeypatch, chunk_bytes=2000):
    """Make a small file go the way of a large one: in many chunks, and through the disk if out of order."""
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(ordering, "HELD_CELLS", 500)
    monkeypatch.setattr(ordering, "BATCH_CELLS", 600)
    monkeypatch.setattr(ordering, "_CELLS_PER_MARK", 60)


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(member):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        item = tarfile.TarInfo("./day.csv")
        item.size = len(member)
        archive.addfile(item, io.BytesIO(member))
    return content.getvalue()


def book(**sheets):
    """Each sheet is a dict of rows by their first cell's address."""
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as excel:
        for name, rows in sheets.items():
            sheet = excel.add_worksheet(name)
            for address, cells in rows.items():
                sheet.write_row(address, cells)
    return content.getvalue()


def parquet(table):
    table.write_parquet(content := io.BytesIO())
    return content.getvalue()
