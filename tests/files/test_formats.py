"""Workbooks, Parquet, archives and folders."""

import bz2
import gzip
import lzma
import tempfile
from datetime import date, datetime, time
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from firedamp.errors import InputError
from firedamp.site import load_site
from firedamp_ingest.files import archives, open_export
from tests.support.exports import CLEAN, book, parquet, read, read_path, tarred, zipped
from tests.support.mines import REAL_DATA, needs_real_data, small_site

HEADER, *ROWS = CLEAN.splitlines(keepends=True)
TABLE = pl.read_csv(CLEAN.encode(), try_parse_dates=True)


SHEET = {"B2": ["Longwall 3"], "B4": TABLE.columns} | {
    f"B{line}": [row[0].replace(tzinfo=None), *row[1:]] for line, row in enumerate(TABLE.rows(), 5)
}
FORMATS = {
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": archives.zstd.compress(CLEAN.encode()),
    "tar.gz": tarred(CLEAN.encode()),
    "zip": zipped({"../2.csv": HEADER + ROWS[0], "1.csv": HEADER + ROWS[1] + ROWS[2], "__MACOSX/._1.csv": b"\0\5"}),
    "xlsx": book(Notes={"A1": ["FACE", 1.5], "A2": ["RETURN", 1.5]}, Empty={}, Data=SHEET),
    "xlsx in a zip": zipped({"day.xlsx": book(Data=SHEET)}),
    "parquet": parquet(TABLE),
    "parquet of float32": parquet(TABLE.cast({pl.Float64: pl.Float32})),
    "parquet of text": parquet(pl.read_csv(CLEAN.encode(), infer_schema=False)),
    "long parquet": parquet(TABLE.unpivot(index="time").cast({"variable": pl.Categorical}).with_columns(tags=[1, 2])),
    "parquet with epoch times": parquet(TABLE.with_columns(pl.col("time").dt.epoch("s"))),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_format_is_known_by_its_content(tmp_path, kind):
    read(tmp_path, FORMATS[kind], name="export [1]").assert_clean()


def open_document(rows):
    names = " ".join(
        f'xmlns:{it}="urn:oasis:names:tc:opendocument:xmlns:{it}:1.0"' for it in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="Data">{rows}</table:table></office:spreadsheet>'
    body = f"<office:body>{sheet}</office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest></manifest:manifest>",
            "content.xml": f"<office:document-content {names}>{body}</office:document-content>",
        }
    )


def test_an_old_excel_file_is_read_and_a_damaged_one_refused(tmp_path, capfd):
    content = (Path(__file__).with_name("cases") / "clean.xls").read_bytes()
    read(tmp_path, content).assert_clean()
    with pytest.raises(InputError, match=r"Cannot read export\.csv"):
        read(tmp_path, content[:1000])
    assert not capfd.readouterr().err


def test_an_open_document_sheet_is_read_and_a_vast_one_refused(tmp_path):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    cells = (
        '<table:table-cell office:value-type="date" office:date-value="2020-01-06"/>'
        '<table:table-cell office:value-type="time" office:time-value="PT00H00M10S"/>'
        '<table:table-cell office:value-type="float" office:value="1.3"/>'
    )
    header = "".join(map(text.format, ("Date", "Time", "FACE")))
    result = read(
        tmp_path, open_document("".join(f"<table:table-row>{it}</table:table-row>" for it in (header, cells)))
    )
    assert (result.seconds, result.of("FACE")) == ([10], [1.3])
    wide = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path, open_document(f'<table:table-row table:number-rows-repeated="6000">{wide}</table:table-row>'))


def test_a_workbook_names_the_sheet_and_row_of_a_bad_cell(tmp_path):
    rows = {"A3": ["Date", "Clock", "FACE"], "A4": [date(2020, 1, 6), time(0, 0, 10), 1.125]}
    rows |= {"A5": [date(2020, 1, 6), time(0, 0, 20), "?"], "A6": [date(2020, 1, 6), time(0, 0, 30), "0,5"]}
    rows |= {"A7": [date(2020, 1, 6), time(0, 0, 40), 0.25]}
    result = read(tmp_path, book(Monday=rows), name="week.xlsx")
    assert (result.seconds, result.of("FACE")) == ([10, 20, 30, 40], [1.125, None, 0.5, 0.25])
    assert str(result.report.problems[0]) == "week.xlsx, sheet Monday, line 5, column FACE: '?' is not a number"


def test_a_failed_formula_is_a_bad_cell(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "week.xlsx") as workbook:
        sheet = workbook.add_worksheet("Monday")
        sheet.write_row("B3", ["time", "FACE"])
        for line, result in enumerate([0.3, "#N/A", "#DIV/0!", 0.4], 4):
            sheet.write(f"B{line}", f"2020-01-06 00:00:0{line}")
            sheet.write_formula(f"C{line}", "=A1/A2", None, result)
    assert [str(problem) for problem in read_path(tmp_path).report.problems] == [
        "week.xlsx, sheet Monday, line 6, column FACE: '#ERROR' is not a number"
    ]


