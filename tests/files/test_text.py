"""Text as mines save it, and what a broken row or cell costs."""

import re

import pytest

from firedamp.errors import InputError
from firedamp.ingest_report import MAX_LISTED
from firedamp.schemas.frames import Quality
from tests.support.exports import CLEAN, read, shrink_buffers

HEADER, *ROWS = CLEAN.splitlines()
POLISH = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "as it is": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte order mark": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "decimal commas": POLISH,
    "decimal commas in quotes": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": POLISH.replace("1010", "1.010"),
    "thousands spaces": POLISH.replace("1010", "1\xa0010"),
    "thousands commas": re.sub(r"1(010.\d)", r'"1,\1"', CLEAN),
    "all in quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title and details": "Longwall 3, north\nExported,2020-02-01 10:00,rows,3\n\n" + CLEAN,
    "groups above and units below": "\n".join([",air,gas,,,", HEADER, "UTC,m/s,%,%,hPa,A", *ROWS]),
    "empty rows": "\n".join([HEADER, "", ROWS[0], ",,,,,", " ", *ROWS[1:], "", ",,"]),
    "exports joined end to end": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "letter case and units": CLEAN.replace(HEADER, "Czas,air [m/s],Face (%), return ,baro,cutter"),
    "time last": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "signs and units in cells": CLEAN.replace("-0.4", "−0.4 m/s").replace("1.3,", "1.3%,").replace(",,", ",n/a,"),
    "a remark over two lines": "\n".join(
        ["note," + HEADER, "," + ROWS[0], '"fan ""A"", stopped\nagain",' + ROWS[1], "x," + ROWS[2]]
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_frames(tmp_path, spelling):
    result = read(tmp_path, SPELLINGS[spelling])
    result.assert_clean()
    assert result.report.rows_read == 3


@pytest.mark.parametrize(
    ("encoding", "time", "title"),
    [
        ("utf-8", "Czas", "Stężenie metanu"),
        ("utf-16", "Czas", "Stężenie metanu"),
        ("utf-16-le", "Czas", "Stężenie metanu"),
        ("cp1250", "Czas pomiaru", "Stężenie metanu w ścianie"),
        ("cp1251", "Время", "Метан в забое"),
        ("gbk", "时间", "工作面瓦斯"),
    ],
)
def test_the_encoding_is_detected(tmp_path, encoding, time, title):
    content = f"{time};{title}\n2020-01-06 00:00:00;0,5\n2020-01-06 00:00:10;0,6\n".encode(encoding)
    assert read(tmp_path, content, airflow=[], sensors={"M": {"subsystem": "methane", "column": title}}).of("M") == [
        0.5,
        0.6,
    ]


def test_an_encoding_can_be_named(tmp_path):
    content, sensors = "t,メタン\n2020-01-06 00:00,0.5\n".encode("shift_jis"), {"メタン": {"subsystem": "methane"}}
    assert read(tmp_path, content, airflow=[], sensors=sensors, files={"encoding": "shift_jis"}).of("メタン") == [0.5]
    with pytest.raises(InputError, match="'klingon' is not an encoding"):
        read(tmp_path, content, airflow=[], sensors=sensors, files={"encoding": "klingon"})


@pytest.mark.parametrize("chunk_bytes", [30, 10_000])
def test_a_bad_cell_costs_that_cell_and_a_bad_row_that_row(tmp_path, monkeypatch, chunk_bytes):
    shrink_buffers(monkeypatch, chunk_bytes)
    result = read(
        tmp_path,
        """\
Longwall 3

time,FACE,RETURN
2020-01-06 00:00:00,0.1,0.2
2020-01-06 00:00:10,ERR,1.6

2020-01-06 00:00:20,0.1
2020-01-06 00:00:30,0,1,0.2
2020-02-30 00:00:40,0.1,0.2
2020-01-06 00:00:50,"0.1,0.3
2020-01-06 00:01:00,"0.1,0.4
,0.1,0.2
2020-01-06 00:01:10,OFF,3.4028235e38
2020-01-06 00:01:20,>5.0,-255
""",
    )
    assert result.seconds == [0, 10, 50, 60, 70, 80]
    assert result.of("FACE") == [0.1, None, None, None, None, 5.0]
    assert result.of("RETURN") == [0.2, 1.6, 0.3, 0.4, None, -255]
    assert [(line, column) for line, column, _ in result.problems] == [
        *[(5, "FACE"), (7, None), (8, None), (9, None), (10, "FACE"), (11, "FACE"), (12, None)],
        *[(13, "FACE"), (13, "RETURN")],
    ]
    assert [str(problem) for problem in result.report.problems[:4]] == [
        "export.csv, line 5, column FACE: 'ERR' is not a number",
        "export.csv, line 7: the header has 3 cells, and this row 2",
        "export.csv, line 8: the header has 3 cells, and this row 4",
        "export.csv, line 9: '2020-02-30 00:00:40' is not a date and time",
    ]
    report = result.report
    assert (report.rows_read, report.rows_rejected, report.bad_cells, report.frames) == (10, 4, 5, 6)
    counts = dict(zip(Quality, report.qualities["RETURN"], strict=True))
    assert (counts[Quality.GOOD], counts[Quality.OUT_OF_RANGE], counts[Quality.UNREADABLE]) == (4, 1, 1)


@pytest.mark.parametrize(
    ("row", "flagged"),
    [
        ("never,2,1.6", ["FACE"]),
        ("never,0.4,>5", ["AIR", "FACE"]),
        ("2020-01-06 00:05,2,1.6,0", ["FACE"]),
        ("2020-01-06 00:05,2,1.6 !", ["FACE"]),
        ('2020-01-06 00:05,2,"1,250"', ["FACE"]),
        ("2020-01-06 00:05,2,HIGH 1.6", ["FACE"]),
        ("never,2,0.9", []),
        ("Total,6,1.2", []),
        ("never,-255,3.4e38", []),
        ("2020-01-06 00:05,#DIV/0!,Error 5", []),
    ],
)
def test_a_lost_reading_that_is_past_a_limit_is_flagged(tmp_path, row, flagged):
    report = read(tmp_path, "time,AIR,FACE\n" + "2020-01-06 00:00,2,0.3\n" * 3 + row).report
    assert [(problem.line, problem.column) for problem in report.past_limit] == [(5, name) for name in flagged]
    assert report.lost_past_limit == len(flagged)


def test_an_unclear_mark_is_flagged_if_either_reading_is_past_a_limit(tmp_path):
    sensors = {"GAS": {"subsystem": "methane", "unit": "ppm", "warning": 10_000}}
    content = "time;GAS\n" + "2020-01-06 00:00;300.5\n" * 40 + "2020-01-06 00:01;2,000\n2020-01-06 00:02;12,000\n"
    assert [problem.line for problem in read(tmp_path, content, airflow=[], sensors=sensors).report.past_limit] == [43]


def test_lost_gas_is_flagged_in_a_long_file_and_after_the_list_of_problems_is_full(tmp_path, monkeypatch):
    shrink_buffers(monkeypatch, chunk_bytes=8000)
    rows = "2020-01-06 00:00,FACE,0.3\n" * 1000 + "never,BARO,1010\n" * 2 * MAX_LISTED + "never,FACE,1.6\n"
    assert [str(problem) for problem in read(tmp_path, "time,tag,value\n" + rows).report.past_limit] == [
        "export.csv, line 3002, column value: '1.6' is at or past a limit of FACE, and could not be used"
    ]


def test_long_exports_may_be_joined_end_to_end(tmp_path):
    result = read(tmp_path, "".join(f"time,tag,value\n2020-01-06 00:0{n},FACE,0.{n}\n" for n in (1, 2)))
    assert (result.of("FACE"), result.problems) == ([0.1, 0.2], [])


def test_cells_are_counted_in_rows_of_more_than_a_byte_can_count(tmp_path):
    rows = "".join(f"2020-01-06 00:0{n},0.3{',1' * count}\n" for n, count in enumerate([300, 300, 44, 556, 300]))
    report = read(tmp_path, "time,FACE" + "".join(f",X{n}" for n in range(300)) + "\n" + rows).report
    assert [problem.line for problem in report.problems] == [4, 5]


def test_a_broken_first_row_is_not_taken_for_part_of_the_header(tmp_path):
    result = read(tmp_path, "\n".join([HEADER, "soon,2,0.3,0.4,1010,0", *ROWS]))
    assert result.problems == [(2, None, "'soon' is not a date and time")]


def test_the_list_of_problems_stops_and_the_counts_do_not(tmp_path):
    rows = "".join(f"{1_578_268_800 + second},?,0.4\n" for second in range(MAX_LISTED + 500))
    report = read(tmp_path, "time,FACE,RETURN\n" + rows + "never,1,1\n").report
    assert (len(report.problems), report.bad_cells, report.rows_rejected) == (MAX_LISTED, MAX_LISTED + 500, 1)
    assert report.problems[0].line == 2


def test_unknown_columns_and_missing_sensors_are_reported(tmp_path):
    result = read(tmp_path, "time,RETURN,CO,FACE\n2020-01-06 00:00,0.4,3,\n")
    assert result.report.unknown_columns == ["CO"]
    assert result.report.missing_sensors == ["AIR", "FACE", "BARO", "CUTTER"]
    assert result.frames.quality[:, 0].tolist() == [Quality.MISSING] * 2 + [Quality.GOOD] + [Quality.MISSING] * 2


def test_a_mark_that_could_be_decimal_or_thousands_is_never_guessed(tmp_path):
    content = "time;BARO\n" + "".join(f"2020-01-06 00:0{minute};1,01{minute}\n" for minute in range(3))
    with pytest.raises(InputError, match=r"'1,010'.*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, files={"decimal": "point"}).of("BARO") == [1010, 1011, 1012]
    assert read(tmp_path, content, files={"decimal": "comma"}).of("BARO") == [1.01, 1.011, 1.012]


def test_a_thousands_point_that_first_shows_late_is_not_read_as_decimal(tmp_path):
    rows = "".join(f"{1_578_268_800 + second};0,4;999\n" for second in range(1200))
    result = read(tmp_path, f"time;FACE;BARO\n{rows}1578270000;0,4;1.000\n")
    assert result.problems == [(1202, "BARO", "'1.000' could be decimals or thousands: set --decimal")]


def test_switch_words_are_numbers_for_machines_only(tmp_path):
    result = read(tmp_path, "time,CUTTER,FACE\n2020-01-06 00:00,ON,0.1\n2020-01-06 00:01,false,false\n")
    assert (result.of("CUTTER"), result.of("FACE")) == ([1, 0], [0.1, None])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of readings"),
        (HEADER, "no rows of readings"),
        ("\n".join(ROWS), "no header"),
        ("time,FACE\n1,0.3\n2,0.4\n", "no column of dates with times"),
        ("day,FACE\n2020-01-06,0.3\n2020-01-06,0.4\n", "dates, but no times of day"),
        ("time,X,Y\n2020-01-06 00:00,1,2\n", "none of the site's sensors. Its columns are: X, Y"),
        ("time,FACE,FACE\n2020-01-06 00:00,1,2\n", "two columns for one sensor"),
        ("time,FACE\n2020-01-06 00:00,0,3\n2020-01-06 00:01,0,4\n", "line 2: the header has 2 cells, and this row 3"),
        (CLEAN + CLEAN.replace("FACE,RETURN", "RETURN,FACE"), "line 5: the columns change"),
        ("time,tag,low,high\n2020-01-06 00:00,FACE,1,2\n", "files.value_column"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
