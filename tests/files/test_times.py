"""Dates and times, and the clocks changing."""

import numpy as np
import pytest

from firedamp.errors import InputError
from tests.support.exports import read, read_path, shrink_buffers

WARSAW = {"timezone": "Europe/Warsaw"}


def times(tmp_path, *cells, header="when", **site):
    return read(tmp_path, f"{header};FACE\n" + "".join(f"{cell};0.3\n" for cell in cells), **site)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *(
            ("t", cell)
            for cell in (
                *("2020-01-16 14:05:00", "2020-01-16T14:05", "2020/1/16 14:05", "2020.01.16 14:05:00,000"),
                *("2020-01-16T13:05:00Z", "2020-01-16 13:05:00 UTC", "2020-01-16T18:35:00+05:30"),
                *(
                    "2020-01-16 08:05:00.000000-0500",
                    "2020-01-16 13:05:00+00:00",
                    "2020-01-16 14:05 CET",
                    "2020-01-16T13:05:00.000000+0000",
                ),
                *("16.01.2020 14:05:00", "16.01.20 14:05", "16/01/2020 14:05", "16-01-2020 14.05.00"),
                *("01/16/2020 2:05:00 PM", "16-Jan-2020 14:05", "Jan 16, 2020 2:05 pm", "16 January 2020, 14:05"),
                *("2020年1月16日 14:05:00", "2020年01月16日14时05分00秒", "20200116140500", "20200116T130500Z"),
                *("202001161405", "1579179900", "1579179900.0", "1579179900000", "1579179900000000000", "43846,586806"),
            )
        ),
        *(
            ("t", f"2020/1/16 {clock}")
            for clock in ("下午2:05:00", "午後 2:05", "2:05:00\u202fp.\xa0m.", "2:05 nachm.")
        ),
        ("t", "2020. 1. 16. 오후 2:05:00"),
        ("Date Time, GMT-05:00", "2020-01-16 08:05:00"),
        ("time_utc+8", "2020-01-16 21:05:00"),
        ("time (+05:30)", "2020-01-16 18:35:00"),
        ("time (Asia/Shanghai)", "2020-01-16 21:05:00"),
        ("time (UTC+8)", "2020-01-16T13:05:00Z"),
        ("date;time;half", "2020-01-16;2:05;PM"),
        ("t;half", "2020-01-16 02:05;下午"),
        ("year;month;day;hour;minute;half", "2020;1;16;2;5;p.m."),
        ("t;zone", "2020-01-16 08:05;-05:00"),
        ("year;month;day;hour;minute;zone", "2020;1;16;13;5;UTC"),
        ("time (UTC)", "2020-01-16 13:05:00"),
        ("data;godzina", "16.01.2020;14:05:00"),
        ("clock;date", "2:05 PM;2020-01-16 00:00:00"),
        ("a;b;c;d;e;f", "2020;1;16;14;5;0"),
        ("day;month;year;hour;minute", "16;1;2020;14;5"),
    ],
)
def test_every_spelling_is_the_same_instant(tmp_path, header, cell):
    assert times(tmp_path, cell, header=header, **WARSAW).utc == ["2020-01-16T13:05:00.000"]


def test_milliseconds_may_have_their_own_column(tmp_path):
    assert times(tmp_path, "2020-01-06 00:00:00;250", "2020-01-06 00:00:00;750", header="t;Millitm").seconds == [
        0.25,
        0.75,
    ]


def test_spellings_can_be_mixed_and_midnight_can_be_either_end_of_a_day(tmp_path):
    cells = "2020-01-06 00:00:00", "2020-01-06T00:01", "2020-01-06 00:01:00.25", "2020-01-06 24:00", "2020-01-08"
    assert times(tmp_path, *cells, "1/9/2020 12:00 AM", files={"date_order": "month-first"}).seconds == [
        *(0, 60, 60.25, 86_400, 2 * 86_400, 3 * 86_400)
    ]


@pytest.mark.parametrize("cell", ["1970-01-01 00:00:05", "2020-01-06 25:00", "2020-01-06 10:61", "06/01/2020 10:00"])
def test_an_impossible_or_open_time_costs_its_row(tmp_path, cell):
    result = times(tmp_path, *["2020-01-06 00:00:00"] * 1001, cell)
    assert result.problems == [(1003, None, f"'{cell}' is not a date and time")]


def test_an_impossible_date_in_six_columns_costs_its_row(tmp_path):
    cells = "2020;1;6;0;0;0", "2020;2;30;0;0;0", "2020;x;6;0;0;1", "2020;1;6;0;0;2"
    result = times(tmp_path, *cells, header="year;month;day;hour;minute;second")
    assert (result.seconds, result.report.rows_rejected) == ([0, 2], 2)


def test_a_constant_time_of_export_is_not_the_time(tmp_path):
    cells = "2020-02-01 09:00;2020-01-06 00:00", "2020-02-01 09:00;2020-01-06 00:01"
    assert times(tmp_path, *cells, header="exported;measured").seconds == [0, 60]
    assert len(times(tmp_path, *cells, header="exported;measured", files={"time_column": "Exported"}).frames) == 1