def test_all_sheets_are_read_unless_one_is_named(tmp_path):
    days = {f"Day{day}": {"A1": ["t", "FACE"], "A2": [datetime(2020, 1, day, 0, 1), day]} for day in (7, 6)}  # noqa: DTZ001
    assert read(tmp_path, book(**days)).of("FACE") == [6, 7]
    assert read(tmp_path, book(**days), files={"sheet": "Day7"}).of("FACE") == [7]
    with pytest.raises(InputError, match="Did you mean 'Day7'"):
        read(tmp_path, book(**days), files={"sheet": "day 7"})


def test_parquet_times_without_a_zone_are_local(tmp_path):
    table = TABLE.with_columns(pl.col("time").dt.convert_time_zone("Asia/Shanghai").dt.replace_time_zone(None))
    read(tmp_path, parquet(table), timezone="Asia/Shanghai").assert_clean()


def test_parquet_times_may_have_a_fixed_offset(tmp_path):
    table = TABLE.to_arrow()
    table = table.set_column(0, "time", table["time"].cast(pa.timestamp("us", "+05:30")))
    pq.write_table(table, tmp_path / "a.parquet")
    read_path(tmp_path).assert_clean()


def test_the_decimal_mark_does_not_apply_to_parquet_decimals(tmp_path):
    read(tmp_path, parquet(TABLE.cast({pl.Float64: pl.Decimal(8, 3)})), files={"decimal": "comma"}).assert_clean()


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "column_encoding": {"FACE": "DELTA_BYTE_ARRAY"}}])
def test_parquet_is_read_across_its_row_groups(tmp_path, monkeypatch, options):
    monkeypatch.setattr("firedamp_ingest.files.parquet.CHUNK_CELLS", 8 * 30)
    second = pl.int_range(100)
    table = pl.select(
        day=pl.date(2020, 1, 6),
        clock=(second * 10**9).cast(pl.Time),
        FACE=(second / 10).round(1).cast(pl.String),
        RETURN=(second / 10).cast(pl.Decimal(4, 1)),
        CUTTER=second > 50,
        AIR=pl.lit(" " * 200 + "2"),
    )
    pq.write_table(table.to_arrow(), tmp_path / "a.parquet", row_group_size=7, **options)
    result = read_path(tmp_path)
    assert result.seconds == list(range(100))
    assert result.of("FACE") == result.of("RETURN") == [number / 10 for number in range(100)]
    assert result.of("CUTTER") == [0] * 51 + [1] * 49


def test_a_folder_says_what_it_left_out(tmp_path):
    (tmp_path / "january").mkdir()
    files = {"january/6.csv": CLEAN, "7.csv": HEADER, "site.yaml": "a: 1", "readme.txt": "Ask Anna.", ".lock": "x"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    result = read_path(tmp_path)
    result.assert_clean()
    assert all(any(name in str(note) for note in result.report.notes) for name in ("7.csv", "site.yaml", "readme.txt"))


@pytest.mark.parametrize("day", [FORMATS["gzip"][:-20], b"time,FACE\nnoon,1.7\nlater,1.9\n"])
def test_a_day_that_cannot_be_read_is_never_passed_over(tmp_path, day):
    (tmp_path / "6.csv").write_text(CLEAN)
    (tmp_path / "7.csv").write_bytes(day)
    with pytest.raises(InputError, match=r"7\.csv"):
        read_path(tmp_path)


def test_nothing_is_left_on_disk_when_the_caller_stops_early(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    (tmp_path / "days.zip").write_bytes(FORMATS["zip"])
    blocks = open_export(tmp_path / "days.zip", small_site()).blocks()
    next(blocks)
    assert any(scratch.iterdir())
    blocks.close()
    assert not any(scratch.iterdir())


@needs_real_data
@pytest.mark.parametrize(
    ("name", "frames", "first", "missing"),
    [
        ("longwall-30s/readings.csv", 13_368, "2020-01-06T00:00:00", 0),
        ("working-faces-15s/readings.csv", 6981, "2020-10-09T15:16:27", 0),
        ("silesia-2014/fragments-1hz.csv", 1226, "2014-03-05T08:29:18", 0),
        ("silesia-2014/rise-1hz.csv", 1141, "2014-06-06T15:19:17", 24),
    ],
)
def test_real_files_are_read_whole(name, frames, first, missing):
    result = read_path(REAL_DATA / name, load_site((REAL_DATA / name).with_name("site.yaml")))
    report = result.report
    assert (report.rows_read, report.frames, report.problem_count) == (frames, frames, 0)
    assert (result.utc[0][:19], len(report.missing_sensors)) == (first, missing)