def test_day_and_month_are_never_guessed(tmp_path):
    with pytest.raises(InputError, match=r"'01/02/2020 10:00'.*--date-order"):
        times(tmp_path, "01/02/2020 10:00", "02/02/2020 10:00")
    for order, day in (("day-first", "2020-02-01"), ("month-first", "2020-01-02")):
        assert times(tmp_path, "01/02/2020 10:00", files={"date_order": order}).utc[0].startswith(day)


def test_a_short_year_could_be_at_either_end(tmp_path):
    with pytest.raises(InputError, match="--date-order"):
        times(tmp_path, "20-01-06 00:00")
    assert times(tmp_path, "20-01-06 00:00", files={"date_order": "year-first"}).seconds == [0]


def test_a_later_file_settles_day_and_month_for_the_whole_folder(tmp_path):
    (tmp_path / "a.csv").write_text("time,FACE\n06/01/2020 00:00,0.1\n")
    (tmp_path / "b.csv").write_text("time,FACE\n13/01/2020 00:00,0.2\n")
    assert read_path(tmp_path).seconds == [0, 7 * 86_400]


def days(*dates, hours=24):
    return [f"{date} {hour:02}:00" for date in dates for hour in range(hours)]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (days("06.01.2020"), "2020-01-06"),
        (days("06.01.2020", "07.01.2020", "03.02.2020"), "2020-01-06"),
        (days("06.01.20", "07.01.20"), "2020-01-06"),
        (days("01.12.2020", "01.13.2020"), "2020-01-12"),
        (days("Monday, 06/01/2020", "Monday, 13/01/2020"), "2020-01-06"),
        (days("12/01/2020") * 5 + ["13/01/2020 00:00"], "2020-01-12"),
    ],
)
def test_the_order_of_a_date_is_taken_from_all_of_them(tmp_path, cells, first):
    assert times(tmp_path, *cells).utc[0].startswith(first)


@pytest.mark.parametrize(
    "cells",
    [
        days("01.06.2020", "01.07.2020", "01.08.2020"),
        days("20.01.06", "20.01.07"),
        days("06.01.2020") * 5 + ["01.13.2020 00:00"],
        days("13.01.2020", "01.14.2020", "01.02.2020"),
        days("20年01月06日"),
    ],
    ids=["days in a row, month first", "days in a row, year first", "one mistyped date", "both orders", "short year"],
)
def test_dates_that_speak_against_the_evident_order_are_not_guessed(tmp_path, cells):
    with pytest.raises(InputError, match="more than one way"):
        times(tmp_path, *cells)


@pytest.mark.parametrize("files", [{}, {"date_order": "day-first"}])
def test_a_file_in_another_order_than_the_rest_is_refused(tmp_path, files):
    dates = {"a.csv": days("13.01.2020") * 50, "b.csv": days("02.12.2020", "02.13.2020")}
    for name, cells in dates.items():
        (tmp_path / name).write_text("time,FACE\n" + "".join(f"{cell},0.3\n" for cell in cells))
    with pytest.raises(InputError, match=r"b\.csv: '02\.13\.2020' is no date when read day first"):
        read_path(tmp_path, files=files)


def autumn(step_minutes):
    """The night on which Warsaw's clocks went back: times in UTC, and as the clocks showed them."""
    utc = np.arange("2020-10-24T23:00", "2020-10-25T03:00", step_minutes, dtype="datetime64[m]")
    return utc, utc + np.where(utc < np.datetime64("2020-10-25T01:00"), 120, 60).astype("timedelta64[m]")


@pytest.mark.parametrize("step_minutes", [7, 60])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_hour_is_resolved_in_file_order(tmp_path, monkeypatch, step_minutes, direction):
    shrink_buffers(monkeypatch, chunk_bytes=200)
    utc, clocks = autumn(step_minutes)
    rows = [f"{clock},{number}\n" for number, clock in enumerate(clocks)]
    result = read(tmp_path, "time,CUTTER\n" + "".join(rows[::direction]), **WARSAW)
    assert result.frames.times_ms.tolist() == utc.astype("datetime64[ms]").astype(int).tolist()
    assert result.of("CUTTER") == list(range(len(utc)))


@pytest.mark.parametrize("grouped", [True, False])
def test_the_repeated_hour_is_resolved_for_each_sensor_of_a_long_file(tmp_path, grouped):
    utc, clocks = autumn(10)
    rows = [(name, f"{clock},{name},{number}\n") for number, clock in enumerate(clocks) for name in ("BARO", "CUTTER")]
    rows.sort(key=lambda row: grouped and row[0])
    result = read(tmp_path, "time,sensor,value\n" + "".join(row for _, row in rows), **WARSAW)
    assert result.of("BARO") == result.of("CUTTER") == list(range(len(utc)))


def test_a_time_that_spring_skips_is_listed(tmp_path):
    result = times(tmp_path, "2020-03-29 01:59:00", "2020-03-29 02:30:00", "2020-03-29 03:00:00", **WARSAW)
    assert result.utc == ["2020-03-29T00:59:00.000", "2020-03-29T01:00:00.000"]
    assert "does not exist in Europe/Warsaw" in result.problems[0][2]
